"""Making a session follow a whole conversation as it stands, inside a store transaction."""

from collections.abc import Sequence, Set

import orjson

from feedback_core.model.changes import Origin
from feedback_core.model.context import Context, Metadata, with_own_entries
from feedback_core.model.errors import MessageConflict
from feedback_core.model.messages import Draft
from feedback_core.model.placement import kept_id
from feedback_core.model.results import Synced
from feedback_core.model.revisions import Revision, judge
from feedback_core.operations.conversations import open_session, was_misread, writable_session
from feedback_core.store.batch import Needs, WriteBatch
from feedback_core.store.tables.messages import MessageRow, encode_metadata, question_of
from feedback_core.store.tables.sessions import SessionRow


async def sync_messages(
    batch: WriteBatch, session_id: str, drafts: Sequence[Draft], model: str | None, context: Context
) -> Synced:
    """Every draft has an id. `model` is that of new answers that name none."""
    writable_session(batch, session_id, context)
    ids: set[str] = set()
    for draft in drafts:
        stored = batch.messages.get(session_id, draft.id)
        if draft.id in ids or (stored and stored.role != draft.role and not was_misread(stored, draft)):
            raise MessageConflict(sessionId=session_id, messageId=draft.id)
        ids.add(draft.id)

    sync = _Sync(batch, *await open_session(batch, session_id, context), model, ids)
    for draft in drafts:
        await sync.take(draft)
    sync.finish()
    return {"appended": sync.appended, "revised": sync.revised, "ids": [draft.id for draft in drafts]}


class _Sync:
    """Walks down the list, and knows the message and the question that the next one follows."""

    def __init__(
        self, batch: WriteBatch, session: SessionRow, metadata: Metadata, model: str | None, ids: Set[str]
    ) -> None:
        self.appended = self.revised = 0
        self._batch, self._messages, self._session = batch, batch.messages, session
        self._metadata, self._model, self._ids = metadata, model, ids
        self._parent_id: str | None = None
        self._question: Draft | None = None

    async def take(self, draft: Draft) -> None:
        stored = self._messages.get(self._session.id, draft.id)
        if stored is None:
            self._add_as_new(draft)
            self.appended += 1
        elif stored.digest == draft.digest:
            await self._move(stored)
        elif was_misread(stored, draft):
            await self._reread(stored, draft)
        else:
            await self._revise(stored, draft)
        if draft.origin == "append":
            self._parent_id = draft.id
            if draft.is_question:
                self._question = draft

    def finish(self) -> None:
        if self._parent_id and (self.appended or self.revised):
            self._session.latest_id = self._parent_id
            self._session.latest_question_id = self._question.id if self._question else None

    async def _reread(self, stored: MessageRow, draft: Draft) -> None:
        """It is the same message, so this counts as no revision. But later prompts should have its words."""
        if not stored.rateable:
            await self._rewrite(stored, draft)
        elif draft.rateable:
            await self._grow(stored, draft)
        else:
            await self._move(stored)

    async def _revise(self, stored: MessageRow, draft: Draft) -> None:
        revision = Revision.REWRITTEN
        if stored.prompt_seq is not None:
            stored = await self._messages.with_text(stored)
            revision = judge(
                stored.to_message()["content"], draft.content, await self._has_same_question(stored)
            )
        if revision is Revision.LATE_RESEND:
            await self._move(stored)
        else:
            await (self._grow if revision is Revision.GROWN and draft.is_answer else self._rewrite)(
                stored, draft
            )
            self.revised += 1

    def _build(self, draft: Draft, metadata: Metadata) -> MessageRow:
        question_id = self._question.id if self._question else None
        return self._messages.build(self._session, draft, self._parent_id, question_id, metadata)

    def _add_as_new(self, draft: Draft) -> None:
        row = self._build(draft, self._metadata)
        if draft.is_answer and self._model and not row.model:
            row = row._replace(model=self._model)
        self._messages.add(self._session, row)

    async def _move(self, stored: MessageRow) -> None:
        """Puts a message that is otherwise unchanged behind the one that it now follows."""
        if stored.parent_id != self._parent_id:
            row = await self._messages.with_text(stored)
            await self._add_same_answer(row._replace(seq=self._session.next_seq, parent_id=self._parent_id))
            self.revised += 1

    async def _grow(self, stored: MessageRow, draft: Draft) -> None:
        stored = await self._messages.with_text(stored)
        # SDKs often give the model and their own metadata only at the end of a stream.
        metadata = with_own_entries(orjson.loads(stored.metadata or b"{}"), draft.metadata)
        row = self._build(draft, {})._replace(
            model=draft.model or stored.model or self._model or None,
            metadata=encode_metadata(metadata),
            created_at=stored.created_at,
            question_id=stored.question_id,
            prompt_seq=stored.prompt_seq,
            prompt_parent_id=stored.prompt_parent_id,
            tools_digest=stored.tools_digest,
        )
        await self._add_same_answer(row)

    async def _add_same_answer(self, row: MessageRow) -> None:
        """Adds a row that keeps the message's feedback, if it has any."""
        self._messages.add(self._session, row)
        slots = await self._batch.feedback.fetch_all(self._session.id, row.id) if row.rateable else {}
        for slot in slots:
            self._batch.feedback.set_model(self._session, slot, row.model)
        if not all(slot.is_review for slot in slots):
            self._batch.log_revision(self._session, row.id)

    async def _rewrite(self, stored: MessageRow, draft: Draft) -> None:
        """Feedback stays with the old words, which are kept under another id if they have any."""
        batch, session = self._batch, self._session
        if stored.rateable and (feedback := await batch.feedback.fetch_all(session.id, stored.id)):
            id = await self._free_id(stored.id)
            old = await self._messages.with_text(stored)
            seq = session.next_seq
            self._messages.add(
                session, old._replace(id=id, seq=seq, first_seq=seq, parent_id=old.prompt_parent_id)
            )
            await batch.feedback.load(slot._replace(message_id=id) for slot in feedback)
            for slot, current in feedback.items():
                value = current.value.copy()
                value["messageId"] = id
                batch.log_feedback(session, slot, None, Origin.REWRITE, None)
                batch.log_feedback(
                    session, slot._replace(message_id=id), value, Origin.REWRITE, current.actor
                )
            if not all(slot.is_review for slot in feedback):
                batch.log_revision(session, id)
        self._add_as_new(draft)

    async def _free_id(self, message_id: str) -> str:
        number = 1
        while True:
            id = kept_id(message_id, number)
            await self._batch.load(Needs(self._session.id, messages=[id]))
            if id not in self._ids and self._messages.get(self._session.id, id) is None:
                return id
            number += 1

    async def _has_same_question(self, answer: MessageRow) -> bool:
        """Whether today's question has the content of the one that the answer was given to."""
        if self._question is None or answer.question_id is None:
            return self._question is None and answer.question_id is None
        today = self._messages.get(self._session.id, self._question.id)
        if today and today.id == answer.question_id and today.seq < (answer.prompt_seq or 0):
            return True  # It has not been touched since, as is usual while an answer streams.
        await self._batch.flush()
        query = f"SELECT {question_of('m', 'digest')} FROM messages m WHERE session_id = ? AND seq = ?"
        [(digest,)] = await self._batch.sql.fetch(query, answer.session_id, answer.seq)
        return bool(digest == self._question.digest)
