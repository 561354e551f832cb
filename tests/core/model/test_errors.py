import pickle

import pytest

from feedback_core import BadPage, FeedbackError, Refusal, ServiceClosed, VersionConflict
from feedback_core.model.errors import InvalidParam
from feedback_gateway.client import RpcError


def descendants(kind):
    return [kind, *(each for child in kind.__subclasses__() for each in descendants(child))]


def example_of(kind):
    if issubclass(kind, Refusal):
        return kind(sessionId="s", current={"rating": "positive"})
    if kind is InvalidParam:
        return kind("metadata", "too many keys")
    if kind is RpcError:
        return kind(-32029, "Over the limit", {"limit": "rate-limit"})
    return kind() if kind in (BadPage, ServiceClosed) else kind("The cause")


@pytest.mark.parametrize("kind", [kind for kind in descendants(FeedbackError) if kind is not Refusal])
def test_an_error_crosses_to_another_process_whole(kind):
    error = example_of(kind)
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (kind, str(error), vars(error))


def test_a_pickled_conflict_still_has_the_current_item():
    assert pickle.loads(pickle.dumps(example_of(VersionConflict))).current == {"rating": "positive"}
