"""The working state of one write transaction.

Writes name the rows that they need. The ledger loads those of a whole batch at once, the writes
run against memory in order, and `flush` stores the outcome with one statement for each table. So
the compare of a compare-and-set always happens under the store's write lock, and the indexes
(items, counts) never disagree with the log.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import orjson

from feedback_core.model.errors import StorageError
from feedback_core.model.items import Item
from feedback_core.model.messages import Draft, digest_of, text_of
from feedback_core.model.values import DAY_MS, now_ms
from feedback_core.store import tables
from feedback_core.store.changes import Change, Cursor, Origin, new_nonce
from feedback_core.store.database import Bulk, Columns, Row, WriteSql, insertion
from feedback_core.store.kinds import kind_of

EXCERPT_CHARACTERS = 500
ALL_DAYS = -1

Wanted = Mapping[str, Iterable[str]]  # Message ids by session id.

_SESSION_IDS = Columns("wanted TEXT")
_MESSAGE_IDS = Columns("session_id TEXT, message_id TEXT")
_ITEM_KEYS = Columns("first_position INTEGER")
_DELETE_ITEMS = "DELETE FROM items WHERE first_position IN (SELECT * FROM given)"
_HEAD = Columns("position INTEGER, nonce TEXT, last_serial INTEGER")
_UPDATE_HEAD = f"UPDATE head SET ({_HEAD.listed}) = (SELECT * FROM given)"
_session_values = attrgetter(*tables.SESSIONS.names)


@dataclass(slots=True)
class SessionRow:
    """A row of `sessions`; the schema explains its fields."""

    id: str
    serial: int
    created_at: int
    parent_id: str | None
    home: str | None
    life: str
    active_at: int
    next_seq: int = 0
    latest_id: str | None = None
    latest_question_id: str | None = None
    title_digest: bytes | None = None
    items_stamp: str = ""
    place: bytes | None = None


class ItemRow(NamedTuple):
    first_position: int
    session_id: str
    message_id: str
    position: int
    updated_at: int
    kind: int
    model: str


@dataclass(slots=True)
class Slot:
    """What a session holds under one message id: a message, an item, both or neither."""

    digest: bytes | None = None
    rateable: bool = False
    model: str | None = None
    question_id: str | None = None
    ever_rated: bool = False
    item: Item | None = None
    item_row: ItemRow | None = None


class Ledger:
    def __init__(self, sql: WriteSql, start: Cursor, last_serial: int) -> None:
        self.sql = sql
        self.start = self.head = start
        self.now = now_ms()
        self.changes: list[Change] = []
        self._nonce = new_nonce()
        self._last_serial = last_serial
        self._stored_head = (*start, last_serial)
        self._sessions: dict[str, SessionRow | None] = {}
        self._slots: dict[tuple[str, str], Slot] = {}
        # What `flush` has yet to store.
        self._touched: dict[str, SessionRow] = {}
        self._titles: dict[str, bytes] = {}
        self._retitled: set[str] = set()
        self._message_rows: list[Row] = []
        self._change_rows: list[Row] = []
        self._item_rows: dict[int, ItemRow | None] = {}
        self._counts: Counter[tuple[int, str, int]] = Counter()

    @classmethod
    async def begin(cls, sql: WriteSql) -> "Ledger":
        [(position, nonce, last_serial, copying)] = await sql.fetch("SELECT * FROM head")
        if copying:
            raise StorageError("a copy into this store is unfinished")
        return cls(sql, Cursor(position, nonce), last_serial)

    async def load(self, wanted: Wanted) -> None:
        if session_ids := [(id,) for id in wanted if id not in self._sessions]:
            self._sessions |= {id: None for (id,) in session_ids}
            query = f"SELECT {tables.SESSIONS.listed} FROM given CROSS JOIN sessions WHERE id = wanted"
            for row in await self.sql.given(_SESSION_IDS, session_ids, query):
                self._sessions[row[0]] = SessionRow(*row)

        keys = {(id, message): None for id, messages in wanted.items() for message in messages}
        fresh = [key for key in keys if key not in self._slots]
        self._slots |= {key: Slot() for key in fresh}
        rows = await self.sql.given(
            _MESSAGE_IDS,
            [key for key in fresh if self._sessions[key[0]]],
            """SELECT m.digest, m.rateable, m.model, m.question_id, c.item,
                      CASE WHEN c.item IS NULL THEN EXISTS (
                          SELECT 1 FROM changes WHERE session_id = g.session_id AND message_id = g.message_id
                      ) ELSE true END,
                      i.first_position, g.session_id, g.message_id, i.position, i.updated_at, i.kind, i.model
               FROM given g
               LEFT JOIN messages m ON m.session_id = g.session_id AND m.id = g.message_id
               LEFT JOIN items i ON i.session_id = g.session_id AND i.message_id = g.message_id
               LEFT JOIN changes c ON c.position = i.position""",
        )
        for digest, rateable, model, question_id, item, ever_rated, *indexed in rows:
            item_row = ItemRow(*indexed)
            slot = Slot(digest, bool(rateable), model, question_id, bool(ever_rated))
            if item is not None:
                slot.item, slot.item_row = orjson.loads(item), item_row
            self._slots[item_row.session_id, item_row.message_id] = slot

    def session(self, session_id: str) -> SessionRow | None:
        return self._sessions[session_id]

    def slot(self, session_id: str, message_id: str) -> Slot:
        return self._slots[session_id, message_id]

    def touch(self, session: SessionRow) -> None:
        """Has the row stored as it is when the ledger is flushed."""
        session.active_at = self.now
        self._touched[session.id] = session

    def add_session(
        self, id: str, created_at: int, parent_id: str | None = None, home: str | None = None, life: str = ""
    ) -> SessionRow:
        self._last_serial += 1
        session = SessionRow(id, self._last_serial, created_at, parent_id, home, life, self.now)
        session.items_stamp = self._nonce
        self._sessions[id] = self._touched[id] = session
        return session

    def set_title(self, session: SessionRow, title: str) -> None:
        digest = digest_of(title)
        if digest != session.title_digest:
            if session.title_digest:
                self._retitled.add(session.id)
            session.title_digest = digest
            self._titles[session.id] = orjson.dumps(title)
            self.touch(session)

    def add_message(self, session: SessionRow, draft: Draft, parent_id: str | None, seq: int) -> None:
        text = text_of(draft.content)
        if draft.role == "user" and text:
            question_id: str | None = draft.id
        elif parent_id is None:
            question_id = None
        elif parent_id == session.latest_id:
            question_id = session.latest_question_id
        else:
            question_id = self.slot(session.id, parent_id).question_id
        shown = draft.rateable or question_id == draft.id
        excerpt = orjson.dumps(text[:EXCERPT_CHARACTERS]) if shown else None
        body = orjson.dumps(draft.placed(parent_id, self.now))
        appended, model = draft.origin == "append", draft.model or None
        flags = int(appended), int(draft.rateable)
        self._message_rows.append(
            (session.id, seq, draft.id, parent_id, *flags, model, draft.digest, question_id, excerpt, body)
        )
        slot = self.slot(session.id, draft.id)
        slot.digest, slot.rateable, slot.model, slot.question_id = (
            draft.digest,
            draft.rateable,
            model,
            question_id,
        )
        if appended:
            session.latest_id, session.latest_question_id = draft.id, question_id
        self.touch(session)

    def add_feedback(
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
        slot = self.slot(session.id, message_id)
        item_json = orjson.dumps(item) if item else None
        note = item["note"].casefold().encode() if item and "note" in item else None
        change = self._log(session.id, message_id, seq, time, item_json, actor)
        self._change_rows.append((*change, origin.value, session.life, 0, slot.model, note))
        slot.ever_rated = True
        self.index_item(session, message_id, item, change.position, slot.model)

    def add_reset(self, session_id: str) -> None:
        change = self._log(session_id, None, None, self.now, None, None)
        self._change_rows.append((*change, None, None, 0, None, None))

    def index_item(
        self, session: SessionRow, message_id: str, item: Item | None, position: int, model: str | None
    ) -> None:
        """Makes the logged change at `position` the message's current state."""
        slot = self.slot(session.id, message_id)
        old, new = slot.item_row, None
        if old:
            self._item_rows[old.first_position] = None
            self.count(old, -1)
        if item:
            first = old.first_position if old else position
            new = ItemRow(
                first, session.id, message_id, position, item["updatedAt"], kind_of(item), model or ""
            )
            self._item_rows[first] = new
            self.count(new, +1)
        slot.item, slot.item_row = item, new
        session.items_stamp = self._nonce
        self.touch(session)

    def count(self, item: ItemRow, step: int) -> None:
        self._counts[item.updated_at // DAY_MS, item.model, item.kind] += step
        self._counts[ALL_DAYS, item.model, item.kind] += step

    def forget(self, session_id: str) -> None:
        """Drops what was loaded of a session whose rows have been removed."""
        self._sessions[session_id] = None
        self._slots = {key: slot for key, slot in self._slots.items() if key[0] != session_id}

    def _log(
        self,
        session_id: str,
        message_id: str | None,
        seq: int | None,
        time: int,
        item: bytes | None,
        actor: str | None,
    ) -> Change:
        self.head = Cursor(self.head.position + 1, self._nonce)
        change = Change(*self.head, session_id, message_id, seq, time, item, actor)
        self.changes.append(change)
        return change

    async def flush(self) -> None:
        for session_id in self._retitled:
            await self.sql.discard("titles", session_id)
        gone = [(key,) for key, row in self._item_rows.items() if row is None]
        await self.sql.given(_ITEM_KEYS, gone, _DELETE_ITEMS)

        sessions = [_session_values(session) for session in self._touched.values()]
        items = [row for row in self._item_rows.values() if row]
        counts = [(*key, step) for key, step in self._counts.items() if step]
        head = (*self.head, self._last_serial)
        await self.sql.together(
            insertion("sessions", tables.SESSIONS, sessions, tables.UPDATE_SESSION),
            insertion("titles", tables.TITLES, list(self._titles.items())),
            insertion("messages", tables.MESSAGES, self._message_rows),
            insertion("changes", tables.CHANGES, self._change_rows),
            insertion("items", tables.ITEMS, items, tables.UPDATE_ITEM),
            insertion("counts", tables.COUNTS, counts, tables.ADD_TO_COUNT),
            Bulk(_HEAD, [] if head == self._stored_head else [head], _UPDATE_HEAD),
        )
        self._stored_head = head
        for pending in (self._touched, self._titles, self._retitled, self._item_rows, self._counts):
            pending.clear()
        self._message_rows, self._change_rows = [], []
