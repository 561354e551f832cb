"""Derives answers that go on from a thread's last one, so that a long thread is not read at each append."""

from itertools import pairwise

import orjson

from feedback_core.model.answers import Findings
from feedback_core.store.answers.deriving import derive, outline_of_row, session_of, thread_of
from feedback_core.store.database import WriteSql
from feedback_core.store.tables.answers import SIGNAL, TOOL, answer_id_of
from feedback_core.store.tables.messages import MessageRow, MessageWriter
from feedback_core.store.tables.sessions import SessionWriter

# An answer's facets, if it follows all others and no message was added or revised between it and a later one.
_SELECT_LAST = """
    SELECT (SELECT t.facets FROM answer_texts t WHERE t.session_id = a.session_id AND t.answer_id = a.id)
    FROM answers a WHERE a.id = ? AND a.follows_all > 0
      AND NOT EXISTS (SELECT 1 FROM messages m WHERE m.session_id = ? AND m.seq > ? AND m.seq < ?)"""


async def extend(
    sql: WriteSql, sessions: SessionWriter, messages: MessageWriter, rows: list[MessageRow]
) -> bool:
    """Takes all of a batch's rows in one session, each new. Returns False if their thread must be read."""
    first, thread = rows[0], thread_of(rows[0])
    is_chain = all(row.parent_id == before.id for before, row in pairwise(rows))
    is_one_turn = all(row.role != "user" and thread_of(row) == thread for row in rows)
    if not (is_chain and is_one_turn and first.parent_id) or outline_of_row(first).is_only_calls:
        return False
    await messages.load([(first.session_id, first.parent_id)])
    last = messages.get(first.session_id, first.parent_id)
    if last is None or last.prompt_seq is None or thread_of(last) != thread:
        return False
    answer_id = answer_id_of(session_of(sessions, last.session_id).serial, last.first_seq)
    found = await sql.fetch(_SELECT_LAST, answer_id, last.session_id, last.prompt_seq, first.seq)
    if not found:
        return False
    [(text,)] = found
    facets = orjson.loads(text) if text else {TOOL: (), SIGNAL: ()}
    findings = Findings(tuple(facets[TOOL]), tuple(facets[SIGNAL]))
    await derive(sql, sessions, {thread: rows}, (), after=(last.id, findings))
    return True
