"""Importing a file of conversations, a few records at a time."""

import asyncio
from collections.abc import Iterator
from typing import TextIO

from pydantic import ValidationError

from feedback_core.formats.imports.files import Entry, read_entries
from feedback_core.formats.imports.records import Conversation, Record
from feedback_core.model.changes import Origin
from feedback_core.model.context import Context
from feedback_core.model.errors import MessageConflict, ParentNotFound, SessionExternal
from feedback_core.model.results import Imported
from feedback_core.model.values import problems_of
from feedback_core.operations.conversations import append_messages, append_needs
from feedback_core.operations.feedback import change_feedback
from feedback_core.store.batch import WriteBatch
from feedback_core.store.store import Store
from feedback_core.store.writer import Writer

_MESSAGES_PER_STEP = 1000


_Parsed = tuple[Entry, Conversation | str]  # With its conversation, or its fault.


class Importer:
    def __init__(self, store: Store, file: TextIO, max_note_bytes: int) -> None:
        self._writer, self._entries, self._max_note_bytes = store.writer, read_entries(file), max_note_bytes

    async def import_some(self) -> list[Imported]:
        """Imports the next few records. The list is empty at the end of the file."""
        step = await asyncio.to_thread(_parse_some, self._entries, self._max_note_bytes)
        return await asyncio.gather(*(_store(entry, parsed, self._writer) for entry, parsed in step))


def _parse_some(entries: Iterator[Entry], max_note_bytes: int) -> list[_Parsed]:
    step: list[_Parsed] = []
    messages = 0
    for entry in entries:
        parsed = entry.fault or _parse(entry.value, max_note_bytes)
        step.append((entry, parsed))
        messages += 1 if isinstance(parsed, str) else 1 + len(parsed.drafts)
        if messages >= _MESSAGES_PER_STEP:
            break
    return step


def _parse(value: object, max_note_bytes: int) -> Conversation | str:
    try:
        return Record.model_validate(value).conversation(max_note_bytes)
    except ValidationError as error:
        path, message = problems_of(error)[0].values()
        if error.errors()[0]["type"] == "string_unicode":
            message = "not whole UTF-8 text; was the file saved in another encoding?"
        return f"{path}: {message}" if path else message
    except ValueError as error:
        return str(error)


async def _store(entry: Entry, parsed: Conversation | str, writer: Writer) -> Imported:
    if isinstance(parsed, str):
        return _failed(entry, parsed)
    try:
        needs = append_needs(parsed.session_id, parsed.drafts)
        return await writer.submit(
            needs._replace(slots=[put.slot for put in parsed.ratings]), _add, entry, parsed
        )
    except MessageConflict as refusal:
        fault = f"the session already has another message with the id {refusal.details['messageId']!r}"
    except ParentNotFound as refusal:
        fault = f"the parent of message {refusal.details['messageId']!r} is not in the session"
    except SessionExternal:
        fault = "the id is that of a dsh log, which cannot be extended"
    return _failed(entry, fault)


def _failed(entry: Entry, fault: str) -> Imported:
    return Imported(entry.line, fault=f"record {entry.number}: {fault}" if entry.number else fault)


async def _add(batch: WriteBatch, entry: Entry, conversation: Conversation) -> Imported:
    session_id, title, drafts, ratings, is_whole = conversation
    known = batch.sessions.get(session_id)
    # Appended, it would have the other conversation in its prompt.
    if is_whole and known and known.latest_id and not batch.messages.get(session_id, drafts[0].id):
        return _failed(entry, f"another conversation already has the id {session_id!r}")
    is_known = {put.slot: bool(batch.messages.get(session_id, put.slot.message_id)) for put in ratings}
    context = Context(title=None if known and known.title_digest else title)
    appended = await append_messages(batch, session_id, drafts, context)
    rated = 0
    for put in ratings:
        message = batch.messages.get(session_id, put.slot.message_id)
        if message and message.rateable and not (is_known[put.slot] and await batch.log.mentions(put.slot)):
            await change_feedback(batch, put, None, Origin.IMPORT)
            rated += 1
    return Imported(entry.line, int(known is None), appended, rated)
