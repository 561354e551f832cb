"""Changing an item or a review, inside a store transaction."""

import uuid

from feedback_core.model.changes import Origin
from feedback_core.model.errors import SessionLocked, SessionNotFound
from feedback_core.model.items import Feedback, Slot
from feedback_core.model.rules import Decision, Request, check_category, decide
from feedback_core.store.batch import Needs, WriteBatch
from feedback_core.store.tables.sessions import is_open_to


def needs_of(slot: Slot) -> Needs:
    return Needs(slot.session_id, messages=(slot.message_id,), slots=(slot,))


async def change_feedback(
    batch: WriteBatch,
    request: Request,
    actor: str | None,
    origin: Origin = Origin.CALL,
    owner: str | None = None,
) -> Feedback | None:
    """Applies a request to one of the store's own sessions; returns what the slot holds afterwards."""
    session = batch.sessions.get(request.slot.session_id)
    if session is None or not is_open_to(owner, session.user_digest):
        check_category(request, None)  # Bad params come before any refusal.
        raise SessionNotFound(sessionId=request.slot.session_id)
    if session.home is not None:
        raise SessionLocked("this session is a log of a dsh home that this gateway does not serve")
    feedback, changed = decide_in(batch, request)
    if changed:
        batch.log_feedback(session, request.slot, feedback, origin, actor)
    return feedback


def decide_in(batch: WriteBatch, request: Request) -> Decision:
    """The rules' decision on what the batch holds."""
    message = batch.messages.get(request.slot.session_id, request.slot.message_id)
    current = batch.feedback.get(request.slot)
    rateable = bool(message and message.rateable)
    return decide(request, rateable, current.value if current else None, batch.now, str(uuid.uuid4()))
