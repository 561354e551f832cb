"""The fields of a filter. To add one, add it to `Filter`.

Each field has its type and a `Condition`. The params of the methods, the flags of `export`, the OpenRPC
document and the SQL all follow from that. `operations/filters.py` joins the conditions into a query.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Any, NamedTuple

from pydantic import ConfigDict, Field, Tag, field_validator

from feedback_core.model.categories import CategoryId
from feedback_core.model.context import MetadataMatch
from feedback_core.model.items import Rating, Status
from feedback_core.model.messages import digest_of
from feedback_core.model.options import METADATA_PREFIX
from feedback_core.model.values import Id, Params, Text, fold
from feedback_core.store.tables.answers import SIGNAL, TAG, TOOL, Facet
from feedback_core.store.tables.feedback import ITEM_STATES, REVIEW, REVIEW_STATES, UNREVIEWED, rater_key
from feedback_core.store.tables.messages import IS_LATEST, question_of
from feedback_core.store.tables.sessions import FOLDED_TITLE, session_text
from feedback_core.store.tables.shared_texts import FOLDED_QUESTION

MAX_PHRASES = 8
MAX_NOT_DEPTH = 4
MAX_EXCLUSIONS = 32

Phrases = (
    Annotated[Text, Tag("<text>")]
    | Annotated[list[Text], Field(min_length=1, max_length=MAX_PHRASES), Tag("<list>")]
)
Exclusions = Annotated["Filter", Tag("<filter>")] | Annotated[list["Filter"], Tag("<list>")]
Moment = Annotated[int, Field(gt=-(2**62), lt=2**62)]  # In Unix milliseconds.


class Fragment(NamedTuple):
    """A piece of SQL, with the values of its `?`s."""

    text: str
    params: tuple[object, ...] = ()


def sql(text: str, *params: object) -> Fragment:
    return Fragment(text, params)


def all_of(fragments: Iterable[Fragment]) -> Fragment:
    texts, params = zip(sql("true"), *fragments, strict=True)
    return Fragment(" AND ".join(f"({text})" for text in texts), sum(params, ()))


def of_change(expression: str) -> str:
    """SQL for an expression on the change `c` that holds the value of the row `f` of `feedback`."""
    return f"(SELECT {expression} FROM changes c WHERE c.position = f.position)"


def of_review(expression: str, session_id: str = "f.session_id", message_id: str = "f.message_id") -> str:
    """SQL for an expression on the change `rc` that holds the review of a message, or NULL."""
    return f"""(SELECT {expression} FROM feedback r CROSS JOIN changes rc
                WHERE r.session_id = {session_id} AND r.message_id = {message_id} AND r.slot_key = '{REVIEW}'
                  AND rc.position = r.position)"""


def exists(rows: str) -> str:
    """SQL for whether `FROM rows` has any. With EXISTS, the database might read those first, and join."""
    return f"(SELECT 1 FROM {rows} LIMIT 1) IS NOT NULL"


def has_facet(answer_id: str, facet: Facet) -> Fragment:
    rows = f"facets y WHERE y.answer_id = {answer_id} AND y.name = ? AND y.value = ?"
    return sql(exists(rows), *facet.digests)


class About(Enum):
    """What a field asks about, which decides where it applies."""

    ANSWER = auto()  # Or its session. It also limits `compare`'s count of all answers, rated or not.
    FEEDBACK = auto()  # It applies to an item, and to an answer with or without one.
    ITEM = auto()  # An answer must have an item that meets all such fields.
    ANSWER_OR_ITEM = auto()  # With this or ITEM, training formats leave out an answer that has only a review.
    FILTER = auto()  # The value is another filter, which is about whatever its own fields are.


@dataclass(frozen=True)
class Condition:
    """The functions take the field's value.

    `where` is SQL on an answer, or on an item's row `f` of `feedback`. Write {session_id}, {message_id},
    {answer_id}, {model}, {time}, {answer_time} and {items} (how many the answer has) in braces, and the query
    fills them in to suit its table and its index. Only a field that is about an item may use `f` and
    {category}. For one that is about either, `or_item_where` is the part on the item.

    `facets` are those that the answer must have. `item_states` and `review_states` give the states that can
    match. A query may then read only those ranges of an index. With `is_search`, the value is one or more
    phrases, and only sessions that hold one can match.
    """

    about: About
    flag: str
    help: str
    where: Callable[[Any], Fragment] | None = None
    or_item_where: Callable[[Any], Fragment] | None = None
    facets: Callable[[Any], Iterable[Facet]] | None = None
    item_states: Callable[[Any], Collection[int]] | None = None
    review_states: Callable[[Any], Collection[int]] | None = None
    is_search: bool = False

    def __post_init__(self) -> None:
        tests = self.where, self.facets, self.item_states, self.review_states
        if not any(tests) and self.about is not About.FILTER:
            raise TypeError(f"{self.flag} would match everything")


def _equals(column: str, text: str) -> Fragment:
    """Some indexes leave out empty values, and are used only if the query repeats that condition."""
    return sql(f"{column} = ? AND {column} <> ''" if text else f"{column} = ?", text)


def _with_status(status: Status) -> list[int]:
    return [REVIEW_STATES[status], *([UNREVIEWED] if status == "open" else [])]


def _with_rating(wanted: Rating) -> list[int]:
    return [state for (rating, _), state in ITEM_STATES.items() if rating == wanted]


def _with_note(wanted: bool) -> list[int]:
    return [state for (_, has_note), state in ITEM_STATES.items() if has_note == wanted]


def _metadata_facets(entries: Mapping[str, str | list[str]]) -> list[Facet]:
    """Only `Filter.with_metadata` makes a list."""
    return [Facet(METADATA_PREFIX + key, each) for key, value in entries.items() for each in _listed(value)]


def _listed(texts: str | list[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else texts


def _of_message(expression: str) -> str:
    return f"""(SELECT {expression} FROM messages m
                WHERE m.session_id = {{session_id}} AND m.id = {{message_id}} AND m.{IS_LATEST})"""


_QUESTION = question_of("m", FOLDED_QUESTION)


def folded(phrases: str | list[str]) -> list[bytes]:
    return [fold(phrase) for phrase in _listed(phrases)]


def _holds_any(text: str, phrases: str | list[str]) -> Fragment:
    """Whether a folded text, which is SQL on the answer's message `m`, holds one of the phrases."""
    parts = folded(phrases)
    if not all(parts):
        return sql("true")
    return sql(_of_message(" OR ".join([f"instr({text}, ?) > 0"] * len(parts))), *parts)


def _in_note(text: str) -> Fragment:
    states = ", ".join(map(str, _with_note(True)))
    return sql(f"f.state + 0 IN ({states}) AND {of_change('instr(c.folded_note, ?) > 0')}", fold(text))


def _in_conversation(text: str) -> Fragment:
    in_messages = _of_message(f"instr(m.folded_text, ?) > 0 OR instr({_QUESTION}, ?) > 0")
    in_title = f"instr({session_text(FOLDED_TITLE, '{session_id}')}, ?) > 0"
    return sql(f"{in_messages} OR {in_title}", *[fold(text)] * 3) if text else sql("true")


class ReviewFilter(Params):
    """Matches the reviews that meet every given condition."""

    model_config = ConfigDict(validate_by_name=True)

    session_id: Annotated[
        Id | None,
        Condition(About.ANSWER, "--session", "Only this session.", lambda id: sql("{session_id} = ?", id)),
    ] = None
    message_id: Annotated[
        Id | None,
        Condition(About.FEEDBACK, "--message", "Only this message.", lambda id: _equals("{message_id}", id)),
    ] = None
    status: Annotated[
        Status | None,
        Condition(
            About.FEEDBACK, "--status", "Only with a review of this status.", review_states=_with_status
        ),
    ] = None
    assignee: Annotated[
        Id | None,
        Condition(
            About.FEEDBACK,
            "--assignee",
            "Only answers whose review is assigned to this person.",
            lambda id: sql(of_review("rc.assignee = ?", "{session_id}", "{message_id}"), id),
            review_states=lambda _: REVIEW_STATES.values(),
        ),
    ] = None
    tag: Annotated[
        Id | None,
        Condition(
            About.FEEDBACK,
            "--tag",
            "Only answers whose review has this tag.",
            facets=lambda tag: [Facet(TAG, tag)],
            review_states=lambda _: REVIEW_STATES.values(),
        ),
    ] = None

    def conditions(self) -> list[tuple[Condition, Any]]:
        """Each field that is given, with its value."""
        return [
            (each, value) for name, each in FIELDS.items() if (value := getattr(self, name, None)) is not None
        ]


class Filter(ReviewFilter):
    """Matches the items or answers that meet every condition. With no review, the status is `open`."""

    model: Annotated[
        Text | None,
        Condition(
            About.ANSWER,
            "--model",
            "Only this model's answers.",
            # No model's name has a NUL, and PostgreSQL refuses one.
            lambda model: sql("false") if "\0" in model else _equals("{model}", model),
        ),
    ] = None
    user_id: Annotated[
        Id | None,
        Condition(
            About.ANSWER,
            "--user",
            "Only this user's sessions.",
            lambda id: sql("{session_id} IN (SELECT id FROM sessions WHERE user_digest = ?)", digest_of(id)),
        ),
    ] = None
    metadata: Annotated[
        MetadataMatch | None,
        Condition(About.ANSWER, "--metadata", "Only with this. Repeatable.", facets=_metadata_facets),
    ] = None
    since: Annotated[
        Moment | None,
        Condition(
            About.ANSWER,
            "--since",
            "Changed (an answer: made) at or after this.",
            lambda time: sql("{time} >= ?", time),
        ),
    ] = None
    until: Annotated[
        Moment | None,
        Condition(
            About.ANSWER,
            "--until",
            "Changed (an answer: made) before this.",
            lambda time: sql("{time} < ?", time),
        ),
    ] = None
    answered_since: Annotated[
        Moment | None,
        Condition(
            About.ANSWER,
            "--answered-since",
            "Only answers made at or after this.",
            lambda time: sql("{answer_time} >= ?", time),
        ),
    ] = None
    answered_until: Annotated[
        Moment | None,
        Condition(
            About.ANSWER,
            "--answered-until",
            "Only answers made before this.",
            lambda time: sql("{answer_time} < ?", time),
        ),
    ] = None
    rated_since: Annotated[
        Moment | None,
        Condition(
            About.ITEM,
            "--rated-since",
            "Only items changed at or after this.",
            lambda time: sql("{time} >= ?", time),
        ),
    ] = None
    rated_until: Annotated[
        Moment | None,
        Condition(
            About.ITEM,
            "--rated-until",
            "Only items changed before this.",
            lambda time: sql("{time} < ?", time),
        ),
    ] = None
    rating: Annotated[
        Rating | None, Condition(About.ITEM, "--rating", "Only this rating.", item_states=_with_rating)
    ] = None
    category: Annotated[
        CategoryId | None,
        Condition(
            About.ITEM,
            "--category",
            "Only this category.",
            lambda id: _equals("{category}", id),
        ),
    ] = None
    has_note: Annotated[
        bool | None, Condition(About.ITEM, "--has-note", "Only items with a note.", item_states=_with_note)
    ] = None
    rater: Annotated[
        Id | None,
        Condition(
            About.ITEM, "--rater", "Only this rater's items.", lambda id: sql("f.slot_key = ?", rater_key(id))
        ),
    ] = None
    actor: Annotated[
        Id | None,
        Condition(
            About.ITEM,
            "--actor",
            "Only if last changed by this person.",
            lambda id: sql(of_change("c.actor = ?"), id),
        ),
    ] = None
    text: Annotated[
        Text | None,
        Condition(
            About.ITEM,
            "--text",
            "Only notes that hold this text, in any letter case.",
            _in_note,
            item_states=lambda _: _with_note(True),
        ),
    ] = None
    search: Annotated[
        Text | None,
        Condition(
            About.ANSWER_OR_ITEM,
            "--search",
            "Only if the note, question, answer or title holds this.",
            _in_conversation,
            or_item_where=_in_note,
            is_search=True,
        ),
    ] = None
    question: Annotated[
        Phrases | None,
        Condition(
            About.ANSWER,
            "--question",
            "Only if the question holds this. Repeat it for any of several.",
            lambda phrases: _holds_any(_QUESTION, phrases),
            is_search=True,
        ),
    ] = None
    answer: Annotated[
        Phrases | None,
        Condition(
            About.ANSWER,
            "--answer",
            "Only if the answer holds this. Repeat it for any of several.",
            lambda phrases: _holds_any("m.folded_text", phrases),
            is_search=True,
        ),
    ] = None
    tool: Annotated[
        Text | None,
        Condition(
            About.ANSWER,
            "--tool",
            "Only answers whose turn called this tool.",
            facets=lambda name: [Facet(TOOL, name)],
        ),
    ] = None
    signal: Annotated[
        CategoryId | None,
        Condition(
            About.ANSWER,
            "--signal",
            "Only answers with this signal.",
            facets=lambda name: [Facet(SIGNAL, name)],
        ),
    ] = None
    rated: Annotated[
        bool | None,
        Condition(
            About.FEEDBACK,
            "--rated",
            "Only answers with an item.",
            lambda rated: sql("{items} > 0" if rated else "{items} = 0"),
        ),
    ] = None
    reviewed: Annotated[
        bool | None,
        Condition(
            About.FEEDBACK,
            "--reviewed",
            "Only answers with a review.",
            review_states=lambda reviewed: REVIEW_STATES.values() if reviewed else [UNREVIEWED],
        ),
    ] = None
    not_: Annotated[
        Exclusions | None,
        Field(alias="not"),
        Condition(About.FILTER, "--not", "All but what this filter, in JSON, matches."),
    ] = None

    @field_validator("not_", mode="before")
    @classmethod
    def _check_size(cls, value: object) -> object:
        level, count = _as_list(value), 0
        for _ in range(MAX_NOT_DEPTH):
            if (count := count + len(level)) > MAX_EXCLUSIONS:
                raise ValueError(f"may hold at most {MAX_EXCLUSIONS} filters")
            level = [inner for each in level for inner in _as_list(_unchecked_not(each))]
        if level:
            raise ValueError(f"may be nested at most {MAX_NOT_DEPTH} deep")
        return value

    def exclusions(self) -> list["Filter"]:
        return _as_list(self.not_)

    def facets(self) -> list[Facet]:
        return [facet for each, value in self.conditions() if each.facets for facet in each.facets(value)]

    def asks_about(self, *kinds: About) -> bool:
        """Whether one of its own fields does. Those under `not` are not looked at."""
        return any(condition.about in kinds for condition, _ in self.conditions())

    def only(self, about: About) -> "Filter":
        """Drops the fields that are about anything else, and each filter of `not` that has such a field."""
        dropped = {name for name, condition in FIELDS.items() if condition.about is not about}
        kept = [each for each in self.exclusions() if each.only(about).conditions() == each.conditions()]
        if len(kept) == len(self.exclusions()):
            dropped.remove("not_")
            return self.without(*dropped)
        return self.without(*dropped).model_copy(update={"not_": kept or None})

    def with_metadata(self, key: str, value: str) -> "Filter":
        """Also asks for this value. An answer with a list may have both it and one that is asked already."""
        entries: dict[str, Any] = dict(self.metadata or {})
        entries[key] = [*_listed(entries[key]), value] if key in entries else value
        return self.model_copy(update={"metadata": entries})

    def without(self, *fields: str) -> "Filter":
        return self.model_copy(update=dict.fromkeys(fields))


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _unchecked_not(filter: object) -> object:
    return (
        filter.get("not", filter.get("not_")) if isinstance(filter, dict) else getattr(filter, "not_", None)
    )


def _condition_of(name: str) -> Condition:
    [condition] = [each for each in Filter.model_fields[name].metadata if isinstance(each, Condition)]
    return condition


FIELDS = {name: _condition_of(name) for name in Filter.model_fields}
