"""An item's rating, category and whether it has a note, as one of 32 numbers.

Any filter on the three is a set of kinds, so one index serves them all. The numbers are stored:
never change their meaning.
"""

from typing import NamedTuple

from feedback_core.model.items import CATEGORIES, RATINGS, Category, Item, Rating


class Kind(NamedTuple):
    category: Category | None
    rating: Rating
    has_note: bool


KINDS = [
    Kind(category, rating, has_note)
    for category in (None, *CATEGORIES)
    for rating in RATINGS
    for has_note in (False, True)
]
_NUMBERS: dict[tuple[Category | None, Rating, bool], int] = {kind: n for n, kind in enumerate(KINDS)}


def kind_of(item: Item) -> int:
    return _NUMBERS[item.get("category"), item["rating"], "note" in item]
