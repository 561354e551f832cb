"""Params and results that several methods share."""

from typing import Literal

from typing_extensions import TypedDict

from feedback_core.model.paging import DEFAULT_LIMIT, Limit
from feedback_core.model.values import Id, Params, Text

SESSION_ID = ("sessionId",)  # For the `sessions` of a method that names one.


class NoParams(Params):
    pass


class OfSession(Params):
    session_id: Id


class Paged(Params):
    limit: Limit | None = None
    page: Text | None = None

    @property
    def page_size(self) -> int:
        return self.limit or DEFAULT_LIMIT


class Versioned(OfSession):
    message_id: Id
    if_version: Text | None


class Absent(TypedDict):
    absent: Literal[True]
