"""Reading sessions' current items. Callers that ask together share one transaction."""

import asyncio
from collections import OrderedDict
from typing import NamedTuple

from feedback_core.model.changes import Cursor, Listing
from feedback_core.model.errors import SessionNotFound
from feedback_core.store.database import Database, Sql
from feedback_core.store.table import IDS
from feedback_core.store.tables.head import read_head
from feedback_core.store.writer import resolve

_CACHE_BYTES = 8 * 1024 * 1024
_ENTRY_OVERHEAD = 400


class _CachedList(NamedTuple):
    stamp: str
    items_json: bytes


class ItemLists:
    """Every answer is checked against the store; the cache only saves reading unchanged items again."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[str, list[asyncio.Future[Listing]]] = {}
        self._running: asyncio.Task[None] | None = None
        self._cache: OrderedDict[str, _CachedList] = OrderedDict()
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
                        resolve(listing, outcome)
        finally:
            self._running = None

    async def _outcomes(self, session_ids: list[str]) -> dict[str, Listing | Exception]:
        known = {session_id: self._cache.get(session_id) for session_id in session_ids}
        try:
            cursor, found = await self._database.read(_read_lists, known)
        except Exception as error:
            return dict.fromkeys(session_ids, error)
        for session_id, cached in known.items():
            if found.get(session_id) is not cached:
                self._remember(session_id, found.get(session_id))
        return {
            id: Listing(cursor, found[id].items_json) if id in found else SessionNotFound(sessionId=id)
            for id in session_ids
        }

    def _remember(self, session_id: str, items: _CachedList | None) -> None:
        self._cached_bytes += _weight(items) - _weight(self._cache.pop(session_id, None))
        if items:
            self._cache[session_id] = items
        while self._cached_bytes > _CACHE_BYTES:
            self._cached_bytes -= _weight(self._cache.popitem(last=False)[1])


def _weight(items: _CachedList | None) -> int:
    return len(items.items_json) + _ENTRY_OVERHEAD if items else 0


async def _read_lists(
    sql: Sql, known: dict[str, _CachedList | None]
) -> tuple[Cursor, dict[str, _CachedList]]:
    cursor = (await read_head(sql)).cursor
    stamps = await sql.fetch_bulk(
        IDS,
        [(session_id,) for session_id in known],
        "SELECT id, items_stamp FROM input_rows CROSS JOIN sessions WHERE id = wanted",
    )
    found = {id: cached for id, stamp in stamps if (cached := known[id]) and cached.stamp == stamp}
    changed: dict[str, list[bytes]] = {id: [] for id, _ in stamps if id not in found}
    for session_id, item in await sql.fetch_bulk(
        IDS,
        [(session_id,) for session_id in changed],
        """SELECT wanted, c.value FROM input_rows CROSS JOIN items i CROSS JOIN changes c
           WHERE i.session_id = wanted AND c.position = i.position ORDER BY i.first_position""",
    ):
        changed[session_id].append(item)
    found |= {
        id: _CachedList(stamp, b"[%b]" % b",".join(changed[id])) for id, stamp in stamps if id in changed
    }
    return cursor, found
