"""Params and results that several methods, or the Python client, share."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from feedback_core import Category, Event, Item
from feedback_core.model.paging import DEFAULT_LIMIT, Limit
from feedback_core.model.values import Id, Params, Text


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


class Info(TypedDict):
    version: str
    maxNoteBytes: int
    categories: list[Category]
    authRequired: bool
    indexing: bool


class Subscribed(TypedDict):
    cursor: str
    recovered: bool
    items: NotRequired[list[Item]]


class Notification(TypedDict):
    """The params of `session/event`."""

    feed: Literal["session", "all"]
    sessionId: str
    cursor: str
    event: Event
    actor: NotRequired[str]
