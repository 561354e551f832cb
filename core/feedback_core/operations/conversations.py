"""Appending to, forking and erasing sessions inside a store transaction."""

from collections.abc import Sequence

from feedback_core.model.errors import SessionExists, SessionExternal, SessionNotFound, TargetNotFound
from feedback_core.model.messages import Draft
from feedback_core.model.paging import AFTER_ALL
from feedback_core.model.placement import plan_append
from feedback_core.store.ledger import Ledger
from feedback_core.store.removal import blank_changes, remove_session


def ids_named_by(drafts: Sequence[Draft]) -> list[str]:
    return [draft.id for draft in drafts] + [draft.parent_id for draft in drafts if draft.parent_id]


def append_messages(session_id: str, drafts: Sequence[Draft], title: str | None, ledger: Ledger) -> int:
    """Adds the drafts that are new, all or none, and returns how many there were."""
    session = ledger.session(session_id)
    if session and session.home is not None:
        raise SessionExternal(sessionId=session_id)
    latest_id = session.latest_id if session else None
    planned = plan_append(session_id, drafts, latest_id, lambda id: ledger.slot(session_id, id).digest)
    session = session or ledger.add_session(session_id, ledger.now)
    if title is not None:
        ledger.set_title(session, title)
    for draft, parent_id in planned:
        ledger.add_message(session, draft, parent_id, session.next_seq)
        session.next_seq += 1
    return len(planned)


async def fork_session(source_id: str, fork_id: str, through_id: str | None, ledger: Ledger) -> None:
    await ledger.load({source_id: (), fork_id: ()})
    source, sql = ledger.session(source_id), ledger.sql
    if source is None:
        raise SessionNotFound(sessionId=source_id)
    if ledger.session(fork_id):
        raise SessionExists(sessionId=fork_id)
    last_seq = AFTER_ALL
    if through_id is not None:
        found = await sql.fetch(
            "SELECT seq FROM messages WHERE session_id = ? AND id = ?", source_id, through_id
        )
        if not found:
            raise TargetNotFound(sessionId=source_id, messageId=through_id)
        last_seq = found[0][0]

    copied = "id, parent_id, appended, rateable, model, digest, question_id, excerpt, body"
    await sql.fetch(
        f"""INSERT INTO messages (session_id, seq, {copied})
            SELECT ?, row_number() OVER (ORDER BY seq) - 1, {copied}
            FROM messages WHERE session_id = ? AND seq <= ?""",
        fork_id,
        source_id,
        last_seq,
    )
    await sql.fetch(
        "INSERT INTO titles (session_id, title) SELECT ?, title FROM titles WHERE session_id = ?",
        fork_id,
        source_id,
    )
    fork = ledger.add_session(fork_id, ledger.now, parent_id=source_id)
    fork.title_digest = source.title_digest
    [(fork.next_seq,)] = await sql.fetch("SELECT count(*) FROM messages WHERE session_id = ?", fork_id)
    latest = await sql.fetch(
        """SELECT id, question_id FROM messages WHERE session_id = ? AND appended = 1
           ORDER BY seq DESC LIMIT 1""",
        fork_id,
    )
    if latest:
        fork.latest_id, fork.latest_question_id = latest[0]


async def erase_session(session_id: str, ledger: Ledger) -> list[str]:
    """Removes all that the store holds of a session, and returns the ids of its direct forks."""
    await ledger.load({session_id: ()})
    session = ledger.session(session_id)
    if session and session.home is not None:
        raise SessionExternal(sessionId=session_id)
    # Also when the session is absent: a dsh log that was removed leaves its feedback behind.
    await blank_changes(ledger, session_id)
    if session:
        await remove_session(ledger, session_id)
    forks = await ledger.sql.fetch("SELECT id FROM sessions WHERE parent_id = ? ORDER BY serial", session_id)
    return [fork_id for (fork_id,) in forks]


async def erase_if_idle(session_id: str, since: int, ledger: Ledger) -> bool:
    """Looks again under the write lock, so that a session that has just been used is kept."""
    await ledger.load({session_id: ()})
    session = ledger.session(session_id)
    if session is None or session.home is not None or session.active_at >= since:
        return False
    await erase_session(session_id, ledger)
    return True
