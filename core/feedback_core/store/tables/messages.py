"""`messages`."""

from collections.abc import Iterable
from typing import NamedTuple

import orjson

from feedback_core.model.messages import Draft, text_of
from feedback_core.store.database import Bulk, Columns, WriteSql
from feedback_core.store.table import Table
from feedback_core.store.tables.sessions import SessionRow, SessionWriter

EXCERPT_CHARACTERS = 500

MessageKey = tuple[str, str]  # A session's id and a message's.
MESSAGE_KEYS = Columns(wanted_session=str, wanted_message=str)


class MessageRow(NamedTuple):
    session_id: str
    seq: int
    id: str
    parent_id: str | None
    appended: bool  # Whether its origin is `append`.
    rateable: bool
    model: str | None
    digest: bytes
    question_id: str | None  # The nearest user message with text, among this one and its ancestors.
    # Users' text, as JSON. A write transaction does not load it.
    excerpt: bytes | None = None
    body: bytes | None = None


MESSAGES = Table("messages", MessageRow, key=("session_id", "seq"), holds_text=True)
_WITHOUT_TEXT = ", ".join(name for name in MessageRow._fields if name not in MessageRow._field_defaults)
_SELECT = f"""SELECT {_WITHOUT_TEXT} FROM input_rows CROSS JOIN messages
              WHERE session_id = wanted_session AND id = wanted_message"""


class MessageWriter:
    def __init__(self, sql: WriteSql, now: int, sessions: SessionWriter) -> None:
        self._sql, self._now, self._sessions = sql, now, sessions
        self._loaded: dict[MessageKey, MessageRow | None] = {}
        self._unsaved: list[MessageRow] = []

    async def load(self, keys: Iterable[MessageKey]) -> None:
        """Their sessions must have been loaded."""
        missing = dict.fromkeys(key for key in keys if key not in self._loaded)
        self._loaded |= missing
        possible = [key for key in missing if self._sessions.get(key[0])]
        for values in await self._sql.fetch_bulk(MESSAGE_KEYS, possible, _SELECT):
            message = MessageRow(*values)
            self._loaded[message.session_id, message.id] = message

    def get(self, session_id: str, message_id: str) -> MessageRow | None:
        """A message that has been loaded; None if it does not exist."""
        return self._loaded[session_id, message_id]

    def add(self, session: SessionRow, draft: Draft, parent_id: str | None, seq: int) -> MessageRow:
        text = text_of(draft.content)
        is_question = draft.role == "user" and bool(text)
        message = MessageRow(
            session_id=session.id,
            seq=seq,
            id=draft.id,
            parent_id=parent_id,
            appended=draft.origin == "append",
            rateable=draft.rateable,
            model=draft.model or None,
            digest=draft.digest,
            question_id=draft.id if is_question else self._question_at(session, parent_id),
            excerpt=orjson.dumps(text[:EXCERPT_CHARACTERS]) if draft.rateable or is_question else None,
            body=orjson.dumps(draft.placed(parent_id, self._now)),
        )
        self._loaded[session.id, draft.id] = message
        self._unsaved.append(message)
        if message.appended:
            session.latest_id, session.latest_question_id = draft.id, message.question_id
        self._sessions.save(session)
        return message

    def _question_at(self, session: SessionRow, message_id: str | None) -> str | None:
        if message_id is None:
            return None
        if message_id == session.latest_id:
            return session.latest_question_id
        message = self.get(session.id, message_id)
        return message.question_id if message else None

    def forget(self, session_id: str) -> None:
        self._loaded = {key: row for key, row in self._loaded.items() if key[0] != session_id}

    def take_writes(self) -> Bulk:
        rows, self._unsaved = self._unsaved, []
        return MESSAGES.save(rows)
