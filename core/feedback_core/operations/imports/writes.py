"""Adding an imported conversation and its feedback, inside a store transaction."""

from enum import StrEnum
from typing import cast

from feedback_core.formats.imports.conversations import Conversation, Relation
from feedback_core.formats.imports.feedback import Recorded
from feedback_core.model.changes import Source
from feedback_core.model.context import Context
from feedback_core.model.errors import FeedbackError
from feedback_core.model.items import Feedback, Slot, SlotKind
from feedback_core.model.messages import Draft
from feedback_core.model.results import Imported
from feedback_core.model.rules import Request, decide
from feedback_core.model.values import new_version
from feedback_core.operations.conversations import append_needs, open_session, plan_messages, writable_session
from feedback_core.operations.imports.matching import match_ids
from feedback_core.operations.imports.messages import MessageImport
from feedback_core.store.batch import Needs, WriteBatch
from feedback_core.store.tables.sessions import SessionRow


class IdTaken(FeedbackError):
    """The session id belongs to a different conversation, which would end up in the record's prompts."""


class Skip(StrEnum):
    """Why a rating or a review is not applied. The summary prints each value after a count."""

    REPEATED = "stored already"
    OTHER_STORED = "whose answer has another"
    DELETED = "whose answer had one that was deleted"
    NOT_RATEABLE = "whose answer is stored without content"


def needs_of(conversation: Conversation) -> Needs:
    id, messages = conversation.session_id, conversation.messages
    slots = [each.slot(id, message.draft.id) for message in messages for each in message.feedback]
    return Needs(id, append_needs(id, [message.draft for message in messages]).messages, slots)


async def check_conversation(batch: WriteBatch, conversation: Conversation) -> Conversation:
    """Raises any refusal that adding the conversation would, or returns it with its final message ids."""
    conversation = await _with_stored_ids(batch, conversation)
    _plan(batch, conversation)
    return conversation


async def add_conversation(batch: WriteBatch, conversation: Conversation, so_far: Imported) -> Imported:
    """Adds what is new, and counts it on top of `so_far`."""
    conversation = await _with_stored_ids(batch, conversation)
    new_messages = _plan(batch, conversation)
    existing, context = batch.sessions.get(conversation.session_id), conversation.context
    if existing:  # The file may be older than the session's stored context.
        context = context if new_messages else Context(context.title, context.user_id)
        context = context._replace(title=None) if existing.title_digest else context
    active_before = existing.active_at if existing else 0
    session, metadata = await open_session(batch, conversation.session_id, context)
    if not existing and conversation.created_at is not None:
        session.created_at = min(conversation.created_at, batch.now)
    if not existing and conversation.revisions:
        MessageImport(batch, session, conversation, metadata).restore_revisions()
    else:
        MessageImport(batch, session, conversation, metadata).append(new_messages)

    skips: dict[SlotKind, list[Skip | None]] = {kind: [] for kind in SlotKind}  # None means applied.
    signals = 0
    new_ids = {draft.id for draft, _ in new_messages}
    dates: list[int] = []  # The dates of the messages and feedback that are added.
    for message in conversation.messages:
        is_new = message.draft.id in new_ids
        own_dates = [message.draft.created_at] if is_new else []
        for each in message.feedback:
            slot = each.slot(session.id, message.draft.id)
            skip = await _put(batch, session, slot, each, is_new)
            skips[slot.kind].append(skip)
            signals += 0 if skip else len(each.value.get("signals", ()))
            own_dates += [] if skip else [each.created_at, each.updated_at]
        dated = [date for date in own_dates if date is not None]
        # An undated system prompt does not make an old chat new, but an undated last message may be today's.
        dates += dated or ([batch.now] if is_new and message is conversation.messages[-1] else [])
    session.active_at = max(active_before, min(max(dates, default=active_before or batch.now), batch.now))
    ratings, reviews = skips[SlotKind.ITEM], skips[SlotKind.REVIEW]
    return so_far._replace(
        sessions=so_far.sessions + (existing is None),
        messages=so_far.messages + len(new_messages),
        ratings=so_far.ratings + ratings.count(None),
        reviews=so_far.reviews + reviews.count(None),
        signals=so_far.signals + signals,
        skipped_ratings=(*so_far.skipped_ratings, *filter(None, ratings)),
        # Our export repeats a review in each row of its answer.
        skipped_reviews=(*so_far.skipped_reviews, *(s for s in reviews if s and s != Skip.REPEATED)),
    )


async def _with_stored_ids(batch: WriteBatch, conversation: Conversation) -> Conversation:
    if conversation.former_id and await batch.sessions.fetch(conversation.former_id):
        conversation = conversation._replace(session_id=conversation.former_id)
        await batch.load(needs_of(conversation))
    return await match_ids(batch, conversation)


def _plan(batch: WriteBatch, conversation: Conversation) -> list[tuple[Draft, str | None]]:
    """The messages that are new, each with its parent's id."""
    id, messages = conversation.session_id, conversation.messages
    session = writable_session(batch, id, conversation.context)
    if session is None and conversation.revisions:  # They were checked when they were read.
        return [(message.draft, message.draft.parent_id) for message in messages]
    has_messages = session is not None and session.latest_id is not None
    if (
        conversation.relation is Relation.WHOLE
        and has_messages
        and not batch.messages.get(id, messages[0].draft.id)
    ):
        raise IdTaken
    plan = plan_messages(batch, id, [message.draft for message in messages], conversation.context)
    roots = {message.draft.id for message in messages if message.is_root}
    return [(draft, None if draft.id in roots else parent) for draft, parent in plan] if roots else plan


async def _put(
    batch: WriteBatch, session: SessionRow, slot: Slot, recorded: Recorded, is_new: bool
) -> Skip | None:
    """Fills a slot only if it has always been empty, so that an import never overrules people here."""
    message, value = batch.messages.get(session.id, slot.message_id), recorded.value
    if not (message and message.rateable):
        return Skip.NOT_RATEABLE
    if current := batch.slots.get(slot):
        is_same = all(current.value.get(name) == each for name, each in value.items())
        return Skip.REPEATED if is_same else Skip.OTHER_STORED
    if not is_new and await batch.log.mentions(slot):
        return Skip.DELETED
    created_at, updated_at = recorded.dates(message.created_at)
    decision = decide(Request(slot, None, value), True, None, created_at, new_version())
    feedback = cast(Feedback, decision.feedback)
    feedback["updatedAt"] = updated_at
    batch.log_feedback(session, slot, feedback, Source.IMPORT, recorded.actor, updated_at)
    return None
