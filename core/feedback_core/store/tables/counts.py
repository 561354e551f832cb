"""`counts`: how many items there are of each sort, so that statistics need not read the items."""

from collections import Counter
from typing import NamedTuple

from feedback_core.model.values import DAY_MS
from feedback_core.store.database import Bulk, insertion
from feedback_core.store.table import Table

ALL_DAYS = -1


class CountRow(NamedTuple):
    day: int  # The UTC day of the items' `updated_at`, or ALL_DAYS.
    model: str
    category: str
    kind: int
    total: int


COUNTS = Table("counts", CountRow, key=("day", "model", "category", "kind"))
_ADD = insertion(
    "counts",
    COUNTS.columns,
    f"ON CONFLICT ({', '.join(COUNTS.key)}) DO UPDATE SET total = counts.total + excluded.total",
)


class CountWriter:
    def __init__(self) -> None:
        self._steps: Counter[tuple[int, str, str, int]] = Counter()

    def add(self, step: int, updated_at: int, model: str, category: str, kind: int) -> None:
        self._steps[updated_at // DAY_MS, model, category, kind] += step
        self._steps[ALL_DAYS, model, category, kind] += step

    def take_writes(self) -> Bulk:
        rows = [CountRow(*key, step) for key, step in self._steps.items() if step]
        self._steps.clear()
        return Bulk(COUNTS.columns, rows, _ADD)
