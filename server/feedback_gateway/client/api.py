"""The gateway's methods, typed."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, Self, cast

from feedback_core import Category, Filter, Item, Message, Rating, Row, Session, Stats
from feedback_core.model.results import ExportFormat, GroupBy, HistoryEntry
from feedback_core.model.values import Json
from feedback_gateway.client.channel import Channel, Token
from feedback_gateway.client.feed import Feed, Feeds, value_of
from feedback_gateway.protocol import Info

DEFAULT_URL = "ws://127.0.0.1:8765"

Items = list[Item]  # Inside the class, `list` is a method.
SessionIds = list[str]


class Client:
    """Use it with `async with`. `token` is a JWT, or a function that gives a fresh one when needed.

    A call waits through reconnects and storage failures for up to `timeout` seconds. It raises a
    `feedback_core.Refusal` when the rules say no, and `RpcError` for a JSON-RPC error.
    """

    def __init__(
        self,
        url: str = DEFAULT_URL,
        *,
        token: Token | None = None,
        timeout: float | None = 30,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._timeout = timeout
        self._feeds = Feeds()
        self._channel = Channel(url, token, tls, self._feeds)

    async def open(self) -> Self:
        await self._channel.open()
        return self

    async def close(self) -> None:
        self._feeds.close()
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return await self.open()

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def call(self, method: str, params: Mapping[str, Any] | None = None, *, retry: bool = True) -> Any:
        """Any method's JSON-RPC `result`, envelope and all. Without `retry`, -32010 is raised at once."""
        return await self._channel.call(method, params or {}, self._timeout, retry)

    async def info(self) -> Info:
        return cast(Info, await self._value("gateway.info"))

    async def list(self, session_id: str) -> Items:
        return cast(Items, (await self._value("messageFeedback.list", sessionId=session_id))["items"])

    async def put(
        self,
        session_id: str,
        message_id: str,
        rating: Rating,
        *,
        if_version: str | None,
        note: str | None = None,
        category: Category | None = None,
    ) -> Item:
        target = {"sessionId": session_id, "messageId": message_id, "ifVersion": if_version}
        return cast(
            Item,
            await self._value("messageFeedback.put", **target, rating=rating, note=note, category=category),
        )

    async def delete(self, session_id: str, message_id: str, *, if_version: str | None) -> None:
        await self._value(
            "messageFeedback.delete", sessionId=session_id, messageId=message_id, ifVersion=if_version
        )

    async def subscribe(self, session_id: str | None = None, *, cursor: str | None = None) -> Feed:
        """Follows one session, or all. It takes the place of this client's earlier feed of the same."""
        async with asyncio.timeout(self._timeout):
            return await self._feeds.begin(self._channel, session_id, cursor)

    async def append(
        self, session_id: str, messages: Sequence[Mapping[str, Any]], *, title: str | None = None
    ) -> int:
        value = await self._value("session.append", sessionId=session_id, messages=[*messages], title=title)
        return int(value["appended"])

    async def fork(
        self, session_id: str, new_session_id: str, *, through_message_id: str | None = None
    ) -> None:
        await self._value(
            "session.fork",
            sessionId=session_id,
            newSessionId=new_session_id,
            throughMessageId=through_message_id,
        )

    async def erase(self, session_id: str) -> SessionIds:
        """Returns the ids of the session's direct forks, which remain."""
        return cast(SessionIds, (await self._value("session.erase", sessionId=session_id))["forks"])

    def messages(self, session_id: str) -> AsyncIterator[Message]:
        return self._entries("session.read", "messages", sessionId=session_id)

    def sessions(self) -> AsyncIterator[Session]:
        return self._entries("session.list", "sessions")

    def history(self, session_id: str, message_id: str | None = None) -> AsyncIterator[HistoryEntry]:
        return self._entries("messageFeedback.history", "changes", sessionId=session_id, messageId=message_id)

    def query(self, filter: Filter | None = None) -> AsyncIterator[Row]:
        return self._entries("messageFeedback.query", "rows", **_spelled(filter))

    async def stats(self, filter: Filter | None = None, *, group_by: GroupBy | None = None) -> Stats:
        return cast(Stats, await self._value("messageFeedback.stats", **_spelled(filter), groupBy=group_by))

    async def export(self, format: ExportFormat, filter: Filter | None = None) -> AsyncIterator[str]:
        """The file, piece by piece."""
        async for page in self._pages(
            "messageFeedback.export", **_spelled(filter), format=format, limit=1000
        ):
            yield page["text"]

    async def _value(self, method: str, /, **params: Any) -> Any:
        return value_of(await self.call(method, params))

    async def _pages(self, method: str, /, **params: Any) -> AsyncIterator[Json]:
        page = await self._value(method, **params)
        yield page
        while page["nextPage"] is not None:
            page = await self._value(method, **params, page=page["nextPage"])
            yield page

    async def _entries(self, method: str, key: str, /, **params: Any) -> AsyncIterator[Any]:
        async for page in self._pages(method, **params):
            for entry in page[key]:
                yield entry


def _spelled(filter: Filter | None) -> Json:
    return filter.model_dump(by_alias=True, exclude_none=True) if filter else {}
