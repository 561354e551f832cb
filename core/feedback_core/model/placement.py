"""Where appended messages go, as a pure function."""

from collections.abc import Callable, Sequence

from feedback_core.model.errors import MessageConflict, ParentNotFound
from feedback_core.model.messages import Draft


def plan_append(
    session_id: str,
    drafts: Sequence[Draft],
    latest_id: str | None,
    stored_digest: Callable[[str], bytes | None],
) -> list[tuple[Draft, str | None]]:
    """The drafts that are new, each with its parent's id. Raises if any one of them is refused."""
    planned: list[tuple[Draft, str | None]] = []
    digests: dict[str, bytes] = {}
    previous_id = latest_id
    for draft in drafts:
        known = digests.get(draft.id) or stored_digest(draft.id)
        if known is None:
            if draft.parent_id and draft.parent_id not in digests and not stored_digest(draft.parent_id):
                raise ParentNotFound(sessionId=session_id, messageId=draft.id)
            planned.append((draft, draft.parent_id or previous_id))
            digests[draft.id] = draft.digest
        elif known != draft.digest:
            raise MessageConflict(sessionId=session_id, messageId=draft.id)
        if draft.origin == "append":
            previous_id = draft.id
    return planned
