"""The tables that index the log. `feedback` has a row for each slot that is filled.

`counts` spares statistics from reading those rows. The values themselves are in `changes`.
"""

from collections import Counter
from typing import NamedTuple

from feedback_core.model.items import Rating, Slot, SlotKind, Status
from feedback_core.model.messages import digest_of
from feedback_core.model.values import DAY_MS
from feedback_core.store.database import Bulk, WriteSql, insertion
from feedback_core.store.table import POSITIONS, Table

# A row's `state` encodes what most filters ask, so that one index serves them. The numbers are stored.
ITEM_STATES: dict[tuple[Rating, bool], int] = {  # By rating, and whether there is a note.
    ("positive", False): 0,
    ("positive", True): 1,
    ("negative", False): 2,
    ("negative", True): 3,
}
REVIEW_STATES: dict[Status, int] = {"open": 4, "resolved": 5, "dismissed": 6}
SIGNALS_STATE = 7
# A condition on `answers a`. A dismissed answer's thumbs and signals are in no statistic.
IS_NOT_DISMISSED = f"a.review_state <> {REVIEW_STATES['dismissed']}"
UNREVIEWED = 0  # The `review_state` of an item whose answer has no review.
RATING_OF_STATE = {state: rating for (rating, _), state in ITEM_STATES.items()}
NEGATIVE_STATES = tuple(state for state, rating in RATING_OF_STATE.items() if rating == "negative")
SHARED, REVIEW = "", SlotKind.REVIEW.value  # The `slot_key` of the shared item, and of the review.
SIGNALS = SlotKind.SIGNALS.value
ALL_DAYS = -1


class FeedbackRow(NamedTuple):
    first_position: int  # The position of the change that created the item or review.
    session_id: str
    message_id: str
    slot_key: str  # Tells a message's slots apart. See `slot_key_of`.
    position: int  # The position of the change that holds its current value.
    updated_at: int
    state: int
    category: str  # Empty when there is none.
    model: str  # Empty when unknown.
    answer_id: int | None  # None if a dsh log rates a message that it does not hold.
    review_state: int = UNREVIEWED  # The `state` of the answer's review. Only `update_review_states` sets it.
    author_key: str | None = None  # Of an item: the `person_key` of its rater, or else of its actor.
    is_by_person: bool = False  # Whether it is a shared item whose actor is a `Person`.


class CountRow(NamedTuple):
    day: int  # The UTC day of the items' `updated_at`, or ALL_DAYS.
    model: str
    category: str
    state: int
    total: int


FEEDBACK = Table(
    "feedback",
    FeedbackRow,
    key=("first_position",),
    constant=("session_id", "message_id", "slot_key", "review_state"),
)
COUNTS = Table("counts", CountRow, key=("day", "model", "category", "state"))

_DELETE_ROWS = "DELETE FROM feedback WHERE first_position IN (SELECT * FROM input_rows)"
_ADD_COUNTS = insertion(
    "counts",
    COUNTS.columns,
    f"ON CONFLICT ({', '.join(COUNTS.key)}) DO UPDATE SET total = counts.total + excluded.total",
)


def slot_key_of(slot: Slot) -> str:
    return rater_key(slot.rater) if slot.kind is SlotKind.ITEM else slot.kind.value


def rater_key(rater: str | None) -> str:
    """The `slot_key` of a rater's item. It is a digest, since an index must not hold names."""
    return SHARED if rater is None else digest_of(rater).hex()


class RowWriter:
    """Collects a transaction's changes to the two tables, and keeps them in step."""

    def __init__(self, sql: WriteSql) -> None:
        self._sql = sql
        self._rows: dict[int, FeedbackRow | None] = {}  # By first position; None to delete.
        self._count_deltas: Counter[tuple[int, str, str, int]] = Counter()

    def add(self, row: FeedbackRow) -> None:
        self._rows[row.first_position] = row
        self.count(row, +1)

    def remove(self, row: FeedbackRow) -> None:
        self._rows[row.first_position] = None
        self.count(row, -1)

    def count(self, row: FeedbackRow, delta: int) -> None:
        if row.state in RATING_OF_STATE:
            for day in (row.updated_at // DAY_MS, ALL_DAYS):
                self._count_deltas[day, row.model, row.category, row.state] += delta

    async def take_writes(self) -> list[Bulk]:
        """Runs the deletes, which have to come first, and returns the other statements."""
        deleted = [(first_position,) for first_position, row in self._rows.items() if not row]
        await self._sql.fetch_bulk(POSITIONS, deleted, _DELETE_ROWS)
        counts = [CountRow(*key, delta) for key, delta in self._count_deltas.items() if delta]
        writes = [
            FEEDBACK.save(filter(None, self._rows.values())),
            Bulk(COUNTS.columns, counts, _ADD_COUNTS),
        ]
        self._rows, self._count_deltas = {}, Counter()
        return writes
