"""`changes`: the log of feedback, which is also the feed.

No position is skipped. Position 0 and erased changes keep only their nonce, so their cursors stay valid.
"""

from typing import NamedTuple

from feedback_core.model.changes import Change, ChangePage, Cursor, Origin
from feedback_core.store.database import Bulk, Sql, WriteSql
from feedback_core.store.table import Table
from feedback_core.store.tables.head import read_head

_CHANGES_PER_PAGE = 1000


class ChangeRow(NamedTuple):
    # The first columns are a `Change`.
    position: int
    nonce: str
    session_id: str
    message_id: str | None
    seq: int | None
    time: int
    value: bytes | None = None
    actor: str | None = None
    origin: Origin | None = None
    incarnation: str | None = None  # That of the session at the time.
    withdrawn: bool = False  # Set while the external log that held this event no longer does.
    model: str | None = None
    folded_note: bytes | None = None


CHANGES = Table("changes", ChangeRow, key=("position",), holds_text=True)
CHANGE_COLUMNS = ", ".join(Change._fields)


def still_counts(change: str, session: str) -> str:
    """SQL for whether a change is part of its session's history, given the aliases of the two tables."""
    return f"{change}.incarnation = {session}.incarnation AND {change}.withdrawn = 0"


class LogWriter:
    def __init__(self, sql: WriteSql, head: Cursor, nonce: str) -> None:
        self.start = self.head = head
        self.changes: list[Change] = []
        self._sql, self._nonce = sql, nonce
        self._unsaved: list[ChangeRow] = []

    def next_cursor(self) -> Cursor:
        return Cursor(self.head.position + 1, self._nonce)

    def add(self, row: ChangeRow) -> None:
        self.head = Cursor(row.position, row.nonce)
        self.changes.append(Change._make(row[: len(Change._fields)]))
        self._unsaved.append(row)

    def add_reset(self, session_id: str, time: int) -> None:
        self.add(ChangeRow(*self.next_cursor(), session_id, None, None, time))

    async def erase(self, condition: str, *params: object) -> None:
        """Empties saved changes in place."""
        blanks = ", ".join(f"{name} = NULL" for name in ChangeRow._fields if name not in Cursor._fields)
        await self._sql.fetch(f"UPDATE changes SET {blanks} WHERE {condition}", *params)

    def take_writes(self) -> Bulk:
        rows, self._unsaved = self._unsaved, []
        return CHANGES.save(rows)


async def is_in_log(sql: Sql, cursor: Cursor) -> bool:
    return bool(await sql.fetch("SELECT 1 FROM changes WHERE position = ? AND nonce = ?", *cursor))


async def read_changes(sql: Sql, after: Cursor, session_id: str | None) -> ChangePage | None:
    """The next changes of one session or of all; None if `after` is not part of this store's history."""
    head = (await read_head(sql)).cursor
    if head == after:
        return ChangePage([], head, more=False)
    if not await is_in_log(sql, after):
        return None
    # The `|| ''` keeps the scan of all sessions on the primary key.
    whose, params = (
        ("session_id || '' <> ''", ()) if session_id is None else ("session_id = ?", (session_id,))
    )
    rows, more = await sql.fetch_page(
        f"SELECT {CHANGE_COLUMNS} FROM changes WHERE {whose} AND position > ? ORDER BY position",
        (*params, after.position),
        _CHANGES_PER_PAGE,
    )
    changes = [Change(*row) for row in rows]
    return ChangePage(changes, Cursor(*changes[-1][:2]) if more else head, more)
