"""Every change that a session's feedback has been through."""

from typing import NotRequired

from typing_extensions import TypedDict

from feedback_core.model.errors import SessionNotFound
from feedback_core.model.items import Event
from feedback_core.model.paging import BEFORE_ALL, page_key, page_token
from feedback_core.store.changes import CHANGE_COLUMNS, Change
from feedback_core.store.database import Sql


class HistoryEntry(TypedDict):
    event: Event
    actor: NotRequired[str]


class HistoryPage(TypedDict):
    changes: list[HistoryEntry]
    nextPage: str | None


async def read_history(
    session_id: str, message_id: str | None, limit: int, page: str | None, sql: Sql
) -> HistoryPage:
    (after,) = page_key("history", page, start=(BEFORE_ALL,))
    lives = await sql.fetch("SELECT life FROM sessions WHERE id = ?", session_id)
    if not lives:
        raise SessionNotFound(sessionId=session_id)
    which, params = ("", ()) if message_id is None else ("AND message_id = ?", (message_id,))
    rows, more = await sql.fetch_page(
        f"""SELECT {CHANGE_COLUMNS} FROM changes
            WHERE session_id = ? {which} AND position > ? AND life = ? AND withdrawn = 0 ORDER BY position""",
        (session_id, *params, after, lives[0][0]),
        limit,
    )
    return {
        "changes": [_entry(Change(*row)) for row in rows],
        "nextPage": page_token("history", rows[-1][0]) if more else None,
    }


def _entry(change: Change) -> HistoryEntry:
    return {"event": change.event, "actor": change.actor} if change.actor else {"event": change.event}
