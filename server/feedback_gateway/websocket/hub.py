"""Fans the store's change feed out to subscribers: each change is framed once, each socket written once.

A subscription first catches up from the store, at its reader's pace. It then crosses the last gap
on the hub's short tail of recent changes and joins the live ones, with no await in between.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain, takewhile

import orjson

from feedback_core import Change, StorageError
from feedback_core.model.changes import Audience, ChangePage, ChangeType, Cursor, UserGuard
from feedback_core.model.values import Json, now_ms
from feedback_core.runtime import Runtime
from feedback_gateway.access.budgets import Budgets
from feedback_gateway.access.grants import TRUSTED, Grant
from feedback_gateway.metrics import Metrics
from feedback_gateway.websocket.socket import Close, Socket, text_frame

logger = logging.getLogger(__name__)

_TAIL_BYTES = 1024 * 1024
_CHANGE_OVERHEAD = 500
_RETRY_SECONDS = 0.2
# What a subscriber's budget is charged, in bytes. Unlike a list, a replay is encoded for each caller.
_REPLAY_WEIGHT = 4
_WRITE_OVERHEAD = 1024


@dataclass(slots=True, eq=False)
class Subscription:
    socket: Socket
    audience: Audience
    cursor: Cursor  # All changes up to here have been sent. Not updated once the subscription is live.
    replay: bool
    user_guard: UserGuard | None = None
    grant: Grant = TRUSTED
    ended: bool = False
    catching_up: asyncio.Task[None] | None = None

    def limit_to(self, grant: Grant) -> None:
        """From now on it gets only what that token may see."""
        self.grant, required_user = grant, grant.required_user
        if required_user is None:
            self.user_guard = None
        elif not (self.user_guard and self.user_guard.required_user == required_user):
            self.user_guard = UserGuard(required_user, is_own=False)

    def frames_of(self, changes: Iterable[Change]) -> bytes:
        """The frames to send. Call it with each change that its audience sees, once and in order."""
        unsent = [change for change in changes if change.position > self.cursor.position]
        return _frames(filter(self.user_guard.passes, unsent) if self.user_guard else unsent, self.audience)


class Hub:
    def __init__(self, runtime: Runtime, max_unsent_bytes: int, budgets: Budgets, metrics: Metrics) -> None:
        self._runtime = runtime
        self._budgets = budgets
        self._max_unsent_bytes = max_unsent_bytes
        self._metrics = metrics
        self._live: dict[str | None, dict[Audience, set[Subscription]]] = {}  # By session, then by audience.
        self._tail: deque[tuple[Sequence[Change], int]] = deque()  # The latest runs of changes, with sizes.
        self._tail_bytes = 0
        # The tail holds every change after this position.
        self._tail_start = runtime.listen(self, metrics.commit_size.observe).position

    def close(self) -> None:
        self._runtime.stop_listening(self)

    def start(self, subscription: Subscription) -> None:
        if not subscription.ended and (subscription.replay or not self._go_live(subscription)):
            subscription.catching_up = asyncio.create_task(self._catch_up(subscription))

    def end(self, subscription: Subscription) -> None:
        subscription.ended = True
        if subscription.catching_up:
            subscription.catching_up.cancel()
        audience = subscription.audience
        if subscription in (others := self._live.get(audience.session_id, {}).get(audience, set())):
            others.remove(subscription)
            if not others:
                del self._live[audience.session_id][audience]
            if not self._live[audience.session_id]:
                del self._live[audience.session_id]

    def on_advance(self, changes: Sequence[Change]) -> None:
        if not changes:
            return
        self._add_to_tail(changes)
        by_audience: dict[Audience, list[Change]] = {}
        for change in changes:
            for audience in self._audiences_of(change):
                by_audience.setdefault(audience, []).append(change)
        for audience, seen in by_audience.items():
            self._fan_out(audience, seen)
        self._metrics.feed_lag.set(max(now_ms() - changes[-1].time, 0) / 1000)

    def on_rewind(self, head: Cursor) -> None:
        self._tail.clear()
        self._tail_bytes, self._tail_start = 0, head.position
        for audiences in self._live.values():
            for subscription in chain.from_iterable(audiences.values()):
                subscription.socket.start_closing(Close.RECONNECT, "the store lost history")

    def _audiences_of(self, change: Change) -> Iterator[Audience]:
        """The live audiences that see a change. They are looked up: a session may have hundreds of raters."""
        for session_id in (change.session_id, None):
            if live := self._live.get(session_id):
                likely = Audience(session_id, change.rater), Audience(session_id, everything=True)
                for audience in live if change.type == ChangeType.RESET else likely:
                    if audience in live and audience.sees(change):
                        yield audience

    def _fan_out(self, audience: Audience, changes: list[Change]) -> None:
        all_frames, first = _frames(changes, audience), changes[0].position
        actors = {change.actor for change in changes if change.actor}
        for subscription in self._live[audience.session_id][audience]:
            # A snapshot is read from the store, so it can be ahead of the feed.
            gets_all = subscription.cursor.position < first and not subscription.user_guard
            frames = all_frames if gets_all else subscription.frames_of(changes)
            socket = subscription.socket
            if frames and not socket.push(frames, self._max_unsent_bytes) and not socket.is_closing:
                socket.start_closing(Close.TOO_SLOW, "too slow; reconnect with your cursor")
                self._metrics.evictions.inc()
            # Pushes never wait. But a user who follows their own changes on many sockets pays for each copy.
            if subscription.grant.actor in actors and (
                budget := self._budgets.of_subject(subscription.grant)
            ):
                budget.bytes_out.charge(_WRITE_OVERHEAD + len(frames))

    def _add_to_tail(self, changes: Sequence[Change]) -> None:
        size = _CHANGE_OVERHEAD * len(changes) + sum([len(each.value) for each in changes if each.value])
        self._tail.append((changes, size))
        self._tail_bytes += size
        while self._tail_bytes > _TAIL_BYTES:
            oldest, size = self._tail.popleft()
            self._tail_bytes -= size
            self._tail_start = oldest[-1].position

    def _go_live(self, subscription: Subscription) -> bool:
        audience, sent = subscription.audience, subscription.cursor.position
        if sent < self._tail_start:
            return False
        runs = [*takewhile(lambda run: run[0][-1].position > sent, reversed(self._tail))]
        missed = [change for changes, _ in reversed(runs) for change in changes if audience.sees(change)]
        if frames := subscription.frames_of(missed):
            subscription.socket.write(frames)
        self._live.setdefault(audience.session_id, {}).setdefault(audience, set()).add(subscription)
        return True

    async def _catch_up(self, subscription: Subscription) -> None:
        socket = subscription.socket
        while True:
            await socket.wait_for_reader()
            try:
                page = await self._read_page(subscription)
            except StorageError:
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            except Exception:
                logger.exception("a replay failed")
                page = None
            if page is None:
                socket.start_closing(Close.RECONNECT, "the replay cannot go on")
                return
            if frames := subscription.frames_of(page.changes):
                socket.write(frames)
            subscription.cursor = page.through
            if not page.more and self._go_live(subscription):
                subscription.catching_up = None
                return

    async def _read_page(self, subscription: Subscription) -> ChangePage | None:
        budget = self._budgets.of_subject(subscription.grant)
        async with budget.bytes_out.turn() if budget else nullcontext():
            author = None if "review" in subscription.grant.scopes else subscription.grant.actor
            page = await self._runtime.replay(subscription.cursor, subscription.audience, author)
            if budget and page:
                size = page.stored_bytes + _CHANGE_OVERHEAD * len(page.changes)
                budget.bytes_out.charge(_REPLAY_WEIGHT * size)
            return page


def _frames(changes: Iterable[Change], audience: Audience) -> bytes:
    return b"".join([_frame(change, audience.session_id is None) for change in changes])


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
