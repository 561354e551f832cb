"""Reading all the answers and items of one side of a comparison."""

from typing import NamedTuple

import numpy as np

from feedback_core.analysis.arrays import Ints, Mask, distinct
from feedback_core.analysis.comparing import Observations
from feedback_core.filters import About, Filter
from feedback_core.model.values import DAY_MS
from feedback_core.operations import filters
from feedback_core.operations.columns import digests, integers, joined, joined_digests
from feedback_core.operations.facets import values_of
from feedback_core.operations.people import AUTHOR_OF_ITEM, USER_OF_ANSWER
from feedback_core.store.database import Sql
from feedback_core.store.tables.answers import IDS_PER_SESSION, SIGNAL, name_of
from feedback_core.store.tables.feedback import IS_NOT_DISMISSED, NEGATIVE_STATES, REVIEW_STATES

_DISMISSED = REVIEW_STATES["dismissed"]


class Rows(NamedTuple):
    """Answers or items."""

    answer_ids: Ints
    observations: Observations
    is_negative: Mask


class StoredRows(NamedTuple):
    """Not yet parsed, since on PostgreSQL reads run on the event loop."""

    answer_ids: str | None
    people: str | None
    days_and_outcomes: str | None  # Twice the day, plus 1 if it is negative.

    def parse(self) -> Rows:
        ids, people = integers(self.answer_ids), digests(self.people)
        days, is_negative = np.divmod(integers(self.days_and_outcomes), 2)
        return Rows(
            ids, Observations(np.where(people, people, ids // IDS_PER_SESSION), days), is_negative == 1
        )


class StoredSide(NamedTuple):
    answers: StoredRows
    signals: dict[str, Ints]  # The ids of the answers that have each.
    items: StoredRows
    raters: int
    reviewed: Ints  # The ids of the answers whose review meets the filter.


async def read_side(sql: Sql, filter: Filter) -> StoredSide:
    tables, where, _ = filters.reviews(filter).source()
    query = f"SELECT {joined('f.answer_id')} FROM {tables} WHERE {where.text}"
    [(reviewed,)] = await sql.fetch(query, *where.params)
    return StoredSide(*await _read_answers(sql, filter), *await _read_items(sql, filter), integers(reviewed))


async def _read_answers(sql: Sql, filter: Filter) -> tuple[StoredRows, dict[str, Ints]]:
    """Unrated answers count too, so the filter's conditions on feedback do not apply."""
    tables, where, _ = await filters.answer_source(sql, filter.only(About.ANSWER))
    signals = f"""SELECT {joined("z.answer_id || ',' || z.value")} FROM facets z
                  WHERE z.answer_id = a.id AND z.name = {name_of(SIGNAL)}"""
    [(*columns, pairs)] = await sql.fetch(
        f"""SELECT {joined("a.id")}, {joined_digests(USER_OF_ANSWER)},
                   {joined(_day_and_outcome("a.created_at", f"a.negative > 0 AND {IS_NOT_DISMISSED}"))},
                   {joined(f"CASE WHEN a.signals > 0 AND {IS_NOT_DISMISSED} THEN ({signals}) END")}
            FROM {tables} WHERE {where.text}""",
        *where.params,
    )
    ids, values = integers(pairs).reshape(-1, 2).T
    by_digest = {digest: ids[values == digest] for digest in distinct(values).tolist()}
    names = await values_of(sql, SIGNAL, {digest: int(ids[0]) for digest, ids in by_digest.items()})
    return StoredRows(*columns), {names[digest]: ids for digest, ids in by_digest.items()}


async def _read_items(sql: Sql, filter: Filter) -> tuple[StoredRows, int]:
    """An item belongs to the day of its answer, since that is when its side ran."""
    tables, where, _ = await filters.item_source(sql, filter, with_answers=True)
    # A dsh log may rate a message that it does not hold.
    time = "coalesce(a.created_at, f.updated_at)"
    in_session = f"SELECT u.serial * {IDS_PER_SESSION} FROM sessions u WHERE u.id = f.session_id"
    [(*columns, raters)] = await sql.fetch(
        f"""SELECT {joined(f"coalesce(f.answer_id, ({in_session}))")}, {joined_digests(AUTHOR_OF_ITEM)},
                   {joined(_day_and_outcome(time, f"f.state IN {NEGATIVE_STATES}"))},
                   count(DISTINCT f.author_key)
            FROM {tables} WHERE {where.text} AND f.review_state + 0 <> {_DISMISSED}""",
        *where.params,
    )
    return StoredRows(*columns), raters


def _day_and_outcome(time: str, is_negative: str) -> str:
    return f"{time} / {DAY_MS} * 2 + CASE WHEN {is_negative} THEN 1 ELSE 0 END"
