"""What clients saw during a run, as plain values."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

# A track is the shared items, the reviews, or the items of the rater of that name.
SHARED, REVIEWS = "shared", "reviews"
EVERYTHING = "everything"  # What a feed of all tracks follows.


class Value(NamedTuple):
    """An item or a review. No two requests have the same note or comment, so that names its request."""

    version: str
    note: str


class Change(NamedTuple):
    session: str
    seq: int | None
    message: str
    value: Value | None  # None for a delete.
    track: str = SHARED


class Write(NamedTuple):
    """One try of a put or a delete. `start` and `end` are on a clock that all clients share."""

    start: int
    end: int
    session: str
    message: str
    if_version: str | None
    note: str | None  # None for a delete.
    outcome: Literal["ok", "conflict", "unknown"]
    value: Value | None = None  # The message's item, by the answer.
    track: str = SHARED


class Read(NamedTuple):
    """A list that was answered."""

    start: int
    end: int
    session: str
    items: dict[str, Value]
    track: str = SHARED


class Feed(NamedTuple):
    """All that one subscriber was told, from before the first change and over all its connections."""

    name: str
    session: str | None  # None for every session.
    changes: list[Change]
    track: str = SHARED

    def is_due(self, change):
        return self.session in (None, change.session) and self.track in (EVERYTHING, change.track)


@dataclass
class History:
    writes: list[Write] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    feeds: list[Feed] = field(default_factory=list)
    log: list[Change] = field(default_factory=list)  # What the store holds in the end.
