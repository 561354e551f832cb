"""A `Filter` as SQL on items or on answers, in two steps: choose the index, then write the conditions.

Both databases would pick a poor index without statistics. So only the chosen index's columns are written
plainly, and the others as expressions (`+ 0`, `|| ''`) that no index can serve.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from feedback_core.filters import About, Filter, Fragment, all_of, exists, has_facet, sql
from feedback_core.model.messages import digest_of
from feedback_core.operations.facets import rarest
from feedback_core.operations.searching import sessions_with_phrases
from feedback_core.store.database import Sql
from feedback_core.store.tables.answers import Facet, in_session, name_of
from feedback_core.store.tables.feedback import ALL_DAYS, ITEM_STATES, REVIEW_STATES, UNREVIEWED

# A page of items is sorted out of a facet's answers if it has fewer than this. Otherwise the newest items are
# tested until the page is full, which is soon, since the facet is common.
_FEW_ANSWERS = 10_000

_ANY_ITEM_STATE = list(ITEM_STATES.values())
_ANY_REVIEW_STATE = [*REVIEW_STATES.values(), UNREVIEWED]
_ITEM_COLUMNS = {
    **{column: f"f.{column} || ''" for column in ("session_id", "message_id", "model", "category")},
    **{column: f"f.{column} + 0" for column in ("state", "review_state")},
    "time": "f.updated_at + 0",
    "answer_time": "(SELECT r.created_at FROM answers r WHERE r.id = f.answer_id)",
    "answer_id": "f.answer_id",
    "items": f"""CASE WHEN f.state <= {max(_ANY_ITEM_STATE)} THEN 1
                 ELSE (SELECT r.positive + r.negative FROM answers r WHERE r.id = f.answer_id) END""",
}
_ANSWER_COLUMNS = {
    **{column: f"a.{column} || ''" for column in ("session_id", "message_id", "model")},
    "time": "a.created_at + 0",
    "answer_id": "a.id",
    "items": "a.positive + a.negative",
}
ALL_ANSWERS = "answers a"  # The `tables` of a source that no session, user, facet or phrase narrows.
_ITEMS_OF_ANSWER = "feedback f WHERE f.session_id = a.session_id AND f.message_id = a.message_id"


class Source(NamedTuple):
    """The parts of `SELECT … FROM tables WHERE where`. More tables may be joined to the end of `tables`."""

    tables: str
    where: Fragment
    order: str  # Two columns: the time, and what breaks a tie.

    def rows(self) -> Fragment:
        return Fragment(f"FROM {self.tables} WHERE {self.where.text}", self.where.params)


# Items and reviews: the rows `f` of `feedback`


class Selection(NamedTuple):
    """The rows of `feedback` that meet a filter, among those with one of these states and review states."""

    filter: Filter
    states: list[int]
    review_states: list[int]
    # `planned` may set one of these, through which the rows are then found.
    facet: Facet | None = None
    session_ids: list[str] | None = None

    def source(self) -> Source:
        if self.session_ids is not None:
            where = all_of([_among("f.session_id", self.session_ids), self._where(())])
            return Source("feedback f", where, "f.updated_at, f.position")
        if self.facet is None:
            where = self._where(self._indexed(), time="f.updated_at")
            return Source("feedback f", where, "f.updated_at, f.position")
        join = sql(
            """x.name = ? AND x.value = ? AND a.id = x.answer_id
               AND f.session_id = a.session_id AND f.message_id = a.message_id""",
            *self.facet.digests,
        )
        tables = "facets x CROSS JOIN answers a CROSS JOIN feedback f"
        return Source(tables, all_of([join, self._where(())]), "f.updated_at, f.position")

    def ranges(self) -> list["Selection"]:
        """Splits the selection into single ranges of the index, each of which is ordered by time."""
        indexed = self._indexed()
        if not (self.states and self.review_states and "state" in indexed):
            return [self]
        reviews = (
            [[each] for each in self.review_states] if "review_state" in indexed else [self.review_states]
        )
        return [Selection(self.filter, [state], part) for state in self.states for part in reviews]

    def where(self) -> Fragment:
        """The condition alone, for a query that reads `feedback f` in an order of its own."""
        return self._where({"session_id", "message_id"}.intersection(self._indexed()))

    def _indexed(self) -> set[str]:
        """The columns of the most selective index. Each index with `state` is then ordered by time."""
        filter = self.filter
        if self.facet or self.session_ids is not None:
            return set()
        if filter.user_id is not None:
            return {"session_id"}
        if filter.session_id is not None:
            return {"session_id", "message_id"}
        if filter.message_id is not None:
            return {"message_id", "state"}
        if filter.model is not None or filter.category is not None:
            return {"model", "category", "state"}
        return {"state", "review_state"}

    def _where(self, indexed: Collection[str], time: str = _ITEM_COLUMNS["time"]) -> Fragment:
        columns = _ITEM_COLUMNS | {column: f"f.{column}" for column in indexed} | {"time": time}
        terms = [_one_of(columns["state"], self.states)]
        if "review_state" in indexed or self.review_states != _ANY_REVIEW_STATE:
            terms.append(_one_of(columns["review_state"], self.review_states))
        terms += [has_facet("f.answer_id", facet) for facet in self.filter.facets() if facet != self.facet]
        for condition, value in self.filter.conditions():
            if condition.where:
                on_item = [condition.or_item_where(value)] if condition.or_item_where else []
                terms.append(_filled(_any_of(*on_item, condition.where(value)), columns))
        for excluded in self.filter.exclusions():
            terms.append(_negated(_with_reviews(excluded, unless=[About.ITEM])._where(())))
        return all_of(terms)


def items(filter: Filter) -> Selection:
    states, review_states = _ANY_ITEM_STATE, _ANY_REVIEW_STATE
    for condition, value in filter.conditions():
        if condition.item_states:
            states = [state for state in states if state in condition.item_states(value)]
        if condition.review_states:
            review_states = [state for state in review_states if state in condition.review_states(value)]
    return Selection(filter, states, review_states)


def items_and_reviews(filter: Filter) -> Selection:
    """A filter with a condition on items selects no review."""
    return _with_reviews(filter, unless=[About.ITEM, About.ANSWER_OR_ITEM])


def reviews(filter: Filter) -> Selection:
    selection = items_and_reviews(filter)
    return selection._replace(states=[state for state in selection.states if state not in _ANY_ITEM_STATE])


def _with_reviews(filter: Filter, unless: list[About]) -> Selection:
    selection = items(filter)
    if filter.asks_about(*unless):
        return selection
    states = [state for state in selection.review_states if state != UNREVIEWED]
    return selection._replace(states=selection.states + states)


async def planned(sql: Sql, selection: Selection, is_paged: bool) -> Selection:
    """Has the selection start from one of its facets, or from its phrases, if that reads fewer rows."""
    if selection._indexed() & {"session_id", "message_id"}:
        return selection
    if facets := selection.filter.facets():
        bound = _FEW_ANSWERS if is_paged else await _count_all_items(sql) // 2
        facet, answers = await rarest(sql, facets, bound)
        if answers < bound:
            return selection._replace(facet=facet)
    session_ids = await sessions_with_phrases(
        sql, selection.filter, lambda rest: selection._replace(filter=rest).source().rows()
    )
    return selection._replace(session_ids=session_ids)


async def item_source(sql: Sql, filter: Filter, with_answers: bool = False) -> Source:
    """For a query that reads all the items `f` that meet the filter, and if it asks, their answers `a`."""
    selection = await planned(sql, items(filter), is_paged=False)
    source = selection.source()
    if with_answers and selection.facet is None:  # A facet's items are found through their answers.
        return source._replace(tables=f"{source.tables} LEFT JOIN answers a ON a.id = f.answer_id")
    return source


async def _count_all_items(sql: Sql) -> int:
    [(count,)] = await sql.fetch(f"SELECT coalesce(sum(total), 0) FROM counts WHERE day = {ALL_DAYS}")
    return int(count)


# Answers: the rows `a` of `answers`


async def answer_source(database: Sql, filter: Filter) -> Source:
    """For a query that reads the answers `a` that meet the filter."""
    if filter.session_id is not None:
        return _in_sessions(sql("xs.id = ?", filter.session_id), filter)
    if filter.user_id is not None:
        return _in_sessions(sql("xs.user_digest = ?", digest_of(filter.user_id)), filter.without("user_id"))
    facets = filter.facets()
    facet = (await rarest(database, facets, _FEW_ANSWERS))[0] if len(facets) > 1 else next(iter(facets), None)
    session_ids = await sessions_with_phrases(
        database, filter, lambda rest: answers_by_time(rest, facet).rows()
    )
    return (
        answers_by_time(filter, facet)
        if session_ids is None
        else _in_sessions(_among("xs.id", session_ids), filter)
    )


def _in_sessions(sessions: Fragment, filter: Filter) -> Source:
    where = all_of([sessions, sql(in_session("a.id", "xs.serial")), answer_where(filter)])
    return Source("sessions xs CROSS JOIN answers a", where, "a.created_at + 0, a.id + 0")


def answers_by_time(filter: Filter, facet: Facet | None = None) -> Source:
    if facet is None:
        where = _answer_where(filter, {"time": "a.created_at", "model": "a.model"})
        return Source(ALL_ANSWERS, where, "a.created_at, a.id")
    join = sql("x.name = ? AND x.value = ? AND a.id = x.answer_id", *facet.digests)
    where = all_of([join, _answer_where(filter, {"time": "x.created_at"}, facet)])
    return Source("facets x CROSS JOIN answers a", where, "x.created_at, x.answer_id")


def facet_source(filter: Filter, field: str) -> Source:
    """All the facets `x` of one field, with their answers `a`, if those meet the filter."""
    join = sql("x.name = ? AND a.id = x.answer_id", name_of(field))
    where = all_of([join, _answer_where(filter, {"time": "x.created_at"})])
    return Source("facets x CROSS JOIN answers a", where, "x.created_at, x.answer_id")


def answer_where(filter: Filter) -> Fragment:
    """The condition alone, for a query that reads `answers a` in an order of its own."""
    return _answer_where(filter, {})


def _answer_where(filter: Filter, indexed: Mapping[str, str], known_facet: Facet | None = None) -> Fragment:
    columns = {**_ANSWER_COLUMNS, **indexed}
    columns["answer_time"] = columns["time"]
    _, states, review_states, *_ = items(filter)
    terms = [] if review_states == _ANY_REVIEW_STATE else [_one_of("a.review_state", review_states)]
    if filter.rating:  # Spares looking at the items of most answers.
        terms.append(sql(f"a.{filter.rating} > 0"))
    terms += [has_facet("a.id", facet) for facet in filter.facets() if facet != known_facet]
    on_item = [_one_of("f.state + 0", states)]
    needs_item = filter.without("rating").asks_about(About.ITEM)
    for condition, value in filter.conditions():
        if condition.where is None:
            continue
        if condition.about is About.ITEM:
            on_item.append(_filled(condition.where(value), _ITEM_COLUMNS))
            continue
        where = _filled(condition.where(value), columns)
        if condition.or_item_where is None:
            terms.append(where)
        elif needs_item:
            on_item.append(_any_of(condition.or_item_where(value), where))
        else:
            terms.append(_any_of(where, _has_item([on_item[0], condition.or_item_where(value)])))
    if needs_item:
        terms.append(_has_item(on_item))
    terms += [_negated(answer_where(excluded)) for excluded in filter.exclusions()]
    return all_of(terms)


def _has_item(conditions: list[Fragment]) -> Fragment:
    text, params = all_of(conditions)
    return Fragment(f"a.positive + a.negative > 0 AND {exists(f'{_ITEMS_OF_ANSWER} AND {text}')}", params)


def _filled(fragment: Fragment, columns: Mapping[str, str]) -> Fragment:
    return Fragment(fragment.text.format_map(columns), fragment.params)


def _any_of(*fragments: Fragment) -> Fragment:
    texts, params = zip(*fragments, strict=True)
    return Fragment(" OR ".join(f"({text})" for text in texts), sum(params, ()))


def _negated(fragment: Fragment) -> Fragment:
    """Also true where the fragment is NULL, as it is for an answer with no title or no review."""
    return Fragment(f"({fragment.text}) IS NOT TRUE", fragment.params)


def _among(column: str, texts: list[str]) -> Fragment:
    return sql(f"{column} IN ({', '.join('?' * len(texts))})" if texts else "false", *texts)


def _one_of(column: str, numbers: list[int]) -> Fragment:
    return sql(f"{column} IN ({', '.join(map(str, numbers))})" if numbers else "false")
