"""The working state of one write transaction.

Writes name the rows that they need. The batch loads those of all its writes at once, the writes run
against memory in order, and `flush` saves the outcome with one statement for each table. So the compare
of a compare-and-set always happens under the store's write lock, and the indexes of the log (`items`
and `counts`) never disagree with it.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import orjson

from feedback_core.model.changes import Origin
from feedback_core.model.errors import StorageError
from feedback_core.model.items import Item
from feedback_core.model.values import now_ms
from feedback_core.store.database import WriteSql
from feedback_core.store.tables import SESSION_TABLES
from feedback_core.store.tables.changes import ChangeRow, LogWriter
from feedback_core.store.tables.counts import COUNTS
from feedback_core.store.tables.head import HeadRow, new_nonce, read_head, save_head
from feedback_core.store.tables.items import ItemWriter
from feedback_core.store.tables.messages import MessageWriter
from feedback_core.store.tables.sessions import SESSIONS, SessionRow, SessionWriter


class Needs(NamedTuple):
    """The rows that a write reads: a session, some of its messages, and the items of some."""

    session_id: str
    messages: Sequence[str] = ()
    items: Sequence[str] = ()


class WriteBatch:
    def __init__(self, sql: WriteSql, head: HeadRow) -> None:
        nonce = new_nonce()
        self.sql = sql
        self.now = now_ms()
        self.log = LogWriter(sql, head.cursor, nonce)
        self.sessions = SessionWriter(sql, self.now, nonce, head.last_serial)
        self.messages = MessageWriter(sql, self.now, self.sessions)
        self.items = ItemWriter(sql, self.sessions)
        self._saved_head = head

    @classmethod
    async def begin(cls, sql: WriteSql) -> Self:
        head = await read_head(sql)
        if head.copying:
            raise StorageError("a copy into this store is unfinished")
        return cls(sql, head)

    async def load(self, *needs: Needs) -> None:
        await self.sessions.load(each.session_id for each in needs)
        await self.messages.load((each.session_id, id) for each in needs for id in each.messages)
        await self.items.load((each.session_id, id) for each in needs for id in each.items)

    def log_item(
        self,
        session: SessionRow,
        message_id: str,
        item: Item | None,
        origin: Origin,
        actor: str | None,
        seq: int | None,
        time: int,
    ) -> None:
        """Logs the change that leaves the message with `item`, or with none."""
        message = self.messages.get(session.id, message_id)
        row = ChangeRow(
            *self.log.next_cursor(),
            session_id=session.id,
            message_id=message_id,
            seq=seq,
            time=time,
            value=orjson.dumps(item) if item else None,
            actor=actor,
            origin=origin,
            incarnation=session.incarnation,
            model=message.model if message else None,
            folded_note=item["note"].casefold().encode() if item and "note" in item else None,
        )
        self.log.add(row)
        self.items.set(session, message_id, item, row.position, row.model)

    async def remove_session(self, session_id: str, *, reset: bool = True) -> None:
        """Removes a session with its messages and current items. Its logged changes stay."""
        await self.items.uncount_session(session_id)
        if reset:
            self.log.add_reset(session_id, self.now)
        await self.flush()
        await COUNTS.remove(self.sql, "total = 0")
        await SESSIONS.remove(self.sql, "id = ?", session_id)
        for table in SESSION_TABLES:
            await table.remove(self.sql, "session_id = ?", session_id)
        for writer in (self.sessions, self.messages, self.items):
            writer.forget(session_id)

    async def flush(self) -> None:
        writes = [
            *await self.sessions.take_writes(),
            self.messages.take_writes(),
            self.log.take_writes(),
            *await self.items.take_writes(),
        ]
        position, nonce = self.log.head
        head = self._saved_head._replace(
            position=position, nonce=nonce, last_serial=self.sessions.last_serial
        )
        await self.sql.write_all(*writes, *([] if head == self._saved_head else [save_head(head)]))
        self._saved_head = head
