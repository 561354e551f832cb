"""Group commit: the writes that arrive during one commit share the next."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from feedback_core.model.errors import FeedbackError, StorageError
from feedback_core.store.batching import gather_arrivals, settle
from feedback_core.store.database import Database, T, WriteSql, WriteWork
from feedback_core.store.feed import ChangeFeed
from feedback_core.store.ledger import Ledger

_BATCH_ROWS = 1024  # A batch takes no further write once it names this many sessions and messages.


class _Write(NamedTuple):
    outcome: asyncio.Future[Any]
    apply: Callable[[Ledger], Any]
    session_id: str | None = None  # None for a write that has a transaction to itself.
    message_ids: Sequence[str] = ()


class Writer:
    """Writes take effect in the order submitted. Each outcome, a refusal too, is told after the commit."""

    def __init__(self, database: Database, feed: ChangeFeed) -> None:
        self.on_commit: Callable[[int], None] = lambda writes: None
        self.before_commit: WriteWork[None] | None = None  # Runs in each commit that logs a change.
        self._database = database
        self._feed = feed
        self._queue: deque[_Write] = deque()
        self._running: asyncio.Task[None] | None = None

    def submit(
        self, session_id: str, message_ids: Sequence[str], apply: Callable[[Ledger], T]
    ) -> Awaitable[T]:
        """Runs `apply` with those rows loaded. It may refuse only before it has changed anything."""
        return self._enqueue(apply, session_id, message_ids)

    def submit_alone(self, apply: Callable[[Ledger], Awaitable[T]]) -> Awaitable[T]:
        """Runs `apply` in a transaction of its own, in which it may use SQL. Any error undoes it."""
        return self._enqueue(apply, None, ())

    async def drain(self) -> None:
        if self._running:
            await asyncio.wait([self._running])

    def _enqueue(
        self, apply: Callable[[Ledger], Any], session_id: str | None, message_ids: Sequence[str]
    ) -> asyncio.Future[Any]:
        outcome = asyncio.get_running_loop().create_future()
        self._queue.append(_Write(outcome, apply, session_id, message_ids))
        self._running = self._running or asyncio.create_task(self._run())
        return outcome

    async def _run(self) -> None:
        try:
            while self._queue:
                await gather_arrivals(self._queue.__len__)
                await self._commit(self._next_batch())
        finally:
            self._running = None

    def _next_batch(self) -> list[_Write]:
        batch = [self._queue.popleft()]
        if batch[0].session_id is not None:
            rows = 1 + len(batch[0].message_ids)
            while self._queue and self._queue[0].session_id is not None and rows < _BATCH_ROWS:
                batch.append(self._queue.popleft())
                rows += 1 + len(batch[-1].message_ids)
        return batch

    async def _commit(self, batch: list[_Write]) -> None:
        try:
            ledger, outcomes = await self._database.write(partial(_apply, batch, self.before_commit))
        except Exception as error:
            if isinstance(error, StorageError):
                # Those behind would wait as long to fail, or overtake a write that their caller sent first.
                batch += self._queue
                self._queue.clear()
            outcomes = [error] * len(batch)
        else:
            self._feed.committed(ledger.start, ledger.changes, ledger.head)
            self.on_commit(len(batch))
        for write, outcome in zip(batch, outcomes, strict=True):
            settle(write.outcome, outcome)


async def _apply(
    batch: list[_Write], before_commit: WriteWork[None] | None, sql: WriteSql
) -> tuple[Ledger, list[object]]:
    ledger = await Ledger.begin(sql)
    wanted: dict[str, list[str]] = {}
    for write in batch:
        if write.session_id is not None:
            wanted.setdefault(write.session_id, []).extend(write.message_ids)
    if wanted:
        await ledger.load(wanted)
        outcomes = [_attempt(write, ledger) for write in batch]
    else:
        outcomes = [await batch[0].apply(ledger)]
    await ledger.flush()
    if before_commit and ledger.changes:
        await before_commit(sql)
    return ledger, outcomes


def _attempt(write: _Write, ledger: Ledger) -> object:
    try:
        return write.apply(ledger)
    except FeedbackError as refusal:
        return refusal.with_traceback(None)
