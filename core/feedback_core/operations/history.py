"""Every change that a session's feedback has been through."""

from feedback_core.model.changes import Change
from feedback_core.model.errors import SessionNotFound
from feedback_core.model.paging import BEFORE_ALL, page_key, page_token
from feedback_core.model.results import HistoryEntry, HistoryPage
from feedback_core.store.database import Sql
from feedback_core.store.tables.changes import CHANGE_COLUMNS, still_counts


async def read_history(
    sql: Sql, session_id: str, message_id: str | None, limit: int, page: str | None
) -> HistoryPage:
    (after,) = page_key("history", page, start=(BEFORE_ALL,))
    if not await sql.fetch("SELECT 1 FROM sessions WHERE id = ?", session_id):
        raise SessionNotFound(sessionId=session_id)
    which, params = ("", ()) if message_id is None else ("AND message_id = ?", (message_id,))
    rows, more = await sql.fetch_page(
        f"""SELECT {CHANGE_COLUMNS} FROM sessions s CROSS JOIN changes c
            WHERE s.id = ? AND session_id = ? {which} AND position > ? AND {still_counts("c", "s")}
            ORDER BY position""",
        (session_id, session_id, *params, after),
        limit,
    )
    return {
        "changes": [_entry(Change(*row)) for row in rows],
        "nextPage": page_token("history", rows[-1][0]) if more else None,
    }


def _entry(change: Change) -> HistoryEntry:
    return {"event": change.event, "actor": change.actor} if change.actor else {"event": change.event}
