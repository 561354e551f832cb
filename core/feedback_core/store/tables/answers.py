"""The tables that queries on answers read. `store/answers/` derives them from messages and feedback.

`answers` has a row for each answer. `facets` has a row for each of its tools, signals, tags and metadata
values, as digests, since an index must not hold users' text. That text is in the answer's `metadata`, in
`messages`, and otherwise in `answer_texts`. Since all four are facets, they share one filter, one grouping
and one erasure.
"""

from collections.abc import Iterator
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

import orjson

from feedback_core.model.options import METADATA_PREFIX
from feedback_core.store.table import Table

TOOL, SIGNAL, TAG = "tool", "signal", "tag"  # The fields of facets, beside `metadata.<key>`.
FIXED_NAMES = {TOOL: 0, SIGNAL: 1, TAG: 2}  # Stored in `facets.name`. A metadata key has its digest there.
IDS_PER_SESSION = 2**32
PERSON_KEY_DIGITS = 16  # Hexadecimal, so that a key can be read as a 64-bit integer.


class AnswerRow(NamedTuple):
    id: int  # See `answer_id_of`.
    session_id: str
    message_id: str
    created_at: int
    model: str  # Empty when unknown.
    user_key: str | None  # The `person_key` of its session's user.
    positive: int  # How many of its items are.
    negative: int
    review_state: int
    signals: int  # How many it has.
    facets_digest: int  # Changes whenever its rows in the other two tables must. 0 if it has none.
    follows_all: bool  # Whether all other answers of its thread were in its prompt when it was derived.


class FacetRow(NamedTuple):
    answer_id: int
    name: int
    value: int
    created_at: int  # The answer's, so that a page can be read from this table's index.
    is_extra: bool  # False for just one of an answer's values of each field, so that it can be counted once.


class AnswerTextRow(NamedTuple):
    session_id: str
    answer_id: int
    facets: bytes  # JSON: the values of each field but metadata. An answer with none has no row.


ANSWERS = Table("answers", AnswerRow, key=("id",), constant=("session_id",), is_keyed_by_answer=True)
FACETS = Table("facets", FacetRow, key=("answer_id", "name", "value"), is_keyed_by_answer=True)
ANSWER_TEXTS = Table("answer_texts", AnswerTextRow, key=("session_id", "answer_id"), holds_text=True)


class Facet(NamedTuple):
    """Something that answers can be filtered and grouped by, and of which one answer may have several."""

    field: str
    value: str

    @property
    def digests(self) -> tuple[int, int]:
        """Its `name` and `value` in `facets`."""
        return name_of(self.field), short_digest(self.value.encode())


def answer_id_of(session_serial: int, first_seq: int) -> int:
    """A session's answers have one range of ids, so they lie together, after those of earlier sessions."""
    return session_serial * IDS_PER_SESSION + first_seq


def in_session(answer_id: str, serial: str) -> str:
    """SQL for whether an answer is in a session, given SQL for its id and for the session's serial."""
    # Without `+ 0` the sides would differ in affinity, and SQLite would not use `answers_by_session`.
    return f"{answer_id} / {IDS_PER_SESSION} = {serial} + 0"


def person_key(digest: bytes | None) -> str | None:
    """Stands for a user, a rater or an actor in statistics, given the digest of their id."""
    return digest.hex()[:PERSON_KEY_DIGITS] if digest else None


def short_digest(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)


@lru_cache(maxsize=256)
def name_of(field: str) -> int:
    return FIXED_NAMES[field] if field in FIXED_NAMES else short_digest(field.encode())


def facets_from(metadata: bytes | None, others: bytes | None) -> Iterator[Facet]:
    """An answer's facets, from `messages.metadata` and `answer_texts.facets`."""
    if metadata:
        for key, value in orjson.loads(metadata).items():
            for each in [value] if isinstance(value, str) else value:
                yield Facet(METADATA_PREFIX + key, each)
    if others:
        for field, values in orjson.loads(others).items():
            for each in values:
                yield Facet(field, each)
