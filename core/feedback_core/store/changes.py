"""The log of changes, and cursors into it."""

import re
import secrets
from enum import StrEnum
from typing import NamedTuple

import orjson

from feedback_core.model.items import Event, Item, feedback_event
from feedback_core.store.database import Sql

CHANGE_COLUMNS = "position, nonce, session_id, message_id, seq, time, item, actor"
_CHANGES_A_PAGE = 1000


class Origin(StrEnum):
    """How a change came to the store."""

    CALL = "call"  # A put or delete, kept in the store's own session or written to a dsh log.
    IMPORT = "import"
    LOG = "log"  # Found in a dsh log.
    BESIDE = "beside"  # A put or delete, kept beside a dsh log.
    OLD_FILE = "old-file"  # Found in dsh's storages/message_feedback.json.


class Cursor(NamedTuple):
    """A place in one store's history. The nonce is its commit's, and differs in any other history."""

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
    message_id: str | None
    seq: int | None
    time: int
    item_json: bytes | None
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
        item: Item | None = orjson.loads(self.item_json) if self.item_json else None
        return feedback_event(self.session_id, self.message_id, item, self.seq, self.time)


class ChangePage(NamedTuple):
    changes: list[Change]
    through: Cursor  # Where to go on from.
    more: bool


def new_nonce() -> str:
    return secrets.token_hex(8)


async def read_head(sql: Sql) -> Cursor:
    [(position, nonce)] = await sql.fetch("SELECT position, nonce FROM head")
    return Cursor(position, nonce)


async def is_honoured(cursor: Cursor, sql: Sql) -> bool:
    return bool(await sql.fetch("SELECT 1 FROM changes WHERE position = ? AND nonce = ?", *cursor))


async def read_changes(after: Cursor, session_id: str | None, sql: Sql) -> ChangePage | None:
    """The next changes of one session or of all; None if `after` is not part of this store's history."""
    head = await read_head(sql)
    if head == after:
        return ChangePage([], head, more=False)
    if not await is_honoured(after, sql):
        return None
    # The `|| ''` keeps the scan of all sessions on the primary key.
    whose, params = (
        ("session_id || '' <> ''", ()) if session_id is None else ("session_id = ?", (session_id,))
    )
    rows, more = await sql.fetch_page(
        f"SELECT {CHANGE_COLUMNS} FROM changes WHERE {whose} AND position > ? ORDER BY position",
        (*params, after.position),
        _CHANGES_A_PAGE,
    )
    changes = [Change(*row) for row in rows]
    return ChangePage(changes, Cursor(*changes[-1][:2]) if more else head, more)
