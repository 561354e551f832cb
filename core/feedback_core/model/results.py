"""What queries, statistics, exports and imports give back."""

from typing import Literal, NamedTuple, NotRequired, get_args

from typing_extensions import TypedDict

from feedback_core.model.items import Event, Item

GroupBy = Literal["model", "category", "day"]
ExportFormat = Literal["jsonl", "csv", "kto", "sft", "dpo"]
EXPORT_FORMATS: tuple[ExportFormat, ...] = get_args(ExportFormat)


class Row(TypedDict):
    """An item, with what a reviewer needs beside it."""

    sessionId: str
    title: NotRequired[str]
    model: NotRequired[str]
    actor: NotRequired[str]
    question: str
    answer: str
    item: Item


class RowPage(TypedDict):
    rows: list[Row]
    nextPage: str | None


class HistoryEntry(TypedDict):
    event: Event
    actor: NotRequired[str]


class HistoryPage(TypedDict):
    changes: list[HistoryEntry]
    nextPage: str | None


class Group(TypedDict):
    key: str | None
    positive: int
    negative: int


class Stats(TypedDict):
    positive: int
    negative: int
    groups: list[Group]


class ExportPage(TypedDict):
    text: str
    skipped: int
    nextPage: str | None


class ExportedLine(NamedTuple):
    """One row of a whole export."""

    text: bytes | None  # None if it was skipped.
    progress: float  # Roughly how much of the export is done, from 0 to 1.


class Imported(NamedTuple):
    """What became of one record: what it added, or why it added nothing."""

    line: int
    sessions: int = 0
    messages: int = 0
    ratings: int = 0
    fault: str | None = None
