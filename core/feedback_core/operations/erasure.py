"""Erasing sessions, inside a store transaction."""

from feedback_core.model.errors import SessionExternal
from feedback_core.store.batch import WriteBatch
from feedback_core.store.database import Sql


async def erase_session(batch: WriteBatch, session_id: str) -> list[str]:
    """Removes all that the store holds of a session, and returns the ids of its direct forks."""
    session = await batch.sessions.fetch(session_id)
    if session and session.home is not None:
        raise SessionExternal(sessionId=session_id)
    # Also when the session is absent: a dsh log that was removed leaves its feedback behind.
    await batch.log.erase("session_id = ? AND message_id IS NOT NULL", session_id)
    if session:
        await batch.remove_session(session_id)
    forks = await batch.sql.fetch("SELECT id FROM sessions WHERE parent_id = ? ORDER BY serial", session_id)
    return [fork_id for (fork_id,) in forks]


async def idle_sessions(sql: Sql, since: int, after_id: str) -> list[str]:
    """The next of the store's own sessions that have had no message or feedback since then.

    A dry run asks this of a store that has not been migrated, so it must work in every format.
    """
    rows = await sql.fetch(
        "SELECT id FROM sessions WHERE id > ? AND home IS NULL AND active_at < ? ORDER BY id LIMIT 1000",
        after_id,
        since,
    )
    return [session_id for (session_id,) in rows]


async def erase_if_idle(batch: WriteBatch, session_id: str, since: int) -> bool:
    """Checks again under the write lock, so that a session that has just been used is kept."""
    session = await batch.sessions.fetch(session_id)
    if session is None or session.home is not None or session.active_at >= since:
        return False
    await erase_session(batch, session_id)
    return True
