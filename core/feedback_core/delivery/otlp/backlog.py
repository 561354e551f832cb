"""What feedback has released and the collector has yet to accept.

A put or delete that a caller made is a trigger. It releases its session's log up to itself: the
messages, and the feedback events however they got there. Feedback kept beside a dsh log has no place
in that log, so it neither releases nor is released.

There is no queue. Each batch is read afresh, so a backlog costs no memory and erasure reaches it.
"""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple, cast

import orjson

from feedback_core.model.changes import Change, Origin
from feedback_core.model.paging import BEFORE_ALL, PAGE_BYTES
from feedback_core.model.values import Json
from feedback_core.store.database import Sql
from feedback_core.store.table import IDS
from feedback_core.store.tables.changes import CHANGE_COLUMNS, still_counts

Redactor = Callable[[Json], Json | None]

_CHANGES_PER_SCAN = 10_000  # An import may have logged millions with no trigger among them.


class Mark(NamedTuple):
    """A session's last message and last change that have been sent."""

    session_id: str
    serial: int  # Tells the session from one made under its id after it was erased.
    seq: int
    position: int


class Entry(NamedTuple):
    """One event of a session's log, and the session's mark once it has been sent."""

    mark: Mark
    event: Json
    size: int
    model: str | None = None


class Batch(NamedTuple):
    entries: list[Entry]
    position: int  # With these delivered, no change up to here has anything left to release.

    @property
    def marks(self) -> list[Mark]:
        return list({entry.mark.session_id: entry.mark for entry in self.entries}.values())


class _Trigger(NamedTuple):
    position: int
    seq: int
    mark: Mark


async def read_batch(sql: Sql, limit: int) -> Batch:
    """The next entries: at most `limit`, and no more once they pass the size of a page."""
    [(after, head)] = await sql.fetch("SELECT t.position, h.position FROM telemetry t CROSS JOIN head h")
    through = min(head, after + _CHANGES_PER_SCAN)
    triggers = await _read_triggers(after, through, limit, sql)
    if len(triggers) == limit:
        through = triggers[-1].position
    by_session: dict[str, list[_Trigger]] = {}
    for trigger in triggers:
        by_session.setdefault(trigger.mark.session_id, []).append(trigger)

    entries: list[Entry] = []
    size = 0
    for own in by_session.values():
        unfinished = Batch(entries, own[0].position - 1)
        for entry in await _read_released(own[-1], limit - len(entries), sql):
            if len(entries) == limit or size > PAGE_BYTES:
                return unfinished
            entries.append(entry)
            size += entry.size
        if not entries or entries[-1].mark.position != own[-1].position:
            return unfinished
    return Batch(entries, through)


async def still_stored(sql: Sql, batch: Batch) -> bool:
    """Whether none of the batch's sessions has been erased since it was read."""
    serials = {mark.session_id: mark.serial for mark in batch.marks}
    query = "SELECT id, serial FROM input_rows CROSS JOIN sessions WHERE id = wanted"
    return serials == dict(await sql.fetch_bulk(IDS, [(id,) for id in serials], query))


async def _read_triggers(after: int, through: int, limit: int, sql: Sql) -> list[_Trigger]:
    # The `|| ''` keeps the scan of changes on the primary key.
    rows = await sql.fetch(
        f"""SELECT c.position, c.seq,
                   s.id, s.serial, coalesce(t.seq, {BEFORE_ALL}), coalesce(t.position, 0)
            FROM changes c CROSS JOIN sessions s LEFT JOIN telemetry_sessions t ON t.session_id = s.id
            WHERE c.position > ? AND c.position <= ? AND c.origin = ?
              AND s.id = c.session_id || '' AND {still_counts("c", "s")}
              AND c.position > coalesce(t.position, 0)
              AND NOT EXISTS (
                  SELECT 1 FROM telemetry_gaps WHERE c.position BETWEEN first_position AND last_position
              )
            ORDER BY c.position LIMIT ?""",
        after,
        through,
        Origin.CALL.value,
        limit,
    )
    return [_Trigger(position, seq, Mark(*mark)) for position, seq, *mark in rows]


async def _read_released(trigger: _Trigger, limit: int, sql: Sql) -> Iterator[Entry]:
    """The first of the entries between the session's mark and the trigger, in the log's order."""
    session_id = trigger.mark.session_id
    messages, more_messages = await sql.fetch_page(
        "SELECT seq, body FROM messages WHERE session_id = ? AND seq > ? AND seq < ? ORDER BY seq",
        (session_id, trigger.mark.seq, trigger.seq),
        limit,
    )
    changes, _ = await sql.fetch_page(
        f"""SELECT model, {CHANGE_COLUMNS} FROM sessions s CROSS JOIN changes c
            WHERE s.id = ? AND session_id = ? AND position > ? AND position <= ?
              AND {still_counts("c", "s")} AND seq IS NOT NULL ORDER BY position""",
        (session_id, session_id, trigger.mark.position, trigger.position),
        limit,
    )

    def merged() -> Iterator[Entry]:
        mark, waiting = trigger.mark, deque(messages)
        for model, *columns in changes:
            change = Change(*columns)
            while waiting and waiting[0][0] < change.seq:
                seq, body = waiting.popleft()
                mark = mark._replace(seq=seq)
                yield Entry(mark, _message_event(session_id, seq, body), len(body))
            if more_messages and not waiting:
                return  # A message that was not read may come before this change.
            mark = mark._replace(position=change.position)
            yield Entry(mark, cast(Json, change.event), len(change.value or b""), model)

    return merged()


def _message_event(session_id: str, seq: int, body: bytes) -> Json:
    message = orjson.loads(body)
    data = {"sessionId": session_id, "message": message}
    return {"type": "session/message", "seq": seq, "time": message["createdAt"], "data": data}
