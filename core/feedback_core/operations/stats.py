"""Counting thumbs. Whole days come from the table of counts, so the cost does not grow with the items."""

from collections import Counter, defaultdict
from datetime import date, timedelta

from feedback_core.model.filters import Filter
from feedback_core.model.items import Rating
from feedback_core.model.paging import AFTER_ALL
from feedback_core.model.results import GroupBy, Stats
from feedback_core.model.values import DAY_MS, MAX_TIME
from feedback_core.operations.filters import conditions, kinds_of
from feedback_core.store.database import Sql, Values
from feedback_core.store.tables.counts import ALL_DAYS
from feedback_core.store.tables.items import KINDS


async def count_items(sql: Sql, filter: Filter, group_by: GroupBy | None) -> Stats:
    totals: Counter[Rating] = Counter()
    groups: defaultdict[str | None, Counter[Rating]] = defaultdict(Counter)
    for value, number, count in await _tallies(filter, group_by, sql):
        category, rating, _ = KINDS[number]
        totals[rating] += int(count)
        if group_by and count:
            key = category if group_by == "category" else _iso_day(value) if group_by == "day" else value
            groups[key or None][rating] += int(count)
    return {
        "positive": totals["positive"],
        "negative": totals["negative"],
        "groups": [
            {"key": key, "positive": groups[key]["positive"], "negative": groups[key]["negative"]}
            for key in sorted(groups, key=lambda key: (key is None, key))
        ],
    }


async def _tallies(filter: Filter, group_by: GroupBy | None, sql: Sql) -> list[Values]:
    """Rows of the model or day, the kind, and how many."""
    if (filter.session_id, filter.message_id, filter.text) != (None, None, None):
        return await _from_items(filter, group_by, sql)
    if filter.since is None and filter.until is None and group_by != "day":
        return await _from_counts(filter, group_by, ALL_DAYS, ALL_DAYS + 1, sql)

    since, until = max(filter.since or 0, 0), AFTER_ALL if filter.until is None else filter.until
    first_day, end_day = -(-since // DAY_MS), until // DAY_MS
    if first_day >= end_day:
        return await _from_items(filter, group_by, sql)
    rows = await _from_counts(filter, group_by, first_day, end_day, sql)
    for start, end in ((since, first_day * DAY_MS), (end_day * DAY_MS, until)):
        rows += await _from_items(filter.model_copy(update={"since": start, "until": end}), group_by, sql)
    return rows


async def _from_items(filter: Filter, group_by: GroupBy | None, sql: Sql) -> list[Values]:
    where, params = conditions(filter, kinds_of(filter))
    value = {"model": "model", "day": f"updated_at / {DAY_MS}"}.get(group_by or "", "0")
    return await sql.fetch(
        f"SELECT {value}, kind, count(*) FROM items i WHERE {where} GROUP BY 1, 2", *params
    )


async def _from_counts(
    filter: Filter, group_by: GroupBy | None, first: int, end: int, sql: Sql
) -> list[Values]:
    where, params = conditions(Filter(model=filter.model), kinds_of(filter), indexed=False)
    value = group_by if group_by in ("model", "day") else "0"
    return await sql.fetch(
        f"""SELECT {value}, kind, sum(total) FROM counts i
            WHERE day >= ? AND day < ? AND {where} GROUP BY 1, 2""",
        first,
        end,
        *params,
    )


def _iso_day(day: int) -> str:
    return (date(1970, 1, 1) + timedelta(days=min(day, MAX_TIME // DAY_MS))).isoformat()
