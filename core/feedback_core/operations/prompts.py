"""Rated answers with the conversations that led to them."""

from collections.abc import Iterable

import orjson

from feedback_core.formats.exports.lines import chat_turns, is_spoken
from feedback_core.model.values import Json
from feedback_core.store.database import Sql
from feedback_core.store.tables.messages import MESSAGE_KEYS, MessageKey


class Transcripts:
    """Some messages and all their ancestors, as chat turns."""

    def __init__(self, messages: dict[MessageKey, tuple[str | None, list[Json]]]) -> None:
        self._messages = messages

    @classmethod
    async def load(cls, keys: Iterable[MessageKey], sql: Sql) -> "Transcripts":
        rows = await sql.fetch_bulk(
            MESSAGE_KEYS,
            list(keys),
            """SELECT * FROM (
                   WITH RECURSIVE chain (session_id, id, parent_id) AS (
                       SELECT m.session_id, m.id, m.parent_id FROM input_rows CROSS JOIN messages m
                       WHERE m.session_id = wanted_session AND m.id = wanted_message
                       UNION
                       SELECT m.session_id, m.id, m.parent_id FROM chain CROSS JOIN messages m
                       WHERE m.session_id = chain.session_id AND m.id = chain.parent_id
                   )
                   SELECT m.session_id, m.id, m.parent_id, m.body FROM chain CROSS JOIN messages m
                   WHERE m.session_id = chain.session_id AND m.id = chain.id
               ) AS found""",
        )
        return cls(
            {(session, id): (parent, chat_turns(orjson.loads(body))) for session, id, parent, body in rows}
        )

    def prompt(self, key: MessageKey) -> list[Json]:
        """The chain of the message's parents, oldest first."""
        chain: list[list[Json]] = []
        parent_id = self._messages[key][0] if key in self._messages else None
        while parent_id is not None:
            parent_id, turns = self._messages[key[0], parent_id]
            chain.append(turns)
        return [turn for turns in reversed(chain) for turn in turns]

    def completion(self, key: MessageKey) -> list[Json]:
        return self._messages[key][1][:1] if key in self._messages else []

    def is_trainable(self, key: MessageKey) -> bool:
        """Whether the answer has a prompt, and has text or a tool call."""
        return (
            key in self._messages
            and self._messages[key][0] is not None
            and is_spoken(self.completion(key)[0])
        )
