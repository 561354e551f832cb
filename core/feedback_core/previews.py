"""Dry runs. They have no service, since opening one would migrate the store."""

from collections.abc import AsyncGenerator

from feedback_core.operations.erasure import idle_sessions
from feedback_core.store.opening import untouched_snapshot


async def preview_prune(store: str, idle_since: int) -> AsyncGenerator[str]:
    """The ids that `FeedbackService.prune` would erase."""
    async with untouched_snapshot(store) as sql:
        after = ""
        while idle := await idle_sessions(sql, idle_since, after):
            for after in idle:
                yield after
