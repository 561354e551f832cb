"""Which items a query, a statistic or an export is about."""

from typing import Annotated

from pydantic import ConfigDict, Field

from feedback_core.model.items import Category, Rating
from feedback_core.model.values import Id, Params, Text
from feedback_core.store.kinds import KINDS

Bound = Annotated[int, Field(gt=-(2**62), lt=2**62)]


class Filter(Params):
    """Matches the items that meet every given condition. `since <= updatedAt < until`."""

    model_config = ConfigDict(validate_by_name=True)

    session_id: Id | None = None
    message_id: Id | None = None
    rating: Rating | None = None
    category: Category | None = None
    model: Text | None = None
    has_note: bool | None = None
    text: Text | None = None  # A literal part of the note, in any letter case.
    since: Bound | None = None
    until: Bound | None = None


def kinds_of(filter: Filter) -> list[int]:
    if filter.model is not None and (not filter.model or "\0" in filter.model):
        return []  # No model has such a name.
    return [
        number
        for number, kind in enumerate(KINDS)
        if filter.rating in (None, kind.rating)
        and filter.category in (None, kind.category)
        and filter.has_note in (None, kind.has_note)
        and (filter.text is None or kind.has_note)
    ]


def conditions(
    filter: Filter, kinds: list[int], *, items: str = "i", indexed: bool = True
) -> tuple[str, list[object]]:
    """SQL that holds for the matching rows of `items` among those kinds, and its parameters.

    Only the most selective column is left open to an index: `+ 0` and `|| ''` hide the others from a
    planner that has no statistics to choose by.
    """
    if not kinds:
        return "false", []
    terms: list[str] = []
    params: list[object] = []
    for column in ("session_id", "message_id", "model"):
        if (value := getattr(filter, column)) is not None:
            usable = column != "model" or (indexed and not terms)
            terms.append(f"{items}.{column} = ?" if usable else f"{items}.{column} || '' = ?")
            params.append(value)
    hidden = "" if indexed and filter.session_id is None else " + 0"
    terms.append(f"{items}.kind{hidden} IN ({', '.join(map(str, kinds))})")
    for comparison, bound in ((">=", filter.since), ("<", filter.until)):
        if bound is not None:
            terms.append(f"{items}.updated_at {comparison} ?")
            params.append(bound)
    if filter.text is not None:
        terms.append(f"(SELECT instr(folded_note, ?) FROM changes WHERE position = {items}.position) > 0")
        params.append(filter.text.casefold().encode())
    return " AND ".join(terms), params
