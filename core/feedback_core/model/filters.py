"""Which items a query, a statistic or an export is about."""

from typing import Annotated

from pydantic import ConfigDict, Field

from feedback_core.model.items import Category, Rating
from feedback_core.model.values import Id, Params, Text

Bound = Annotated[int, Field(gt=-(2**62), lt=2**62)]


class Filter(Params):
    """Matches the items that meet every given condition. `since <= updatedAt < until`."""

    model_config = ConfigDict(validate_by_name=True)

    session_id: Id | None = None
    message_id: Id | None = None
    rating: Rating | None = None
    category: Category | None = None
    model: Text | None = None
    has_note: bool | None = None
    text: Text | None = None  # A literal part of the note, in any letter case.
    since: Bound | None = None
    until: Bound | None = None
