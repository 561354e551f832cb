"""Reading sessions and their messages, a page at a time."""

import orjson

from feedback_core.model.errors import SessionNotFound
from feedback_core.model.messages import MessagePage, Session, SessionPage
from feedback_core.model.paging import AFTER_ALL, BEFORE_ALL, page_key, page_token
from feedback_core.store.database import Sql, Values

_SESSIONS = """SELECT s.created_at, s.serial, s.id, s.home, s.parent_id, t.title
               FROM sessions s LEFT JOIN titles t ON t.session_id = s.id"""


async def read_session(sql: Sql, session_id: str, limit: int, page: str | None) -> MessagePage:
    (after,) = page_key("messages", page, start=(BEFORE_ALL,))
    found = await sql.fetch(f"{_SESSIONS} WHERE s.id = ?", session_id)
    if not found:
        raise SessionNotFound(sessionId=session_id)
    rows, more = await sql.fetch_page(
        "SELECT seq, body FROM messages WHERE session_id = ? AND seq > ? ORDER BY seq",
        (session_id, after),
        limit,
    )
    return {
        "session": _session(found[0]),
        "messages": [orjson.loads(body) for _, body in rows],
        "nextPage": page_token("messages", rows[-1][0]) if more else None,
    }


async def list_sessions(sql: Sql, limit: int, page: str | None) -> SessionPage:
    rows, more = await sql.fetch_page(
        f"{_SESSIONS} WHERE (s.created_at, s.serial) < (?, ?) ORDER BY s.created_at DESC, s.serial DESC",
        page_key("sessions", page, start=(AFTER_ALL, AFTER_ALL)),
        limit,
    )
    return {
        "sessions": [_session(row) for row in rows],
        "nextPage": page_token("sessions", *rows[-1][:2]) if more else None,
    }


def _session(row: Values) -> Session:
    created_at, _, session_id, home, parent_id, title = row
    session: Session = {
        "sessionId": session_id,
        "createdAt": created_at,
        "source": "gateway" if home is None else "dsh",
    }
    if title is not None:
        session["title"] = orjson.loads(title)
    if parent_id is not None:
        session["parentSessionId"] = parent_id
    return session
