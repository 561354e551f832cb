"""One label for each answer, from all that was said of it."""

from collections import Counter
from collections.abc import Iterable

from feedback_core.model.items import Rating, Review


def label_of(ratings: Iterable[Rating], review: Review | None) -> Rating | None:
    """The team's word comes before the raters' majority. None for a tie, or if it was dismissed."""
    if review and review["status"] == "dismissed":
        return None
    if review and "verdict" in review:
        return review["verdict"]
    if review and "correction" in review:
        return "negative"
    votes = Counter(ratings)
    if votes["positive"] == votes["negative"]:
        return None
    return "positive" if votes["positive"] > votes["negative"] else "negative"


def correction_of(review: Review | None) -> str | None:
    return review.get("correction") if review and review["status"] != "dismissed" else None
