"""A `Filter` as SQL on the table `feedback`, under the alias `f`. A new filter is one more entry here."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from feedback_core.model.filters import Filter
from feedback_core.model.messages import digest_of
from feedback_core.model.values import fold
from feedback_core.store.tables.changes import encode_tags
from feedback_core.store.tables.feedback import ITEM_KINDS, REVIEW, REVIEW_KINDS, UNREVIEWED, owner_of
from feedback_core.store.tables.feedback_metadata import short_digest
from feedback_core.store.tables.messages import IS_LATEST, metadata_entry, question_of


class Fragment(NamedTuple):
    """A piece of SQL, with the values of its `?`s."""

    text: str
    params: tuple[object, ...] = ()


def all_of(conditions: Iterable[Fragment]) -> Fragment:
    texts, params = zip(*conditions, strict=True)
    return Fragment(" AND ".join(texts), sum(params, ()))


def of_change(expression: str) -> str:
    """SQL for an expression on the change `c` that holds the row's value."""
    return f"(SELECT {expression} FROM changes c WHERE c.position = f.position)"


def of_answer(expression: str) -> str:
    """Likewise on the message `m` that the row is about."""
    return f"""(SELECT {expression} FROM messages m
                WHERE m.session_id = f.session_id AND m.id = f.message_id AND m.{IS_LATEST})"""


def of_review(expression: str) -> str:
    """Likewise on that message's review `r`, whose value is in the change `rc`. NULL if it has none."""
    return f"""(SELECT {expression} FROM feedback r CROSS JOIN changes rc
                WHERE r.session_id = f.session_id AND r.message_id = f.message_id AND r.owner = '{REVIEW}'
                  AND rc.position = r.position)"""


def item_kinds(filter: Filter) -> list[int]:
    return [
        kind
        for (rating, has_note), kind in ITEM_KINDS.items()
        if filter.rating in (None, rating)
        and filter.has_note in (None, has_note)
        and (filter.text is None or has_note)
    ]


def review_kinds(filter: Filter) -> list[int]:
    return [kind for status, kind in REVIEW_KINDS.items() if filter.status in (None, status)]


def _kinds_of_answers_review(filter: Filter) -> list[int]:
    """The values of `review_kind` that can match."""
    needs_review = (
        filter.status not in (None, "open") or filter.assignee is not None or filter.tag is not None
    )
    return review_kinds(filter) + ([] if needs_review else [UNREVIEWED])


def is_possible_model(model: str | None) -> bool:
    """An empty one is possible: it selects the answers whose model is unknown."""
    return model is None or "\0" not in model


def matching(filter: Filter, kinds: list[int]) -> Fragment:
    """`FROM … WHERE …` for the matching rows among those kinds."""
    return _matching(filter, kinds, _kinds_of_answers_review(filter))[1]


def in_time_order(filter: Filter, kinds: list[int]) -> list[tuple[str, Fragment]]:
    """The same rows as ranges of an index, each with the alias by whose time and position it is ordered."""
    reviews = _kinds_of_answers_review(filter)
    if not kinds or _is_of_few_sessions(filter):
        return [_matching(filter, kinds, reviews)]
    parts = [[each] for each in reviews] if _has_no_better_index(filter) else [reviews]
    return [_matching(filter, [kind], part) for kind in kinds for part in parts]


def conditions(filter: Filter, kinds: list[int]) -> Fragment:
    """Holds for the same rows, and leaves the query to read them in an order of its own."""
    return _conditions(filter, kinds, _kinds_of_answers_review(filter), by_time=False)


def _matching(filter: Filter, kinds: list[int], reviews: list[int]) -> tuple[str, Fragment]:
    if not (kinds and filter.metadata) or _is_of_few_sessions(filter) or filter.message_id is not None:
        where, params = _conditions(filter, kinds, reviews, by_time=not _is_of_few_sessions(filter))
        return "f", Fragment(f"FROM feedback f WHERE {where}", params)
    key, value = next(iter(filter.metadata.items()))
    where, params = all_of(
        [
            Fragment("e.digest = ?", (short_digest(metadata_entry(key, str(value))),)),
            Fragment("f.first_position = e.first_position"),
            _one_of("e.kind", kinds, indexed=True),
            *time_conditions(filter, "e.updated_at"),
            _conditions(filter, kinds, reviews, by_time=False),
        ]
    )
    return "e", Fragment(f"FROM feedback_metadata e CROSS JOIN feedback f WHERE {where}", params)


def _conditions(filter: Filter, kinds: list[int], reviews: list[int], *, by_time: bool) -> Fragment:
    """Without `by_time`, no index by time is used.

    Only the most selective columns are left open to an index. `+ 0` and `|| ''` hide the others from a
    planner that has no statistics to choose by.
    """
    if not kinds or not is_possible_model(filter.model):
        return Fragment("false")
    by_label, by_review = by_time and filter.message_id is None, by_time and _has_no_better_index(filter)
    terms = [_one_of("f.kind", kinds, indexed=by_time)]
    if by_review or len(reviews) <= len(REVIEW_KINDS):
        terms.append(_one_of("f.review_kind", reviews, indexed=by_review))
    for column, value, indexed in (
        ("session_id", filter.session_id, True),
        ("message_id", filter.message_id, filter.user_id is None),
        ("model", filter.model, by_label),
        ("category", filter.category, by_label),
    ):
        if value is not None:
            terms.append(Fragment(f"f.{column} = ?" if indexed else f"f.{column} || '' = ?", (value,)))
    if filter.category is not None and by_label:
        terms.append(Fragment("f.category <> ''"))  # Names the partial indexes.
    return all_of([*terms, *time_conditions(filter, "f.updated_at"), *_other_conditions(filter)])


def _one_of(column: str, numbers: list[int], *, indexed: bool) -> Fragment:
    return Fragment(f"{column}{'' if indexed else ' + 0'} IN ({', '.join(map(str, numbers))})")


def _is_of_few_sessions(filter: Filter) -> bool:
    return filter.session_id is not None or filter.user_id is not None


def _has_no_better_index(filter: Filter) -> bool:
    """Than that of a row's kind and its review's."""
    return not filter.metadata and (filter.message_id, filter.model, filter.category) == (None, None, None)


def time_conditions(filter: Filter, column: str) -> Iterator[Fragment]:
    for comparison, bound in ((">=", filter.since), ("<", filter.until)):
        if bound is not None:
            yield Fragment(f"{column} {comparison} ?", (bound,))


def user_condition(user_id: str, alias: str) -> Fragment:
    return Fragment(
        f"{alias}.session_id IN (SELECT id FROM sessions WHERE user_digest = ?)", (digest_of(user_id),)
    )


def metadata_conditions(filter: Filter) -> list[Fragment]:
    """On the message `m`."""
    entries = (filter.metadata or {}).items()
    return [
        Fragment("instr(m.metadata, ?) > 0", (metadata_entry(key, str(value)),)) for key, value in entries
    ]


def _other_conditions(filter: Filter) -> Iterator[Fragment]:
    """Roughly from the cheapest to the costliest."""
    if filter.user_id is not None:
        yield user_condition(filter.user_id, "f")
    if filter.rater is not None:
        yield Fragment("f.owner = ?", (owner_of(filter.rater),))
    if filter.actor is not None:
        yield Fragment(f"{of_change('c.actor')} = ?", (filter.actor,))
    if filter.assignee is not None:
        yield Fragment(f"{of_review('rc.assignee')} = ?", (filter.assignee,))
    if filter.tag is not None:
        yield Fragment(of_review("instr(rc.tags, ?) > 0"), (encode_tags([filter.tag]),))
    if filter.metadata:
        text, params = all_of(metadata_conditions(filter))
        yield Fragment(of_answer(text), params)
    in_note = of_change("instr(c.folded_note, ?) > 0")
    if filter.text is not None:
        yield Fragment(in_note, (fold(filter.text),))
    if filter.search:
        in_messages = of_answer(
            f"instr(m.folded_text, ?) > 0 OR instr({question_of('m', 'folded_text')}, ?) > 0"
        )
        yield Fragment(f"({in_note} OR {in_messages})", (fold(filter.search),) * 3)
