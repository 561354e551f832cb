"""`items`: an index of the log, with a row for each current item. The items themselves are in `changes`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import orjson

from feedback_core.model.items import Category, Item, Rating
from feedback_core.store.database import Bulk, Columns, WriteSql
from feedback_core.store.table import Table
from feedback_core.store.tables.counts import CountWriter
from feedback_core.store.tables.messages import MESSAGE_KEYS, MessageKey
from feedback_core.store.tables.sessions import SessionRow, SessionWriter


class Kind(NamedTuple):
    """Any filter on these three is a set of kinds, so one index serves them all."""

    category: Category | None
    rating: Rating
    has_note: bool


# These numbers are stored. A kind's is the sum of its parts.
_CATEGORY_NUMBERS: dict[Category | None, int] = {
    None: 0,
    "task-result": 4,
    "instruction-following": 8,
    "product-interaction": 12,
    "service-stability": 16,
    "resource-cost": 20,
    "security-privacy-permission": 24,
    "other": 28,
}
_RATING_NUMBERS: dict[Rating, int] = {"positive": 0, "negative": 2}
KINDS = {
    by_category + by_rating + has_note: Kind(category, rating, has_note)
    for category, by_category in _CATEGORY_NUMBERS.items()
    for rating, by_rating in _RATING_NUMBERS.items()
    for has_note in (False, True)
}


class ItemRow(NamedTuple):
    first_position: int  # Of the change that created the item.
    session_id: str
    message_id: str
    position: int  # Of the change that holds its value.
    updated_at: int
    kind: int
    model: str  # Empty when unknown.


ITEMS = Table("items", ItemRow, key=("first_position",), mutable=("position", "updated_at", "kind", "model"))
_POSITIONS = Columns(first_position=int)
_DELETE = "DELETE FROM items WHERE first_position IN (SELECT * FROM input_rows)"
_SELECT = f"""
    SELECT wanted_session, wanted_message, c.value,
           CASE WHEN c.value IS NULL THEN EXISTS (
               SELECT 1 FROM changes WHERE session_id = wanted_session AND message_id = wanted_message
           ) ELSE true END,
           {ITEMS.columns.of("i")}
    FROM input_rows
    LEFT JOIN items i ON i.session_id = wanted_session AND i.message_id = wanted_message
    LEFT JOIN changes c ON c.position = i.position"""


@dataclass(slots=True)
class ItemState:
    """A message's current item, if it has one."""

    item: Item | None = None
    row: ItemRow | None = None
    ever_rated: bool = False


class ItemWriter:
    def __init__(self, sql: WriteSql, sessions: SessionWriter) -> None:
        self._sql, self._sessions = sql, sessions
        self._counts = CountWriter()
        self._loaded: dict[MessageKey, ItemState] = {}
        self._unsaved: dict[int, ItemRow | None] = {}  # By first position; None to delete.

    async def load(self, keys: Iterable[MessageKey]) -> None:
        """Their sessions must have been loaded."""
        missing = {key: ItemState() for key in keys if key not in self._loaded}
        self._loaded |= missing
        possible = [key for key in missing if self._sessions.get(key[0])]
        for session_id, message_id, value, ever_rated, *row in await self._sql.fetch_bulk(
            MESSAGE_KEYS, possible, _SELECT
        ):
            state = missing[session_id, message_id]
            state.ever_rated = bool(ever_rated)
            if value is not None:
                state.item, state.row = orjson.loads(value), ItemRow(*row)

    def get(self, session_id: str, message_id: str) -> ItemState:
        return self._loaded[session_id, message_id]

    def set(
        self, session: SessionRow, message_id: str, item: Item | None, position: int, model: str | None
    ) -> None:
        """Makes the logged change at `position` the message's current state."""
        state = self.get(session.id, message_id)
        old, new = state.row, None
        if old:
            self._unsaved[old.first_position] = None
            self._count(old, -1)
        if item:
            kind = (
                _CATEGORY_NUMBERS[item.get("category")] + _RATING_NUMBERS[item["rating"]] + ("note" in item)
            )
            first = old.first_position if old else position
            new = ItemRow(first, session.id, message_id, position, item["updatedAt"], kind, model or "")
            self._unsaved[first] = new
            self._count(new, +1)
        state.item, state.row, state.ever_rated = item, new, True
        self._sessions.note_items_changed(session)

    async def uncount_session(self, session_id: str) -> None:
        """Call it before the session's rows are removed."""
        query = f"SELECT {ITEMS.columns.listed} FROM items WHERE session_id = ?"
        for values in await self._sql.fetch(query, session_id):
            self._count(ItemRow(*values), -1)

    def forget(self, session_id: str) -> None:
        self._loaded = {key: state for key, state in self._loaded.items() if key[0] != session_id}

    def _count(self, row: ItemRow, step: int) -> None:
        self._counts.add(step, row.updated_at, row.model, row.kind)

    async def take_writes(self) -> list[Bulk]:
        unsaved, self._unsaved = self._unsaved, {}
        await self._sql.fetch_bulk(_POSITIONS, [(key,) for key, row in unsaved.items() if not row], _DELETE)
        return [ITEMS.save(filter(None, unsaved.values())), self._counts.take_writes()]
