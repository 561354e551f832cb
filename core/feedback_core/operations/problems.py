"""`answer.problems`: searches a sample, and then counts what it found among all the answers.

One read draws the sample (`samples.py`). A thread searches it (`analysis/problems.py`), on arrays, since
loops in Python would hold the GIL that puts need. A second read counts each finding with its filter's SQL.
"""

import asyncio
from typing import NamedTuple

from feedback_core.analysis.problems import find_problems
from feedback_core.filters import Filter, exists
from feedback_core.model.errors import InvalidParam
from feedback_core.model.options import METADATA_PREFIX
from feedback_core.model.problems import Baseline, Finding, default_since, describe, plausible_until
from feedback_core.model.results import Problem
from feedback_core.model.signals import NEGATIVE
from feedback_core.model.values import DAY_MS, now_ms
from feedback_core.operations import filters
from feedback_core.operations.answer_queries import read_answers
from feedback_core.operations.people import AUTHOR_OF_ITEM, NEGATIVE_ITEM_OF_ANSWER, USER_OF_ANSWER
from feedback_core.operations.samples import StoredSample, draw_sample, has_measure
from feedback_core.store.database import Reader, Sql
from feedback_core.store.tables.answers import TOOL, name_of

MAX_PROBLEMS = 10
_CALLED_A_TOOL = exists(f"facets y WHERE y.answer_id = a.id AND y.name = {name_of(TOOL)}")


class _Counts(NamedTuple):
    answers: int
    affected: int

    def share(self) -> float:
        return self.affected / self.answers if self.answers > 0 else 0


async def list_problems(read: Reader, filter: Filter) -> list[Problem]:
    for field in ("question", "answer"):
        if getattr(filter, field) is not None:
            raise InvalidParam(
                field, "problems are described by phrases of their own; use `search` to narrow them"
            )
    filter, sample = await read(_read_sample, filter)
    findings = await _search(sample, filter)
    problems = await read(_count_findings, filter, findings) if findings else []
    return sorted(problems, key=_harm, reverse=True)[:MAX_PROBLEMS]


def _harm(problem: Problem) -> float:
    """How many more of its answers went wrong than would have at the baseline."""
    return problem["affected"] - problem["baseline"] * problem["answers"]


async def _search(sample: StoredSample, filter: Filter) -> list[Finding]:
    fixed_fields = [facet.field for facet in filter.facets()] + ([] if filter.model is None else ["model"])
    search = asyncio.ensure_future(asyncio.to_thread(lambda: find_problems(sample.decode(), fixed_fields)))
    try:
        return await asyncio.shield(search)
    finally:  # A thread cannot be stopped. Without this wait, callers who give up could start any number.
        await asyncio.wait([search])


async def _read_sample(sql: Sql, filter: Filter) -> tuple[Filter, StoredSample]:
    """Also returns the filter, with the `since` that was used."""
    if filter.since is None:
        rows, _ = await read_answers(sql, filter, (plausible_until(now_ms()), 0, 0), 1)
        for _, latest in rows:
            filter = filter.model_copy(update={"since": default_since(latest["createdAt"])})
    return filter, await draw_sample(sql, filter)


async def _count_findings(sql: Sql, period: Filter, findings: list[Finding]) -> list[Problem]:
    problems: list[Problem] = []
    totals: dict[tuple[str, Baseline], _Counts] = {}
    for finding in findings:
        filter, measure = _filter_of(finding, period), finding.measure
        counts = await _count(sql, filter, measure)
        if finding.baseline is Baseline.PAST:
            others = await _count(
                sql, filter.model_copy(update={"since": period.since, "until": filter.since}), measure
            )
        else:
            if (key := (measure, finding.baseline)) not in totals:
                watched = _narrowed(period, finding.watched_since, None)
                is_of_tools = finding.baseline is Baseline.OTHER_TOOL_CALLS
                totals[key] = await _count(sql, watched, measure, _CALLED_A_TOOL if is_of_tools else "true")
            others = _Counts(totals[key].answers - counts.answers, totals[key].affected - counts.affected)
        if counts.share() > others.share():  # It may have been erased since the sample was drawn.
            problems.append(
                {
                    "filter": filter.model_dump(by_alias=True, exclude_none=True),
                    "measure": measure,
                    "answers": counts.answers,
                    "affected": counts.affected,
                    "people": await _count_people(sql, filter, measure),
                    "baseline": others.share(),
                    "text": describe(finding, counts.share(), others.share()),
                }
            )
    return problems


def _filter_of(finding: Finding, period: Filter) -> Filter:
    fields: dict[str, object] = {}
    metadata = dict(period.metadata or {})
    for field, values in finding.terms.items():
        if field.startswith(METADATA_PREFIX):
            metadata[field.removeprefix(METADATA_PREFIX)] = values[0]
        else:
            fields[field] = values if len(values) > 1 else values[0]
    first_day = finding.watched_since if finding.first_day is None else finding.first_day
    return _narrowed(period, first_day, finding.last_day).model_copy(
        update=fields | {"metadata": metadata or None}
    )


def _narrowed(period: Filter, first_day: int | None, last_day: int | None) -> Filter:
    since, until = period.since, period.until
    if first_day is not None:
        since = max(first_day * DAY_MS, since or 0)
    if last_day is not None:
        until = min(end := (last_day + 1) * DAY_MS, until or end)
    return period.model_copy(update={"since": since, "until": until})


async def _count(sql: Sql, filter: Filter, measure: str, condition: str = "true") -> _Counts:
    tables, where, _ = await filters.answer_source(sql, filter)
    is_affected = has_measure(measure)
    [counts] = await sql.fetch(
        f"""SELECT count(*), count(*) FILTER (WHERE {is_affected.text}) FROM {tables}
            WHERE {where.text} AND {condition}""",
        *is_affected.params,
        *where.params,
    )
    return _Counts(*counts)


async def _count_people(sql: Sql, filter: Filter, measure: str) -> int:
    """Those who rated the answers down, or whose answers have the signal."""
    tables, where, _ = await filters.answer_source(sql, filter)
    is_affected, person, join = has_measure(measure), USER_OF_ANSWER, "true"
    if measure == NEGATIVE:
        tables, person, join = f"{tables} CROSS JOIN feedback f", AUTHOR_OF_ITEM, NEGATIVE_ITEM_OF_ANSWER
    [(count,)] = await sql.fetch(
        f"""SELECT count(DISTINCT coalesce({person}, a.session_id)) FROM {tables}
            WHERE {is_affected.text} AND {where.text} AND {join}""",
        *is_affected.params,
        *where.params,
    )
    return int(count)
