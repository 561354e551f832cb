"""Drawing a sample of answers with their texts, which bounds the time and memory of the search for problems.

It takes some of all answers, and more of those that have each measure: in most stores, all of them. Each
answer has a *lot*, a number that looks random and follows from its id, so the same store always gives the
same sample.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from feedback_core.analysis.arrays import Floats, Ints
from feedback_core.analysis.sample import Sample, SampledAnswer
from feedback_core.analysis.terms import MIN_TROUBLED
from feedback_core.filters import Filter, Fragment, has_facet
from feedback_core.model.signals import NEGATIVE
from feedback_core.model.values import DAY_MS
from feedback_core.operations import filters
from feedback_core.operations.answer_stats import count_answers
from feedback_core.operations.columns import integers, joined
from feedback_core.operations.facets import ANSWER_JOINS
from feedback_core.operations.people import AUTHOR_OF_ITEM, NEGATIVE_ITEM_OF_ANSWER, USER_OF_ANSWER
from feedback_core.store.database import Sql, Values
from feedback_core.store.table import POSITIONS
from feedback_core.store.tables.answers import SIGNAL, TAG, Facet, facets_from
from feedback_core.store.tables.feedback import IS_NOT_DISMISSED
from feedback_core.store.tables.messages import question_of
from feedback_core.store.tables.shared_texts import FOLDED_QUESTION

MAX_MEASURES = 12
_ANSWERS = 12_000  # Drawn from all, and as many again from the troubled ones.
_MAX_BYTES = 6_000_000  # Of all their texts and metadata. Where those are long, fewer answers are drawn.
_MAX_TEXT_BYTES = 4_000
_ANSWERS_PER_READ = 256
_PRIME, _MULTIPLIER = 999_999_937, 618_033_989  # A lot is an id times the second, modulo the first.
_LOT = f"a.id % {_PRIME} * {_MULTIPLIER} % {_PRIME}"


class StoredSample(NamedTuple):
    """Not yet decoded, since on PostgreSQL reads run on the event loop."""

    rows: list[Values]
    share: float
    shares: dict[str, float]

    def decode(self) -> Sample:
        people: dict[str, int] = {}
        labels_of = cache(self._signals_and_facets)  # Most answers share theirs with many others.
        answers = []
        for id, time, user, critic, positive, negative, is_kept, *labels, question, answer in self.rows:
            signals, facets = labels_of(*labels)
            measures = [*signals, NEGATIVE] if negative else signals
            answers.append(
                SampledAnswer(
                    lot=_lot_of(id),
                    day=time // DAY_MS,
                    person=people.setdefault(user, len(people)),
                    critic=people.setdefault(critic or user, len(people)),
                    is_positive=positive > 0,
                    measures=measures if is_kept else [],
                    facets=facets,
                    question=question or b"",
                    answer=answer or b"",
                )
            )
        return Sample(answers, self.share, self.shares)

    def _signals_and_facets(
        self, model: str, metadata: bytes | None, others: bytes | None
    ) -> tuple[list[str], list[Facet]]:
        """Only the signals that are searched, and only the facets that may describe a problem."""
        facets = dict.fromkeys([*facets_from(metadata, others), *([Facet("model", model)] if model else [])])
        signals = [value for field, value in facets if field == SIGNAL and value != NEGATIVE]
        return (
            [name for name in signals if name in self.shares],
            [facet for facet in facets if facet.field not in (SIGNAL, TAG)],
        )


def _lot_of(id: Any) -> Any:
    """As `_LOT`, but from 0 to 1. It takes one id or an array."""
    return id % _PRIME * _MULTIPLIER % _PRIME / _PRIME


def has_measure(measure: str) -> Fragment:
    """A condition on `answers a`."""
    if measure == NEGATIVE:
        return Fragment(f"a.negative > 0 AND {IS_NOT_DISMISSED}")
    text, params = has_facet("a.id", Facet(SIGNAL, measure))
    return Fragment(f"a.signals > 0 AND {IS_NOT_DISMISSED} AND {text}", params)


async def draw_sample(sql: Sql, filter: Filter) -> StoredSample:
    totals = await count_answers(sql, filter, None, "answers", 1)
    counts = totals["signals"] | {NEGATIVE: totals["negative"]}
    measures = sorted(counts, key=lambda name: (name != NEGATIVE, -counts[name], name))[:MAX_MEASURES]
    measures = [name for name in measures if counts[name] >= MIN_TROUBLED]
    if not measures:
        return StoredSample([], 1, {})
    share = _ANSWERS / totals["answers"]
    shares = {name: max(share, _ANSWERS / len(measures) / counts[name]) for name in measures}
    draws = [(Fragment("true"), share), *((has_measure(name), shares[name]) for name in measures)]
    ids, scales = await _draw_ids(sql, filter, draws)
    rows = await _read_answers(sql, ids[: 3 * _ANSWERS].tolist())  # Lots may fall unevenly.
    scale = float(scales[len(rows)]) if len(rows) < len(ids) else 1
    return StoredSample(
        rows, min(share * scale, 1), {name: min(each * scale, 1) for name, each in shares.items()}
    )


async def _draw_ids(sql: Sql, filter: Filter, draws: list[tuple[Fragment, float]]) -> tuple[Ints, Floats]:
    """Each draw takes a share of the answers that meet its condition.

    Beside each id is the least factor on all the shares at which it would still be drawn. They are sorted by
    that, so any beginning of the list is a smaller sample of the same kind.
    """
    lists = [
        f"{joined('a.id')} FILTER (WHERE {_LOT} < {int(share * _PRIME)} AND {condition.text})"
        for condition, share in draws
    ]
    rows, params = (await filters.answer_source(sql, filter)).rows()
    own_params = [param for condition, _ in draws for param in condition.params]
    [columns] = await sql.fetch(f"SELECT {', '.join(lists)} {rows}", *own_params, *params)
    drawn = [integers(column) for column in columns]
    ids = np.concatenate(drawn)
    scales = _lot_of(ids) / np.repeat([share for _, share in draws], list(map(len, drawn)))
    order = np.lexsort([ids, scales])
    order = order[np.sort(np.unique(ids[order], return_index=True)[1])]
    return ids[order], scales[order]


async def _read_answers(sql: Sql, ids: list[int]) -> list[Values]:
    """The rows that `decode` takes, for as many of the first ids as fit."""
    critic = f"SELECT min({AUTHOR_OF_ITEM}) FROM feedback f WHERE {NEGATIVE_ITEM_OF_ANSWER}"
    query = f"""
        SELECT a.id, a.created_at, coalesce({USER_OF_ANSWER}, a.session_id),
               CASE WHEN a.negative > 0 THEN ({critic}) END, a.positive, a.negative, {IS_NOT_DISMISSED},
               a.model, m.metadata, t.facets,
               substr({question_of("m", FOLDED_QUESTION)}, 1, {_MAX_TEXT_BYTES}),
               substr(m.folded_text, 1, {_MAX_TEXT_BYTES})
        FROM input_rows CROSS JOIN answers a {ANSWER_JOINS} WHERE a.id = wanted"""
    rows: list[Values] = []
    size = 0
    while len(rows) < len(ids) and size < _MAX_BYTES:
        wanted = sorted(ids[len(rows) : len(rows) + _ANSWERS_PER_READ])
        rows += (page := await sql.fetch_bulk(POSITIONS, [(id,) for id in wanted], query))
        size += sum(len(text) for row in page for text in row[-4:] if text)
    return sorted(rows, key=lambda row: row[0])
