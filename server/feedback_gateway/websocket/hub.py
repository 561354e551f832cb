"""Fans the store's change feed out to subscribers: each change is framed once, each socket written once.

A subscription first catches up from the store, at its reader's pace. It then crosses the last gap
on the hub's short tail of recent changes and joins the live ones, with no await in between.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import orjson

from feedback_core import Change, FeedbackService, StorageError
from feedback_core.model.changes import Cursor
from feedback_core.model.values import Json, now_ms
from feedback_gateway.metrics import Metrics
from feedback_gateway.websocket.socket import Close, Socket, text_frame

logger = logging.getLogger(__name__)

_TAIL_BYTES = 1024 * 1024
_CHANGE_OVERHEAD = 500
_RETRY_SECONDS = 0.2


@dataclass(slots=True, eq=False)
class Subscription:
    socket: Socket
    session_id: str | None  # None for the feed of all sessions.
    cursor: Cursor  # It has been sent all up to here. Not updated once the subscription is live.
    replay: bool
    ended: bool = False
    catching_up: asyncio.Task[None] | None = None


class Hub:
    def __init__(self, service: FeedbackService, max_unsent_bytes: int, metrics: Metrics) -> None:
        self._service = service
        self._max_unsent_bytes = max_unsent_bytes
        self._metrics = metrics
        self._live: dict[str | None, set[Subscription]] = {}
        self._tail: deque[Change] = deque()
        self._tail_bytes = 0
        # The tail holds every change after this position.
        self._tail_start = service.listen(self, metrics.commit_size.observe).position

    def close(self) -> None:
        self._service.stop_listening(self)

    def start(self, subscription: Subscription) -> None:
        if not subscription.ended and (subscription.replay or not self._go_live(subscription)):
            subscription.catching_up = asyncio.create_task(self._catch_up(subscription))

    def end(self, subscription: Subscription) -> None:
        subscription.ended = True
        if subscription.catching_up:
            subscription.catching_up.cancel()
        if others := self._live.get(subscription.session_id):
            others.discard(subscription)
            if not others:
                del self._live[subscription.session_id]

    def advanced(self, changes: Sequence[Change]) -> None:
        if not changes:
            return
        self._add_to_tail(changes)
        by_feed: dict[str | None, list[Change]] = {None: list(changes)} if None in self._live else {}
        for change in changes:
            if change.session_id in self._live:
                by_feed.setdefault(change.session_id, []).append(change)
        for session_id, of_feed in by_feed.items():
            self._fan_out(session_id, of_feed)
        self._metrics.feed_lag.set(max(now_ms() - changes[-1].time, 0) / 1000)

    def rewound(self, head: Cursor) -> None:
        self._tail.clear()
        self._tail_bytes, self._tail_start = 0, head.position
        for subscriptions in self._live.values():
            for subscription in subscriptions:
                subscription.socket.start_closing(Close.RECONNECT, "the store lost history")

    def _fan_out(self, session_id: str | None, changes: list[Change]) -> None:
        all_frames, first = _frames(changes, session_id), changes[0].position
        for subscription in self._live[session_id]:
            # A snapshot is read from the store, so it can be ahead of the feed.
            sent = subscription.cursor.position
            frames = all_frames if sent < first else _frames(changes, session_id, after=sent)
            socket = subscription.socket
            if frames and not socket.push(frames, self._max_unsent_bytes) and not socket.is_closing:
                socket.start_closing(Close.TOO_SLOW, "too slow; reconnect with your cursor")
                self._metrics.evictions.inc()

    def _add_to_tail(self, changes: Sequence[Change]) -> None:
        self._tail += changes
        self._tail_bytes += sum(map(_weight, changes))
        while self._tail_bytes > _TAIL_BYTES:
            oldest = self._tail.popleft()
            self._tail_bytes -= _weight(oldest)
            self._tail_start = oldest.position

    def _go_live(self, subscription: Subscription) -> bool:
        session_id, sent = subscription.session_id, subscription.cursor.position
        if sent < self._tail_start:
            return False
        if self._tail and sent < self._tail[-1].position:
            missed = [change for change in self._tail if session_id in (None, change.session_id)]
            if frames := _frames(missed, session_id, after=sent):
                subscription.socket.write(frames)
        self._live.setdefault(session_id, set()).add(subscription)
        return True

    async def _catch_up(self, subscription: Subscription) -> None:
        socket = subscription.socket
        while True:
            await socket.wait_for_reader()
            try:
                page = await self._service.changes_after(subscription.cursor, subscription.session_id)
            except StorageError:
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            except Exception:
                logger.exception("a replay failed")
                page = None
            if page is None:
                socket.start_closing(Close.RECONNECT, "the replay cannot go on")
                return
            if page.changes:
                socket.write(_frames(page.changes, subscription.session_id))
            subscription.cursor = page.through
            if not page.more and self._go_live(subscription):
                subscription.catching_up = None
                return


def _weight(change: Change) -> int:
    return _CHANGE_OVERHEAD + len(change.value or b"")


def _frames(changes: Sequence[Change], session_id: str | None, after: int = -1) -> bytes:
    return b"".join([_frame(change, session_id is None) for change in changes if change.position > after])


def _frame(change: Change, of_all: bool) -> bytes:
    params: Json = {
        "feed": "all" if of_all else "session",
        "sessionId": change.session_id,
        "cursor": change.cursor,
        "event": change.event,
    }
    if of_all and change.actor:  # Raters follow a session's feed, and must not learn each other's names.
        params["actor"] = change.actor
    return text_frame(orjson.dumps({"jsonrpc": "2.0", "method": "session/event", "params": params}))
