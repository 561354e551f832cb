"""Which feedback a query, a statistic or an export is about, and how it is grouped."""

from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, ConfigDict, Field

from feedback_core.model.categories import CategoryId
from feedback_core.model.context import MetadataMatch, check_key
from feedback_core.model.items import Rating, Status
from feedback_core.model.results import ExportFormat
from feedback_core.model.values import Id, Params, Text

METADATA_PREFIX = "metadata."
DEFAULT_TEST_PERCENT = 10

Split = Literal["train", "test"]
Percent = Annotated[int, Field(ge=0, le=100)]
Bound = Annotated[int, Field(gt=-(2**62), lt=2**62)]


def _check_dimension(name: str) -> str:
    if name.startswith(METADATA_PREFIX):
        check_key(name.removeprefix(METADATA_PREFIX))
    return name


GroupBy = Annotated[
    str,
    Field(pattern=r"^(model|category|day|status|tag|metadata\.[\s\S]+)$"),
    AfterValidator(_check_dimension),
]
CompareBy = Annotated[str, Field(pattern=r"^(model|metadata\.[\s\S]+)$"), AfterValidator(_check_dimension)]


class ReviewFilter(Params):
    """Matches the reviews that meet every given condition."""

    model_config = ConfigDict(validate_by_name=True)

    session_id: Id | None = None
    message_id: Id | None = None
    status: Status | None = None
    assignee: Id | None = None
    tag: Id | None = None


class Filter(ReviewFilter):
    """Matches the items that meet every given condition. An answer with no review has the status `open`."""

    model: Text | None = None
    user_id: Id | None = None
    metadata: MetadataMatch | None = None  # The answer has each of these entries.
    since: Bound | None = None  # since <= updatedAt < until
    until: Bound | None = None

    rating: Rating | None = None
    category: CategoryId | None = None
    has_note: bool | None = None
    text: Text | None = None  # A literal part of the note, in any letter case.
    search: Text | None = None  # Likewise of the note, the question or the answer.
    actor: Id | None = None
    rater: Id | None = None

    @property
    def asks_about_items(self) -> bool:
        """If not, it can match an answer that has only a review."""
        asked = (self.rating, self.category, self.has_note, self.text, self.search, self.actor, self.rater)
        return any(each is not None for each in asked)


class ExportOptions(NamedTuple):
    format: ExportFormat
    ids: bool = False  # Whether the rows of TRL's formats say which answer they are.
    split: Split | None = None
    test_percent: int = DEFAULT_TEST_PERCENT
