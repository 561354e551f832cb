"""Erasing a person: their sessions, and their feedback and name in the sessions of others.

It is one transaction, so a crash leaves either all of it or none.
"""

from typing import NamedTuple

import orjson

from feedback_core.model.changes import REVIEW_CHANGES, ChangeType, Origin
from feedback_core.model.items import Slot
from feedback_core.model.messages import digest_of
from feedback_core.operations.erasure import erase_session
from feedback_core.store.batch import Needs, WriteBatch
from feedback_core.store.database import Sql
from feedback_core.store.tables.changes import CHANGES, ChangeRow
from feedback_core.store.tables.head import read_head
from feedback_core.store.tables.sessions import SessionRow

_NAMES_THE_USER = "? IN (rater, actor, assignee)"


class Traces(NamedTuple):
    """The sessions whose changes name a person, as far as a position of the log."""

    session_ids: set[str]
    position: int


class Erased(NamedTuple):
    session_ids: list[str]
    forks: list[str]
    external: list[str]


async def find_traces(sql: Sql, user_id: str, after: int = 0) -> Traces:
    """No index holds names, so this reads the log. Call it ahead of `erase_user`, outside the write lock."""
    query = f"SELECT session_id FROM changes WHERE position > ? AND {_NAMES_THE_USER}"
    session_ids = {session_id for (session_id,) in await sql.fetch(query, after, user_id)}
    return Traces(session_ids, (await read_head(sql)).position)


async def erase_user(batch: WriteBatch, user_id: str, traces: Traces) -> Erased:
    query = "SELECT id FROM sessions WHERE user_digest = ? ORDER BY created_at, serial"
    own = [session_id for (session_id,) in await batch.sql.fetch(query, digest_of(user_id))]
    forks = [fork for session_id in own for fork in await erase_session(batch, session_id)]
    recent = await find_traces(batch.sql, user_id, after=traces.position)
    external = [
        session_id
        for session_id in sorted((traces.session_ids | recent.session_ids).difference(own))
        if await _erase_from_session(batch, session_id, user_id)
    ]
    return Erased(own, sorted(set(forks).difference(own), key=forks.index), external)


async def _erase_from_session(batch: WriteBatch, session_id: str, user_id: str) -> bool:
    """Returns whether the session is an external log that still holds feedback by the person."""
    query = f"SELECT {CHANGES.columns.listed} FROM changes WHERE session_id = ? AND {_NAMES_THE_USER}"
    changes = [ChangeRow(*values) for values in await batch.sql.fetch(query, session_id, user_id)]
    slots = [_slot_of(change) for change in changes]
    await batch.load(Needs(session_id, messages=[slot.message_id for slot in slots], slots=slots))
    session = batch.sessions.get(session_id)  # None for a dsh log that is gone but left its changes.
    erased: list[ChangeRow] = []
    for change, slot in zip(changes, slots, strict=True):
        current = batch.feedback.get(slot)
        is_current = current is not None and current.row.position == change.position
        if (change.rater or change.actor) != user_id or (is_current and slot.is_review):
            await _remove_name(batch, change, user_id)
            continue
        erased.append(change)
        await batch.log.erase("position = ?", change.position)
        if session and is_current:
            batch.feedback.set(session, slot, None, change.position, None, None)
    if session is None or not changes:
        return False
    batch.sessions.note_items_changed(session)
    if session.home is not None:
        _keep_empty(batch, session, {_slot_of(change) for change in erased})
    batch.log.add_reset(session_id, batch.now, session.user_digest)
    return session.home is not None and any(
        change.type == ChangeType.PUT and change.seq is not None and not change.withdrawn for change in erased
    )


def _slot_of(change: ChangeRow) -> Slot:
    return Slot(change.session_id, change.message_id or "", change.rater, change.type in REVIEW_CHANGES)


async def _remove_name(batch: WriteBatch, change: ChangeRow, user_id: str) -> None:
    """From a change that stays: another rater's item, or a review."""
    actor, assignee = (None if name == user_id else name for name in (change.actor, change.assignee))
    value = change.value
    if value:
        fields = orjson.loads(value)
        if assignee != change.assignee:
            del fields["assignee"]
        # Padded to the row's old length, since SQLite may move part of a shorter row to another page.
        freed = len(user_id.encode()) * [change.actor, change.assignee].count(user_id)
        value = orjson.dumps(fields).ljust(len(value) + freed)
    update = "UPDATE changes SET actor = ?, assignee = ?, value = ? WHERE position = ?"
    await batch.sql.fetch(update, actor, assignee, value, change.position)


def _keep_empty(batch: WriteBatch, session: SessionRow, slots: set[Slot]) -> None:
    """A mirror is rebuilt from its changes, which would bring back whatever the erased ones had replaced."""
    for slot in sorted(slots, key=str):
        if not slot.rater and batch.feedback.get(slot) is None:
            batch.log_feedback(session, slot, None, Origin.BESIDE, None)
