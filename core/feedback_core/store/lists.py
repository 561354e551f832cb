"""Reading sessions' current items. Callers that ask together share one trip to the database."""

import asyncio
from collections import OrderedDict
from functools import partial
from typing import NamedTuple

import orjson

from feedback_core.model.errors import SessionNotFound
from feedback_core.model.items import Item
from feedback_core.store.batching import settle
from feedback_core.store.changes import Cursor, read_head
from feedback_core.store.database import Columns, Database, Sql

_CACHE_BYTES = 8 * 1024 * 1024
_ENTRY_OVERHEAD = 400
_SESSION_IDS = Columns("wanted TEXT")


class Listing(NamedTuple):
    """A session's items as of a cursor."""

    cursor: Cursor
    items_json: bytes

    @property
    def items(self) -> list[Item]:
        items: list[Item] = orjson.loads(self.items_json)
        return items


class _Stamped(NamedTuple):
    stamp: str
    items_json: bytes


class Lists:
    """Every answer is checked against the store; the cache only saves reading unchanged items again."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[str, list[asyncio.Future[Listing]]] = {}
        self._running: asyncio.Task[None] | None = None
        self._cache: OrderedDict[str, _Stamped] = OrderedDict()
        self._cached_bytes = 0

    def read(self, session_id: str) -> asyncio.Future[Listing]:
        listing = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(session_id, []).append(listing)
        self._running = self._running or asyncio.create_task(self._run())
        return listing

    async def _run(self) -> None:
        try:
            while self._waiting:
                waiting, self._waiting = self._waiting, {}
                for session_id, outcome in (await self._outcomes(list(waiting))).items():
                    for listing in waiting[session_id]:
                        settle(listing, outcome)
        finally:
            self._running = None

    async def _outcomes(self, session_ids: list[str]) -> dict[str, Listing | Exception]:
        known = {session_id: self._cache.get(session_id) for session_id in session_ids}
        try:
            cursor, found = await self._database.read(partial(_read_lists, known))
        except Exception as error:
            return dict.fromkeys(session_ids, error)
        for session_id, cached in known.items():
            if found.get(session_id) is not cached:
                self._remember(session_id, found.get(session_id))
        return {
            id: Listing(cursor, found[id].items_json) if id in found else SessionNotFound(sessionId=id)
            for id in session_ids
        }

    def _remember(self, session_id: str, items: _Stamped | None) -> None:
        self._cached_bytes += _weight(items) - _weight(self._cache.pop(session_id, None))
        if items:
            self._cache[session_id] = items
        while self._cached_bytes > _CACHE_BYTES:
            self._cached_bytes -= _weight(self._cache.popitem(last=False)[1])


def _weight(items: _Stamped | None) -> int:
    return len(items.items_json) + _ENTRY_OVERHEAD if items else 0


async def _read_lists(known: dict[str, _Stamped | None], sql: Sql) -> tuple[Cursor, dict[str, _Stamped]]:
    cursor = await read_head(sql)
    stamps = await sql.given(
        _SESSION_IDS,
        [(session_id,) for session_id in known],
        "SELECT id, items_stamp FROM given CROSS JOIN sessions WHERE id = wanted",
    )
    found = {id: cached for id, stamp in stamps if (cached := known[id]) and cached.stamp == stamp}
    changed: dict[str, list[bytes]] = {id: [] for id, _ in stamps if id not in found}
    for session_id, item in await sql.given(
        _SESSION_IDS,
        [(session_id,) for session_id in changed],
        """SELECT wanted, c.item FROM given CROSS JOIN items i CROSS JOIN changes c
           WHERE i.session_id = wanted AND c.position = i.position ORDER BY i.first_position""",
    ):
        changed[session_id].append(item)
    found |= {id: _Stamped(stamp, b"[%b]" % b",".join(changed[id])) for id, stamp in stamps if id in changed}
    return cursor, found
