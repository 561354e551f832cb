"""Sending conversations in the background, so that a chat never waits for the gateway.

`record` takes a snapshot of the list (`recording.py`) and queues it behind its session's (`backlog.py`). A
few threads send the queues' first lists (`outbox.py`). `server/browser/server/` has the twins of these for
Node.js, and `tests/recorders` holds both to one suite.
"""

import inspect
import os
import ssl
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Self

from feedback_core.model.context import ScalarOrList
from feedback_gateway.client.recording import snapshot
from feedback_gateway.client.sync import DEFAULT_URL

if TYPE_CHECKING:
    from feedback_gateway.client.outbox import Outbox

MAX_BYTES = 64 * 1024 * 1024
FLUSH_SECONDS = 5.0


class Recorder:
    """Make one for a process, and use it from any thread or event loop, before or after a fork.

    `token` is a JWT, or a plain function that is called for each request, on the recorder's threads.
    Past `max_bytes` of waiting lists, the oldest are dropped. Failures go to the logger
    `feedback_gateway.recorder`.
    """

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        token: str | Callable[[], str] | None = None,
        max_bytes: int = MAX_BYTES,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        import httpx  # Here, so that the async client loads no httpx.

        from feedback_gateway.client.outbox import Outbox
        from feedback_gateway.client.poster import Poster

        if inspect.iscoroutinefunction(token):
            raise TypeError("token must not be an async function, since the recorder's threads call it")
        tls = tls or httpx.create_ssl_context()  # Too slow to leave to the first `record` after a fork.

        def new_outbox() -> Outbox:
            return Outbox(Poster(url, token, tls), max_bytes, FLUSH_SECONDS)

        self._new_outbox, self._outboxes = new_outbox, {os.getpid(): new_outbox()}

    def record(
        self,
        session_id: str,
        messages: Iterable[object],
        *,
        title: str | None = None,
        model: str | None = None,
        user_id: str | None = None,
        metadata: Mapping[str, ScalarOrList | None] | None = None,
        tools: Sequence[object] | None = None,
        sent_at: int | None = None,
        answer_id: str | None = None,
        previous_user_id: str | None = None,
    ) -> str | None:
        """Queues a `sync` of the conversation as it stands now, and returns at once with its answer's id.

        That is the answer's own id, or else `answer_id`, or else one that follows from the list.
        If the list does not end with an answer, it returns `answer_id`.
        """
        params = {"title": title, "model": model, "metadata": metadata, "tools": tools}
        users = {"userId": user_id, "previousUserId": previous_user_id}
        try:
            recording = snapshot(session_id, [*messages], answer_id, sent_at, params | users)
        except ValueError as error:  # One odd value, such as in a tool's result, must not fail the chat.
            self._outbox.report_loss(session_id, error)
            return answer_id
        self._outbox.add(recording, is_dated=sent_at is not None)
        return recording.answer_id or answer_id

    def flush(self, timeout: float | None = FLUSH_SECONDS) -> bool:
        """Blocks until all that was recorded before is stored, and then returns True.

        It returns False after `timeout` seconds, or if a list was refused or dropped since the last flush.
        """
        return self._outbox.flush(timeout)

    def close(self, timeout: float | None = FLUSH_SECONDS) -> bool:
        """Flushes, and gives up on what is left. It also runs at exit."""
        return self._outbox.close(timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _outbox(self) -> "Outbox":
        """A forked child gets its own: it has none of the parent's threads, and must not send its lists."""
        pid = os.getpid()
        return self._outboxes.get(pid) or self._outboxes.setdefault(pid, self._new_outbox())
