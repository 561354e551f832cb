"""Changing an item or a review, inside a store transaction."""

from typing import cast

from feedback_core.model.changes import Source
from feedback_core.model.errors import SessionLocked, SessionNotFound
from feedback_core.model.items import Feedback, Review, Slot, SlotKind
from feedback_core.model.rules import (
    Decision,
    Request,
    check_category,
    check_seen,
    decide,
    is_complaint,
    reopen,
)
from feedback_core.model.values import new_version
from feedback_core.store.batch import Needs, WriteBatch
from feedback_core.store.tables.messages import read_exchange
from feedback_core.store.tables.sessions import SessionRow, is_open_to


def needs_of(slot: Slot) -> Needs:
    return Needs(slot.session_id, messages=(slot.message_id,), slots=(slot,))


async def change_feedback(
    batch: WriteBatch, request: Request, actor: str | None, required_user: str | None
) -> Feedback | None:
    """Applies a request to one of the store's own sessions; returns what the slot holds afterwards."""
    session = batch.sessions.get(request.slot.session_id)
    if session is None or not is_open_to(required_user, session.user_digest):
        check_category(request, None)  # Invalid params are reported before any refusal.
        raise SessionNotFound(sessionId=request.slot.session_id)
    if session.home is not None:
        raise SessionLocked("this session is a log of a dsh home that this gateway does not serve")
    feedback, changed = await decide_request(batch, request)
    if changed:
        await record_feedback(batch, session, request.slot, feedback, Source.CALL, actor)
    return feedback


async def decide_request(batch: WriteBatch, request: Request) -> Decision:
    """Applies the rules to the message and slot that the batch has loaded. It changes nothing."""
    message = batch.messages.get(request.slot.session_id, request.slot.message_id)
    current = batch.slots.get(request.slot)
    rateable = bool(message and message.rateable)
    if message and rateable and request.seen:
        await batch.flush()  # The query must see a sync that came earlier in this batch.
        check_seen(request.slot, request.seen, await read_exchange(batch.sql, message))
    return decide(request, rateable, current.value if current else None, batch.now, new_version())


async def record_feedback(
    batch: WriteBatch,
    session: SessionRow,
    slot: Slot,
    feedback: Feedback | None,
    source: Source,
    actor: str | None,
    time: int | None = None,
) -> None:
    """Logs a change that a person made, and reopens the answer's review if it is a complaint.

    `time` is for a change that was found in a dsh file, and so may be older than the review.
    """
    batch.log_feedback(session, slot, feedback, source, actor, time)
    if not (session.reviewed and is_complaint(feedback)):
        return
    review_slot = Slot(slot.session_id, slot.message_id, kind=SlotKind.REVIEW)
    await batch.slots.load([review_slot])
    current = batch.slots.get(review_slot)
    if current is None or (time is not None and time < current.value["updatedAt"]):
        return
    if review := reopen(cast(Review, current.value), batch.now, new_version()):
        batch.log_feedback(session, review_slot, review, Source.REOPEN, current.actor)
