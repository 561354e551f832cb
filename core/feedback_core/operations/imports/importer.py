"""Reads a file in steps of a bounded size, so that neither memory nor a transaction grows with it."""

import asyncio
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TextIO

from feedback_core.formats.imports.conversations import Conversation, Kind, RecordedMessage
from feedback_core.formats.imports.entries import Entry
from feedback_core.formats.imports.files import read_entries
from feedback_core.formats.imports.registry import UnknownRecord, read_record
from feedback_core.model.context import Context
from feedback_core.model.errors import (
    InvalidParam,
    MessageConflict,
    ParentNotFound,
    SessionExternal,
    UserConflict,
)
from feedback_core.model.results import Imported
from feedback_core.operations.imports.matching import stored_by_first_release
from feedback_core.operations.imports.writes import IdTaken, add_conversation, check_conversation, needs_of
from feedback_core.store.store import Store

MESSAGES_PER_STEP = 1000
CHARACTERS_PER_STEP = 2 * 1024 * 1024
_PAUSE_SECONDS = 0.005  # Between two parts of a record, for another process to take SQLite's write lock.


class Record(NamedTuple):
    line: int
    number: int | None
    conversation: Conversation
    ignored: frozenset[str]


class Importer:
    def __init__(self, store: Store, file: TextIO, max_note_bytes: int) -> None:
        self._store, self._entries, self._max_note_bytes = store, read_entries(file), max_note_bytes

    async def import_some(self) -> list[Imported]:
        """Imports the next few records. The list is empty at the end of the file."""
        step = await asyncio.to_thread(self._read_step)
        await self._prepare([each.conversation for each in step if isinstance(each, Record)])
        ids = {id for each in step if isinstance(each, Record) and (id := each.conversation.released_id)}
        released = await self._store.read(stored_by_first_release, ids) if ids else set()
        return await asyncio.gather(*(self._import(each, released) for each in step))

    async def _prepare(self, conversations: Sequence[Conversation]) -> None:
        """Called before a step is stored. A real import has nothing to do."""

    def _read_step(self) -> list[Record | Imported]:
        """Each record, or its fault."""
        step: list[Record | Imported] = []
        messages = characters = 0
        for entry in self._entries:
            step.append(record := self._read(entry))
            messages += 1 + (len(record.conversation.messages) if isinstance(record, Record) else 0)
            characters += entry.size
            if messages >= MESSAGES_PER_STEP or characters >= CHARACTERS_PER_STEP:
                break
        return step

    def _read(self, entry: Entry) -> Record | Imported:
        if entry.fault:
            return _failed(entry, entry.fault)
        try:
            conversation, ignored = read_record(entry.value, self._max_note_bytes)
        except ValueError as error:
            return _failed(entry, str(error))._replace(is_unknown=isinstance(error, UnknownRecord))
        return Record(entry.line, entry.number, conversation, frozenset(ignored))

    async def _import(self, record: Record | Imported, released: set[str]) -> Imported:
        if isinstance(record, Imported):
            return record
        if record.conversation.released_id in released:
            record = _as_released(record)
        conversation, outcome = record.conversation, Imported(record.line, ignored=record.ignored)
        submit = self._store.writer.submit
        try:
            if len(conversation.messages) <= MESSAGES_PER_STEP:
                return await submit(needs_of(conversation), add_conversation, conversation, outcome)
            # Checked whole, so that a bad record adds nothing, however long it is.
            for part in _parts(await submit(needs_of(conversation), check_conversation, conversation)):
                await asyncio.sleep(_PAUSE_SECONDS)
                outcome = await submit(needs_of(part), add_conversation, part, outcome)
            return outcome
        except IdTaken:
            fault = f"another conversation already has the id {conversation.session_id!r}"
        except MessageConflict as refusal:
            fault = f"the session already has another message with the id {refusal.details['messageId']!r}"
        except ParentNotFound as refusal:
            fault = f"the parent of message {refusal.details['messageId']!r} is not in the session"
        except UserConflict:
            fault = f"the session {conversation.session_id!r} is another user's"
        except SessionExternal:
            fault = "the id is that of a dsh log, which cannot be extended"
        except InvalidParam as error:
            fault = f"{error.name}: {error}"
        return _failed(record, fault)


def _failed(place: Entry | Record, fault: str) -> Imported:
    return Imported(place.line, fault=f"record {place.number}: {fault}" if place.number else fault)


def _as_released(record: Record) -> Record:
    """Release 0.1 stored this record without its context, which a second session would not mend."""
    conversation, context = record.conversation, record.conversation.context
    keys = {"userId": context.user_id, "metadata": context.metadata, "tools": context.tools}
    ignored = {f"{key} (of records that release 0.1 imported)" for key, value in keys.items() if value}
    stored = conversation._replace(session_id=conversation.released_id or "", context=Context(context.title))
    return record._replace(conversation=stored, ignored=record.ignored | ignored)


def _parts(conversation: Conversation) -> Iterator[Conversation]:
    """Each part after the first begins with the stored message that it follows."""
    last: list[RecordedMessage] = []
    for start in range(0, len(conversation.messages), MESSAGES_PER_STEP):
        messages = last + conversation.messages[start : start + MESSAGES_PER_STEP]
        yield conversation._replace(messages=messages, kind=Kind.SEQUEL)
        last = [RecordedMessage(each.draft) for each in messages if each.draft.origin == "append"][-1:]
