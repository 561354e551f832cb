"""Counting answers, and those among them that have each thumb and each signal."""

from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import orjson

from feedback_core.filters import Filter, Fragment, all_of, exists, of_change, of_review
from feedback_core.model.options import METADATA_PREFIX, AnswerOrderBy
from feedback_core.model.paging import AFTER_ALL
from feedback_core.model.results import AnswerCounts, AnswerGroup, AnswerStats
from feedback_core.model.values import DAY_MS, iso_day
from feedback_core.operations import filters
from feedback_core.operations.facets import facets_of, values_of
from feedback_core.operations.filters import Source
from feedback_core.store.database import Sql, Values
from feedback_core.store.table import POSITIONS
from feedback_core.store.tables.answers import FIXED_NAMES, SIGNAL, name_of
from feedback_core.store.tables.feedback import (
    IS_NOT_DISMISSED,
    ITEM_STATES,
    REVIEW_STATES,
    SHARED,
    UNREVIEWED,
    rater_key,
)
from feedback_core.store.tables.sessions import USER_ID, session_text

_COUNTS = f"""count(*) AS answers,
              count(*) FILTER (WHERE a.positive > 0 AND {IS_NOT_DISMISSED}) AS positive,
              count(*) FILTER (WHERE a.negative > 0 AND {IS_NOT_DISMISSED}) AS negative"""
_THURSDAY = 3  # The weekday of 1 January 1970, counted from Monday.

Examples = dict[Any, int]  # For each value that SQL grouped by, the id of an answer that has it.


class _Grouping(NamedTuple):
    value: str  # The SQL to group by. NULL stands for the answers that have no value.
    keys: Callable[[Sql, Examples], Awaitable[dict[Any, str]]]  # Gives the text of each value.
    join: str = ""
    days: int = 0  # The length of a period of time. The value is then its first day.


async def _dates(_sql: Sql, examples: Examples) -> dict[Any, str]:
    return {day: iso_day(day) for day in examples}


async def _as_they_are(_sql: Sql, examples: Examples) -> dict[Any, str]:
    return {value: value for value in examples}


async def _user_ids(sql: Sql, examples: Examples) -> dict[Any, str]:
    query = f"""SELECT a.id, {session_text(USER_ID, "a.session_id")} FROM input_rows CROSS JOIN answers a
                WHERE a.id = wanted"""
    users = dict(await sql.fetch_bulk(POSITIONS, [(id,) for id in examples.values()], query))
    return {key: orjson.loads(users[id]) for key, id in examples.items()}


async def _metadata_keys(sql: Sql, examples: Examples) -> dict[Any, str]:
    fields = {facet.field async for facet in facets_of(sql, examples.values())}
    return {name_of(field): field.removeprefix(METADATA_PREFIX) for field in fields}


async def _statuses(_sql: Sql, _examples: Examples) -> dict[Any, str]:
    return {state: status for status, state in REVIEW_STATES.items()}


async def _raters(sql: Sql, examples: Examples) -> dict[Any, str]:
    query = f"""SELECT {of_change("c.value")} FROM input_rows CROSS JOIN answers a CROSS JOIN feedback f
                WHERE a.id = wanted AND {_is_item_of_answer("f")}"""
    items = await sql.fetch_bulk(POSITIONS, [(id,) for id in set(examples.values())], query)
    raters = (orjson.loads(item).get("rater") for (item,) in items)
    return {rater_key(rater): rater for rater in raters if rater is not None}


def _is_item_of_answer(row: str) -> str:
    return f"""a.positive + a.negative > 0 AND {row}.session_id = a.session_id
               AND {row}.message_id = a.message_id AND {row}.state + 0 IN {tuple(ITEM_STATES.values())}"""


_EARLIER_OF_CATEGORY = f"""feedback h WHERE {_is_item_of_answer("h")} AND h.category || '' = g.category
                           AND h.first_position + 0 < g.first_position"""
_ASSIGNEE = of_review("rc.assignee", "a.session_id", "a.message_id")

_GROUPINGS = {
    "day": _Grouping(f"a.created_at / {DAY_MS}", _dates, days=1),
    "week": _Grouping(f"(a.created_at / {DAY_MS} + {_THURSDAY}) / 7 * 7 - {_THURSDAY}", _dates, days=7),
    "model": _Grouping("nullif(a.model, '')", _as_they_are),
    "user": _Grouping("a.user_key", _user_ids),
    "session": _Grouping("a.session_id", _as_they_are),
    "category": _Grouping(
        "g.category",
        _as_they_are,
        f"""LEFT JOIN feedback g ON {_is_item_of_answer("g")} AND g.category || '' <> ''
            AND NOT {exists(_EARLIER_OF_CATEGORY)}""",
    ),
    "rater": _Grouping(
        "g.slot_key",
        _raters,
        f"LEFT JOIN feedback g ON {_is_item_of_answer('g')} AND g.slot_key <> '{SHARED}'",
    ),
    "status": _Grouping(
        f"coalesce(nullif(a.review_state, {UNREVIEWED}), {REVIEW_STATES['open']})", _statuses
    ),
    "assignee": _Grouping(f"CASE WHEN a.review_state <> {UNREVIEWED} THEN {_ASSIGNEE} END", _as_they_are),
    "metadata": _Grouping(
        "g.name",
        _metadata_keys,
        f"""LEFT JOIN facets g ON g.answer_id = a.id AND g.is_extra = 0
            AND g.name NOT IN {tuple(FIXED_NAMES.values())}""",
    ),
}


def _by_facet(field: str) -> _Grouping:
    join = f"LEFT JOIN facets g ON g.answer_id = a.id AND g.name = {name_of(field)}"
    return _Grouping("g.value", lambda sql, examples: values_of(sql, field, examples), join)


async def count_answers(
    sql: Sql, filter: Filter, group_by: str | None, order_by: AnswerOrderBy, limit: int
) -> AnswerStats:
    counting = _Counting(sql, filter, await filters.answer_source(sql, filter))
    if group_by is None:
        return {**await counting.totals(), "groups": []}
    grouping = _GROUPINGS.get(group_by) or _by_facet(group_by)
    if grouping.days:
        groups = await counting.groups(grouping, await counting.periods(grouping))
        return {**_sum_of(groups), "groups": groups}
    rows = await counting.grouped(grouping, f"{order_by} DESC, answers DESC, 2 LIMIT {limit}")
    groups = await counting.groups(grouping, rows)
    groups.sort(key=lambda group: (-group[order_by], -group["answers"], group["key"] is None, group["key"]))
    return {**await counting.totals(), "groups": groups}


class _Counting(NamedTuple):
    sql: Sql
    filter: Filter
    source: Source

    async def totals(self) -> AnswerCounts:
        rows, params = self.source.rows()
        [counts] = await self.sql.fetch(f"SELECT {_COUNTS} {rows}", *params)
        return _counts_from(counts, (await self._signals("0")).get(0, {}))

    async def grouped(self, grouping: _Grouping, order: str) -> list[Values]:
        """Returns each group's value, one of its answers, and _COUNTS."""
        return await self.sql.fetch(
            f"""SELECT {grouping.value}, min(a.id), {_COUNTS} FROM {self.source.tables} {grouping.join}
                WHERE {self.source.where.text} GROUP BY 1 ORDER BY {order}""",
            *self.source.where.params,
        )

    async def periods(self, grouping: _Grouping) -> list[Values]:
        """Like `grouped`. Where it can, it counts each range of the index apart, which needs no sorting."""
        if self.source.tables != filters.ALL_ANSWERS:
            return await self.grouped(grouping, "1")
        rows, params = filters.answers_by_time(self.filter.without("since", "until")).rows()
        rows += " AND a.created_at >= ? AND a.created_at < ?"
        start, until = self.filter.since or 0, AFTER_ALL if self.filter.until is None else self.filter.until
        find_period = f"SELECT {grouping.value} {rows} ORDER BY a.created_at LIMIT 1"
        found = []
        while period := await self.sql.fetch(find_period, *params, start, until):
            [(day,)] = period
            start, end = max(start, day * DAY_MS), min(until, (day + grouping.days) * DAY_MS)
            [counts] = await self.sql.fetch(f"SELECT {_COUNTS} {rows}", *params, start, end)
            found.append((day, None, *counts))
            start = end
        return found

    async def groups(self, grouping: _Grouping, rows: list[Values]) -> list[AnswerGroup]:
        signals = await self._signals(grouping.value, grouping.join)
        keys = await grouping.keys(self.sql, {value: id for value, id, *_ in rows if value is not None})
        return [
            {"key": keys.get(value), **_counts_from(counts, signals.get(value, {}))}
            for value, _, *counts in rows
        ]

    async def _signals(self, value: str, join: str = "") -> dict[Any, dict[str, int]]:
        """For each value, how many answers have each signal."""
        if self.source.tables == filters.ALL_ANSWERS:  # Few answers have a signal, so start from those.
            (tables, where, _), signal = filters.facet_source(self.filter, SIGNAL), "x.value"
        else:
            has_signal = f"a.signals > 0 AND z.answer_id = a.id AND z.name = {name_of(SIGNAL)}"
            tables, signal = f"{self.source.tables} CROSS JOIN facets z", "z.value"
            where = all_of([Fragment(has_signal), self.source.where])
        rows = await self.sql.fetch(
            f"""SELECT {value}, {signal}, min(a.id), count(*) FROM {tables} {join}
                WHERE {IS_NOT_DISMISSED} AND {where.text} GROUP BY 1, 2""",
            *where.params,
        )
        names = await values_of(self.sql, SIGNAL, {digest: id for _, digest, id, _ in rows})
        counts: dict[Any, dict[str, int]] = {}
        for group, digest, _, count in sorted(rows, key=lambda row: names[row[1]]):
            counts.setdefault(group, {})[names[digest]] = count
        return counts


def _sum_of(groups: list[AnswerGroup]) -> AnswerCounts:
    counts = [sum(group[name] for group in groups) for name in ("answers", "positive", "negative")]
    signals = sum((Counter(group["signals"]) for group in groups), Counter[str]())
    return _counts_from(counts, dict(sorted(signals.items())))


def _counts_from(values: Values, signals: dict[str, int]) -> AnswerCounts:
    answers, positive, negative = values
    return {"answers": answers, "positive": positive, "negative": negative, "signals": signals}
