"""A `Filter` as SQL."""

from feedback_core.model.filters import Filter
from feedback_core.store.tables.items import KINDS


def kinds_of(filter: Filter) -> list[int]:
    if filter.model is not None and (not filter.model or "\0" in filter.model):
        return []  # No model has such a name.
    return [
        number
        for number, kind in KINDS.items()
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
