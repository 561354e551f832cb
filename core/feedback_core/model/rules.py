"""Every rule about changing feedback, as pure functions. Each kind of storage calls these.

A message has at most one item. A request names the version that its caller saw, and wins only if
that is still the stored one. A request that asks for what is already true succeeds and changes
nothing, so a caller that lost a reply can always send its request again.
"""

from typing import NamedTuple

from feedback_core.model.errors import NoteBlank, NoteTooLarge, TargetNotFound, VersionConflict
from feedback_core.model.items import Category, Item, Rating

DEFAULT_MAX_NOTE_BYTES = 8192

# What JavaScript's trim() removes. Python's own idea of white space differs, and dsh would not read it.
_BLANKS = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200B))
)


class Put(NamedTuple):
    session_id: str
    message_id: str
    if_version: str | None
    rating: Rating
    note: str | None = None
    category: Category | None = None
    strict: bool = False  # Whether a stale version conflicts even when nothing would change.


class Delete(NamedTuple):
    session_id: str
    message_id: str
    if_version: str | None


class Decision(NamedTuple):
    """The message's item after a request, and whether that takes an event."""

    item: Item | None
    changed: bool


def is_blank(note: str) -> bool:
    return not note.strip(_BLANKS)


def check_note(note: str | None, max_bytes: int) -> None:
    if note is None:
        return
    if is_blank(note):
        raise NoteBlank
    if (size := len(note.encode())) > max_bytes:
        raise NoteTooLarge(maxBytes=max_bytes, actualBytes=size)


def decide(request: Put | Delete, rateable: bool, current: Item | None, now: int, version: str) -> Decision:
    """Applies `request` to one message of an existing session, or raises the refusal."""
    stale = request.if_version != (current["version"] if current else None)
    if isinstance(request, Delete):
        if current and stale:
            raise VersionConflict(current=current)
        return Decision(None, changed=current is not None)

    if not rateable:
        raise TargetNotFound(sessionId=request.session_id, messageId=request.message_id)
    if current and _has_value(current, request) and not (stale and request.strict):
        return Decision(current, changed=False)
    if stale:
        raise VersionConflict(current=current)
    return Decision(_next_item(request, current, now, version), changed=True)


def _has_value(item: Item, put: Put) -> bool:
    return (item["rating"], item.get("note"), item.get("category")) == (put.rating, put.note, put.category)


def _next_item(put: Put, current: Item | None, now: int, version: str) -> Item:
    item: Item = {
        "messageId": put.message_id,
        "rating": put.rating,
        "version": version,
        "createdAt": current["createdAt"] if current else now,
        "updatedAt": max(now, current["updatedAt"]) if current else now,
    }
    if put.note is not None:
        item["note"] = put.note
    if put.category is not None:
        item["category"] = put.category
    return item
