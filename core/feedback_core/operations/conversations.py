"""Appending to sessions and forking them, inside a store transaction."""

from collections.abc import Sequence

from feedback_core.model.errors import SessionExists, SessionExternal, SessionNotFound, TargetNotFound
from feedback_core.model.messages import Draft
from feedback_core.model.paging import AFTER_ALL
from feedback_core.model.placement import plan_append
from feedback_core.store.batch import Needs, WriteBatch
from feedback_core.store.tables.messages import MESSAGES


def append_needs(session_id: str, drafts: Sequence[Draft]) -> Needs:
    parent_ids = [draft.parent_id for draft in drafts if draft.parent_id]
    return Needs(session_id, messages=[draft.id for draft in drafts] + parent_ids)


async def append_messages(
    batch: WriteBatch, session_id: str, drafts: Sequence[Draft], title: str | None
) -> int:
    """Adds the drafts that are new, all or none, and returns how many there were."""
    session = batch.sessions.get(session_id)
    if session and session.home is not None:
        raise SessionExternal(sessionId=session_id)

    def stored_digest(message_id: str) -> bytes | None:
        message = batch.messages.get(session_id, message_id)
        return message.digest if message else None

    planned = plan_append(session_id, drafts, session.latest_id if session else None, stored_digest)
    session = session or batch.sessions.add(session_id, batch.now)
    if title is not None:
        batch.sessions.set_title(session, title)
    for draft, parent_id in planned:
        batch.messages.add(session, draft, parent_id, session.next_seq)
        session.next_seq += 1
    return len(planned)


async def fork_session(batch: WriteBatch, source_id: str, fork_id: str, through_id: str | None) -> None:
    await batch.load(Needs(source_id, messages=[through_id] if through_id else []), Needs(fork_id))
    source, sql = batch.sessions.get(source_id), batch.sql
    if source is None:
        raise SessionNotFound(sessionId=source_id)
    if batch.sessions.get(fork_id):
        raise SessionExists(sessionId=fork_id)
    last_seq = AFTER_ALL
    if through_id is not None:
        if not (last := batch.messages.get(source_id, through_id)):
            raise TargetNotFound(sessionId=source_id, messageId=through_id)
        last_seq = last.seq

    copied = ", ".join(name for name in MESSAGES.columns.names if name not in MESSAGES.key)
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
    fork = batch.sessions.add(fork_id, batch.now, parent_id=source_id)
    fork.title_digest = source.title_digest
    [(fork.next_seq,)] = await sql.fetch("SELECT count(*) FROM messages WHERE session_id = ?", fork_id)
    latest = await sql.fetch(
        """SELECT id, question_id FROM messages WHERE session_id = ? AND appended = 1
           ORDER BY seq DESC LIMIT 1""",
        fork_id,
    )
    if latest:
        fork.latest_id, fork.latest_question_id = latest[0]
