"""Changing feedback inside a store transaction."""

import uuid

from feedback_core.model.changes import Origin
from feedback_core.model.errors import SessionLocked, SessionNotFound
from feedback_core.model.items import Item
from feedback_core.model.rules import Decision, Delete, Put, decide
from feedback_core.store.batch import Needs, WriteBatch


def needs_of(request: Put | Delete) -> Needs:
    return Needs(request.session_id, messages=(request.message_id,), items=(request.message_id,))


async def change_item(
    batch: WriteBatch, request: Put | Delete, actor: str | None, origin: Origin = Origin.CALL
) -> Item | None:
    """Applies a request to one of the store's own sessions; returns the message's item afterwards."""
    session = batch.sessions.get(request.session_id)
    if session is None:
        raise SessionNotFound(sessionId=request.session_id)
    if session.home is not None:
        raise SessionLocked("this session is a log of a dsh home that this gateway does not serve")
    item, changed = decide_in(batch, request)
    if changed:
        batch.log_item(session, request.message_id, item, origin, actor, session.next_seq, batch.now)
        session.next_seq += 1
    return item


def decide_in(batch: WriteBatch, request: Put | Delete) -> Decision:
    """The rules' decision on what the batch holds."""
    message = batch.messages.get(request.session_id, request.message_id)
    current = batch.items.get(request.session_id, request.message_id).item
    return decide(request, bool(message and message.rateable), current, batch.now, str(uuid.uuid4()))
