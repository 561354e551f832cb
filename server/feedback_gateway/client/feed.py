"""A subscription that outlives any one socket."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from feedback_core import FeedbackError, Item, SessionNotFound
from feedback_core.model.changes import Audience
from feedback_core.model.values import Json, now_ms
from feedback_gateway.client.channel import Channel
from feedback_gateway.client.wire import given, result_of, value_of
from feedback_gateway.protocol import Code, Notification, RpcError, Subscribed

MAX_UNREAD = 10_000
RETRY_SECONDS = 1.0
# Errors that end by themselves or by an operator's hand, so a feed that has begun outlasts them.
_PASSING = (Code.OVER_LIMIT, Code.SESSION_LOCKED, Code.LOG_UNREADABLE)


class Feed:
    """Iterate over it for each change, once and in order. `Client.subscribe` makes one.

    When what was missed cannot be replayed, it yields a `session/reset` of its own: list again. On
    the feed of all sessions, that one's `sessionId` is empty.
    """

    def __init__(
        self, channel: Channel, audience: Audience, cursor: str | None, on_close: Callable[[], object]
    ) -> None:
        self.items: list[Item] = []  # A session's items when the feed began, unless it was recovered.
        self.recovered = False
        self.cursor = cursor  # Of the last notification yielded. Keep it to resume in another process.
        self._channel, self._audience, self._on_close = channel, audience, on_close
        self._received = cursor  # Of the last notification taken from the socket.
        self._unread: deque[Notification] = deque()
        self._news = asyncio.Event()
        self._live = self._begun = self._gone = self._overflowed = self._closed = False
        self._failure: FeedbackError | None = None
        self._call_id = 0
        self._retry: asyncio.TimerHandle | None = None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Notification:
        while not self._unread:
            if self._closed:
                raise StopAsyncIteration
            if self._overflowed and not self._failure:
                self._resume()
            await self._wait()
        notification = self._unread.popleft()
        self.cursor = notification["cursor"]
        return notification

    def close(self) -> None:
        """Ends the feed, and any loop over it."""
        if not self._closed:
            self._end()
            self._unread.clear()
            self._on_close()
            with suppress(FeedbackError):
                self._channel.send(
                    "session.unsubscribe", {"sessionId": self._audience.session_id}, lambda _: None, True
                )

    async def _begin(self) -> None:
        self._resume()
        while not self._begun and not self._closed:
            await self._wait()

    async def _wait(self) -> None:
        if self._failure:
            raise self._failure
        self._news.clear()
        await self._news.wait()

    def _end(self, failure: FeedbackError | None = None) -> None:
        self._pause()
        self._closed, self._failure = failure is None, failure
        self._news.set()

    def _pause(self) -> None:
        self._live = False
        self._channel.forget(self._call_id)
        if self._retry:
            self._retry.cancel()

    def _resume(self) -> None:
        self._pause()
        self._overflowed = False
        session_id, rater, everything = self._audience
        params = given(
            sessionId=session_id, cursor=self._received, rater=rater, everything=everything or None
        )
        self._call_id = self._channel.send("session.subscribe", params, self._answered, resend=True)

    def _answered(self, response: Json) -> None:
        try:
            reply: Subscribed = value_of(result_of(response))
        except FeedbackError as error:
            may_pass = isinstance(error, RpcError) and error.code in _PASSING
            if not self._begun or not (may_pass or isinstance(error, SessionNotFound)):
                self._end(error)
                return
            if not may_pass and not self._gone:
                self._gone = True
                self._reset()
            self._retry = asyncio.get_running_loop().call_later(RETRY_SECONDS, self._resume)
            return
        self._received, self._live, self._gone = reply["cursor"], True, False
        if not self._begun:
            self._begun, self.cursor = True, reply["cursor"]
            self.items, self.recovered = reply.get("items", []), reply["recovered"]
            self._news.set()
        elif not reply["recovered"]:
            self._reset()

    def _notified(self, notification: Notification) -> None:
        if not self._live:
            return
        self._received = notification["cursor"]
        self._unread.append(notification)
        self._news.set()
        if len(self._unread) >= MAX_UNREAD:
            # The gateway keeps the rest for us, and replays it once these have been read.
            self._live, self._overflowed = False, True

    def _reset(self) -> None:
        session_id = self._audience.session_id or ""
        self._unread.append(
            {
                "feed": "session" if session_id else "all",
                "sessionId": session_id,
                "cursor": self._received or "",
                "event": {
                    "type": "session/reset",
                    "seq": None,
                    "time": now_ms(),
                    "data": {"sessionId": session_id},
                },
            }
        )
        self._news.set()


class Feeds:
    """A client's feeds. It hands each one its notifications, and resumes them on a new socket."""

    def __init__(self) -> None:
        self._feeds: dict[str | None, Feed] = {}

    async def begin(self, channel: Channel, audience: Audience, cursor: str | None) -> Feed:
        session_id = audience.session_id
        if replaced := self._feeds.get(session_id):
            replaced._end()
        feed = self._feeds[session_id] = Feed(
            channel, audience, cursor, lambda: self._feeds.pop(session_id, None)
        )
        try:
            await feed._begin()
        except BaseException:
            feed.close()
            raise
        return feed

    def close(self) -> None:
        while self._feeds:
            self._feeds.popitem()[1]._end()

    def connected(self) -> None:
        for feed in self._feeds.values():
            if not (feed._overflowed or feed._failure):
                feed._resume()

    def notified(self, notification: Notification) -> None:
        if feed := self._feeds.get(None if notification["feed"] == "all" else notification["sessionId"]):
            feed._notified(notification)

    def ended(self, error: FeedbackError) -> None:
        for feed in self._feeds.values():
            feed._end(error)
