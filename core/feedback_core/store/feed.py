"""The store's changes as they are committed, by any process, in one order and with none left out."""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial
from typing import Protocol

from feedback_core.model.errors import StorageError
from feedback_core.store.changes import Change, Cursor, read_changes, read_head
from feedback_core.store.database import Database

logger = logging.getLogger(__name__)

RETRY_SECONDS = 0.2


class FeedListener(Protocol):
    """Is called on the event loop, and must neither wait nor fail."""

    def advanced(self, changes: Sequence[Change]) -> None:
        """The feed's cursor has moved on past these."""

    def rewound(self) -> None:
        """An older copy of the store was put back, so what was told before may not have happened."""


class ChangeFeed:
    def __init__(self, database: Database, cursor: Cursor) -> None:
        self.cursor = cursor
        self.listeners: list[FeedListener] = []
        self._database = database
        self._behind = asyncio.Event()
        self._moved = asyncio.Event()
        self._tasks = [asyncio.create_task(self._watch()), asyncio.create_task(self._read())]

    def committed(self, start: Cursor, changes: Sequence[Change], end: Cursor) -> None:
        """Takes this process's own commit. It need not be read back unless another's came before it."""
        if start != self.cursor:
            self._behind.set()
        elif changes:
            self._advance(changes, end)

    async def moved_from(self, cursor: Cursor) -> None:
        """Waits until the feed stands elsewhere than at `cursor`."""
        while self.cursor == cursor:
            await self._moved.wait()

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)

    async def _watch(self) -> None:
        while True:
            await self._database.await_news()
            self._behind.set()

    async def _read(self) -> None:
        while True:
            await self._behind.wait()
            self._behind.clear()
            try:
                await self._read_page()
            except Exception as error:
                if not isinstance(error, StorageError):
                    logger.exception("reading the change feed failed")
                await asyncio.sleep(RETRY_SECONDS)
                self._behind.set()

    async def _read_page(self) -> None:
        after = self.cursor
        page = await self._database.read(partial(read_changes, after, None))
        if page is None:
            logger.warning("the store has lost history; was an older copy put back?")
            self._move(await self._database.look_up(read_head))
            for listener in self.listeners:
                listener.rewound()
            return
        # A commit of our own may have moved the cursor during the read.
        if page.through.position > self.cursor.position:
            self._advance(
                [each for each in page.changes if each.position > self.cursor.position], page.through
            )
        if page.more:
            self._behind.set()

    def _advance(self, changes: Sequence[Change], through: Cursor) -> None:
        self._move(through)
        for listener in self.listeners:
            listener.advanced(changes)

    def _move(self, cursor: Cursor) -> None:
        self.cursor = cursor
        self._moved.set()
        self._moved.clear()
