"""Fans the store's change feed out to subscribers: each change is framed once, each socket written once.

A subscription first catches up from the store, at its reader's pace. It then crosses the last gap
on the hub's short tail of recent changes and joins the live ones, with no await in between.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import orjson

from feedback_core import Change, StorageError
from feedback_core.model.values import Json, now_ms
from feedback_core.store.changes import Cursor, read_changes
from feedback_core.store.feed import RETRY_SECONDS
from feedback_core.store.store import Store
from feedback_gateway.metrics import Metrics
from feedback_gateway.websocket.socket import Close, Link, text_frame

logger = logging.getLogger(__name__)

_TAIL_BYTES = 1024 * 1024
_CHANGE_OVERHEAD = 500


@dataclass(slots=True, eq=False)
class Subscription:
    link: Link
    session_id: str | None  # None for the feed of all sessions.
    cursor: Cursor  # It has been told all up to here. Stands still once the subscription is live.
    replays: bool
    ended: bool = False
    catching_up: asyncio.Task[None] | None = None


class Hub:
    def __init__(self, store: Store, max_unsent_bytes: int, metrics: Metrics) -> None:
        self._store = store
        self._max_unsent_bytes = max_unsent_bytes
        self._metrics = metrics
        self._live: dict[str | None, set[Subscription]] = {}
        self._tail: deque[Change] = deque()
        self._tail_bytes = 0
        self._tail_start = store.feed.cursor.position  # The tail holds every change after this one.

    def start(self, subscription: Subscription) -> None:
        if not subscription.ended and (subscription.replays or not self._join(subscription)):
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
        self._keep(changes)
        by_feed: dict[str | None, list[Change]] = {None: list(changes)} if None in self._live else {}
        for change in changes:
            if change.session_id in self._live:
                by_feed.setdefault(change.session_id, []).append(change)
        for session_id, news in by_feed.items():
            self._fan_out(session_id, news)
        self._metrics.feed_lag.set(max(now_ms() - changes[-1].time, 0) / 1000)

    def rewound(self) -> None:
        self._tail.clear()
        self._tail_bytes, self._tail_start = 0, self._store.feed.cursor.position
        for subscriptions in self._live.values():
            for subscription in subscriptions:
                subscription.link.hang_up(Close.RECONNECT, "the store lost history")

    def _fan_out(self, session_id: str | None, changes: list[Change]) -> None:
        shared, first = _frames(changes, session_id), changes[0].position
        for subscription in self._live[session_id]:
            # A snapshot is read from the store, so it can be ahead of the feed.
            told = subscription.cursor.position
            frames = shared if told < first else _frames(changes, session_id, after=told)
            link = subscription.link
            if frames and not link.push(frames, self._max_unsent_bytes) and not link.hung_up:
                link.hang_up(Close.TOO_SLOW, "too slow; reconnect with your cursor")
                self._metrics.evictions.inc()

    def _keep(self, changes: Sequence[Change]) -> None:
        self._tail += changes
        self._tail_bytes += sum(map(_weight, changes))
        while self._tail_bytes > _TAIL_BYTES:
            oldest = self._tail.popleft()
            self._tail_bytes -= _weight(oldest)
            self._tail_start = oldest.position

    def _join(self, subscription: Subscription) -> bool:
        session_id, told = subscription.session_id, subscription.cursor.position
        if told < self._tail_start:
            return False
        if self._tail and told < self._tail[-1].position:
            missed = [change for change in self._tail if session_id in (None, change.session_id)]
            if frames := _frames(missed, session_id, after=told):
                subscription.link.write(frames)
        self._live.setdefault(session_id, set()).add(subscription)
        return True

    async def _catch_up(self, subscription: Subscription) -> None:
        link = subscription.link
        while True:
            await link.wait_for_reader()
            read = partial(read_changes, subscription.cursor, subscription.session_id)
            try:
                page = await self._store.database.read(read)
            except StorageError:
                await asyncio.sleep(RETRY_SECONDS)
                continue
            except Exception:
                logger.exception("a replay failed")
                page = None
            if page is None:
                link.hang_up(Close.RECONNECT, "the replay cannot go on")
                return
            if page.changes:
                link.write(_frames(page.changes, subscription.session_id))
            subscription.cursor = page.through
            if not page.more and self._join(subscription):
                subscription.catching_up = None
                return


def _weight(change: Change) -> int:
    return _CHANGE_OVERHEAD + len(change.item_json or b"")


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
