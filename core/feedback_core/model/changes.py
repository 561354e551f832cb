"""Changes to feedback as the log holds them, and cursors into the log."""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol

import orjson

from feedback_core.model.items import Event, Item, feedback_event


class Origin(StrEnum):
    """How a change came to the store. The values are stored."""

    CALL = "call"  # A put or delete, kept in the store's own session or written to a dsh log.
    IMPORT = "import"
    LOG = "log"  # Found in a dsh log.
    BESIDE = "beside"  # A put or delete, kept beside a dsh log.
    OLD_FILE = "old-file"  # Found in dsh's storages/message_feedback.json.


class Cursor(NamedTuple):
    """A position in one store's log. The nonce is its commit's, and differs in any other history."""

    position: int
    nonce: str

    def __str__(self) -> str:
        return f"{self.position}.{self.nonce}"

    @classmethod
    def parse(cls, text: str) -> "Cursor | None":
        found = re.fullmatch(r"([0-9]{1,18})\.([0-9a-f]{16})", text)
        return cls(int(found[1]), found[2]) if found else None


class Change(NamedTuple):
    """One committed change. Use `cursor`, `session_id`, `actor` and `event`; the rest is how it is stored."""

    position: int
    nonce: str
    session_id: str
    message_id: str | None  # None in a reset.
    seq: int | None
    time: int
    value: bytes | None  # The item as JSON; None in a delete.
    actor: str | None

    @property
    def cursor(self) -> str:
        return f"{self.position}.{self.nonce}"

    @property
    def event(self) -> Event:
        """A fresh copy each time."""
        if self.message_id is None:
            return {
                "type": "session/reset",
                "seq": None,
                "time": self.time,
                "data": {"sessionId": self.session_id},
            }
        item: Item | None = orjson.loads(self.value) if self.value else None
        return feedback_event(self.session_id, self.message_id, item, self.seq, self.time)


class ChangePage(NamedTuple):
    changes: list[Change]
    through: Cursor  # Where the next page starts.
    more: bool


class Listing(NamedTuple):
    """A session's items as of a cursor."""

    cursor: Cursor
    items_json: bytes

    @property
    def items(self) -> list[Item]:
        items: list[Item] = orjson.loads(self.items_json)
        return items


class FeedListener(Protocol):
    """Its methods are called on the event loop, and must not block or raise."""

    def advanced(self, changes: Sequence[Change]) -> None:
        """These have been committed, and the feed's cursor is now past them."""

    def rewound(self, head: Cursor) -> None:
        """An older copy of the store was put back, so changes that were announced may be gone."""
