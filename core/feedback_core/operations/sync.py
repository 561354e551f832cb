"""Syncing a session with a list, inside a store transaction: carrying out the plan of `model/matching.py`.

A sync comes in, and is committed, as a put is. In between:

1. `formats/messages/reading.py` reads each message into a `Draft`, with the first format that recognises it.
2. `model/syncing.py` notes each draft's turn and derived id.
3. `known_messages.py` loads the stored messages that bear on the list: by id, then by a digest of their text.
4. `model/matching.py` says, for each draft, which stored message it is and whether it has changed.
5. This module carries that out. A rewritten answer leaves its feedback with the old words, under `<id>~1`.
   A sync logs a change only where it affects feedback.
"""

from dataclasses import replace

import orjson

from feedback_core.model.changes import Source
from feedback_core.model.context import Context, Metadata, with_message_metadata
from feedback_core.model.matching import Action, Plan, Step, plan_sync
from feedback_core.model.placement import kept_id
from feedback_core.model.results import Synced
from feedback_core.model.syncing import Known, Sent, SyncOptions
from feedback_core.operations.conversations import open_session, writable_session
from feedback_core.operations.known_messages import load_known
from feedback_core.store.batch import Needs, WriteBatch
from feedback_core.store.tables.messages import MessageRow, encode_metadata
from feedback_core.store.tables.sessions import SessionRow


async def sync_messages(
    batch: WriteBatch, session_id: str, sent: list[Sent], options: SyncOptions, context: Context
) -> Synced:
    if options.sent_at is not None:
        options = options._replace(sent_at=min(options.sent_at, batch.now))
    session = writable_session(batch, session_id, context)
    known = await load_known(batch, session, sent) if session else Known()
    plan = plan_sync(session_id, sent, known, options.sent_at)
    ids = [step.id for step in plan.steps]
    if plan.is_obsolete:
        return {"appended": 0, "revised": 0, "ids": ids}

    await batch.load(Needs(session_id, messages=ids))
    session, metadata = await open_session(batch, session_id, context, is_stale=plan.is_stale)
    tools = session.tools_digest
    if plan.is_stale and context.tools is not None:
        tools = batch.sessions.add_tools(session, context.tools)
    sync = _Sync(batch, session, plan, options, metadata, tools)
    await sync.run()
    return {"appended": sync.appended, "revised": sync.revised, "ids": ids}


class _Sync:
    """Takes the plan's steps in order, and tracks what the next message stands behind."""

    def __init__(
        self,
        batch: WriteBatch,
        session: SessionRow,
        plan: Plan,
        options: SyncOptions,
        metadata: Metadata,
        tools_digest: bytes | None,
    ) -> None:
        self.appended = self.revised = 0
        self._batch, self._messages, self._session, self._plan = batch, batch.messages, session, plan
        self._options, self._metadata, self._tools_digest = options, metadata, tools_digest
        self._parent_id: str | None = None
        self._predecessor_id: str | None = None
        self._question_id: str | None = None
        self._displaced: list[MessageRow] = []  # Rows of a newer list, which a stale one has replaced.

    async def run(self) -> None:
        for step in self._plan.steps:
            if step.action is Action.NAME and step.stored:
                await self._batch.flush()
                await self._messages.rename(self._session, self._latest(step.stored.id), step.id)
        for step in self._plan.steps:
            await self._take(step)
            if (draft := step.message.draft).origin == "append":
                self._parent_id = step.id
                self._predecessor_id = step.id if step.message.is_spoken else self._predecessor_id
                self._question_id = step.id if draft.is_question else self._question_id
        if self._plan.is_stale:
            # The stale list's answers now have their prompts, so the session can be as it was.
            for row in self._displaced:
                await self._add_revision(row)
        else:
            await self._finish()

    async def _take(self, step: Step) -> None:
        if step.stored is None:
            self._messages.add(self._session, self._build(step))
            self.appended += 1
            return
        stored = self._latest(step.id)
        if step.action is Action.MERGE or (
            step.action is Action.KEEP and stored.parent_id == self._parent_id
        ):
            return
        stored = await self._messages.with_text(stored)
        match step.action:
            case Action.KEEP:
                await self._move(stored)
            case Action.GROW:
                await self._grow(stored, step)
            case Action.REWRITE:
                await self._rewrite(stored, step)
            case Action.NAME:
                await self._name(stored, step)
        self.revised += 1
        if self._plan.is_stale:
            now = self._latest(step.id)
            if stored.prompt_seq is None:
                self._displaced.append(stored)
            elif now.parent_id != stored.parent_id:
                self._displaced.append(now._replace(parent_id=stored.parent_id))

    def _latest(self, message_id: str) -> MessageRow:
        row = self._messages.get(self._session.id, message_id)
        assert row is not None
        return row

    def _build(self, step: Step, metadata: Metadata | None = None) -> MessageRow:
        draft, (model, sent_at, _) = step.message.draft, self._options
        metadata = self._metadata if metadata is None else metadata
        row = self._messages.build(self._session, draft, self._parent_id, self._question_id, metadata)
        return row._replace(
            id=step.id,
            rateable=row.rateable and step.message.at not in self._plan.summaries,
            question_id=step.id if draft.is_question else self._question_id,
            predecessor_id=self._predecessor_id,
            created_at=sent_at if draft.created_at is None and sent_at is not None else row.created_at,
            sent_at=sent_at,
            model=row.model or (model or None if draft.is_answer else None),
            tools_digest=self._tools_digest if draft.is_answer else None,
        )

    async def _move(self, stored: MessageRow) -> None:
        if stored.prompt_seq is None and stored.question_id != stored.id:
            stored = stored._replace(question_id=self._question_id)
        await self._add_revision(stored._replace(parent_id=self._parent_id))

    async def _grow(self, stored: MessageRow, step: Step) -> None:
        row = self._build(step, _metadata_of(stored))
        await self._add_revision(
            _with_prompt_of(stored, row)._replace(
                model=step.message.draft.model or stored.model or row.model,
                created_at=stored.created_at,
                tools_digest=stored.tools_digest,
            )
        )

    async def _name(self, stored: MessageRow, step: Step) -> None:
        """The list that stored the answer gave it a later turn's model and metadata. This one is its own."""
        row = self._build(step)
        await self._add_revision(_with_prompt_of(stored, row)._replace(model=row.model or stored.model))

    async def _rewrite(self, stored: MessageRow, step: Step) -> None:
        """Replaces a message's content. If it has feedback, that moves with the old content to a new id."""
        batch, session = self._batch, self._session
        if stored.rateable and (feedback := await batch.slots.fetch_all(session.id, stored.id)):
            id, seq = await self._free_id(stored.id), session.next_seq
            kept = stored._replace(id=id, seq=seq, first_seq=seq, parent_id=stored.prompt_parent_id)
            self._messages.add(session, kept)
            batch.log_revision(session, id, feedback)
            new_slots = {slot: slot._replace(message_id=id) for slot in feedback}
            await batch.slots.load(new_slots.values())
            for slot, current in feedback.items():
                value = current.value.copy()
                value["messageId"] = id
                batch.log_feedback(session, slot, None, Source.REWRITE, None)
                batch.log_feedback(session, new_slots[slot], value, Source.REWRITE, current.actor)
        self._messages.add(session, self._build(step))

    async def _free_id(self, message_id: str) -> str:
        number, listed = 1, {step.id for step in self._plan.steps}
        while True:
            id = kept_id(message_id, number)
            await self._batch.load(Needs(self._session.id, messages=[id]))
            if id not in listed and self._messages.get(self._session.id, id) is None:
                return id
            number += 1

    async def _add_revision(self, row: MessageRow) -> None:
        """Adds a row that keeps the message's feedback, if it has any."""
        row = row._replace(seq=self._session.next_seq)
        self._messages.add(self._session, row)
        slots = await self._batch.slots.fetch_all(self._session.id, row.id) if row.rateable else {}
        for slot in slots:
            self._batch.slots.copy_answer_fields(self._session, slot, row)
        self._batch.log_revision(self._session, row.id, slots)

    async def _finish(self) -> None:
        session, before = self._session, replace(self._session)
        if self._plan.steps:
            await self._complete_last_answer(self._plan.steps[-1])
        if self._parent_id and (self.appended or self.revised):
            session.latest_id, session.latest_question_id = self._parent_id, self._question_id
        session.is_trimmed = session.is_trimmed or self._plan.is_trimmed
        session.sent_at = self._options.sent_at or session.sent_at
        if session != before:
            self._batch.sessions.save(session)

    async def _complete_last_answer(self, step: Step) -> None:
        """Stores a new model or metadata, which a stream's last snapshot may bring without new content."""
        stored, draft = self._latest(step.id), step.message.draft
        if stored.prompt_seq is None or stored.digest != draft.digest:
            return
        model = stored.model or draft.model or self._options.model or None
        old_metadata = _metadata_of(stored)
        metadata = with_message_metadata(old_metadata, draft.metadata)
        if (model, metadata) != (stored.model, old_metadata):
            stored = await self._messages.with_text(stored)
            await self._add_revision(stored._replace(model=model, metadata=encode_metadata(metadata)))


def _with_prompt_of(stored: MessageRow, row: MessageRow) -> MessageRow:
    return row._replace(
        question_id=stored.question_id, prompt_seq=stored.prompt_seq, prompt_parent_id=stored.prompt_parent_id
    )


def _metadata_of(row: MessageRow) -> Metadata:
    return dict(orjson.loads(row.metadata or b"{}"))
