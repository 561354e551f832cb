"""Sends the backlog to the collector in the background, a batch at a time."""

import asyncio
import logging
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

from feedback_core.delivery.otlp import progress
from feedback_core.delivery.otlp.backlog import Batch, Mark, Redactor, read_batch, still_stored
from feedback_core.delivery.otlp.collector import Collector, Undelivered
from feedback_core.delivery.otlp.records import describe, records_of, refusal_notice
from feedback_core.model.errors import StorageError
from feedback_core.store.database import Args, T, WriteWork
from feedback_core.store.store import Store
from feedback_core.store.tables.telemetry import note_watched, skip_unwatched

logger = logging.getLogger(__name__)

MAX_ENTRIES = 256
GATHER_SECONDS = 0.2  # Lets a burst of puts share one request, and one write of the position.
FIRST_PAUSE_SECONDS = 0.25
MAX_PAUSE_SECONDS = 15.0
_MAX_RETRY_AFTER_SECONDS = 300.0
_STRIKES = 3


class _LeaseLost(Exception):
    """Another gateway holds the lease."""


class Sender:
    _store: Store
    _task: asyncio.Task[None]

    def __init__(self, endpoint: str, redact: Redactor | None) -> None:
        self._collector = Collector(endpoint)
        self._redact = redact
        self._holder = secrets.token_hex(8)
        self._renew_at = 0.0  # When the lease is next renewed; 0 until it is first asked for.
        self._limit = MAX_ENTRIES
        self._pause = FIRST_PAUSE_SECONDS
        self._logged_failure = ""  # The last failure that was logged, until a request succeeds.
        self._suspect: Mark | None = None
        self._strikes = 0

    async def start(self, store: Store) -> None:
        self._store = store
        await store.write(skip_unwatched)
        store.writer.before_commit = note_watched
        self._task = asyncio.create_task(self._run())
        logger.info("sending rated conversations to the collector at %s", self._collector.name)

    async def close(self) -> None:
        """Waits for no collector. What has not been delivered stays in the store."""
        self._task.cancel()
        await asyncio.wait([self._task])
        self._collector.close()
        if self._renew_at:
            with suppress(StorageError, TimeoutError):  # Then it lapses.
                async with asyncio.timeout(1):
                    await self._store.write(progress.give_up_lease, self._holder)

    async def _run(self) -> None:
        while True:
            try:
                await self._step()
            except _LeaseLost:
                await asyncio.sleep(progress.LEASE_SECONDS / 6)
            except Undelivered as failure:
                await self._back_off(f"{self._collector.name}: {failure}", failure.retry_after)
            except StorageError as error:
                await self._back_off(f"the store: {error}")
            except Exception:
                logger.exception("telemetry failed")
                await asyncio.sleep(MAX_PAUSE_SECONDS)

    async def _step(self) -> None:
        feed = self._store.feed
        seen = feed.cursor
        if not await self._store.database.look_up(progress.is_behind):
            await feed.moved_from(seen)
            await asyncio.sleep(GATHER_SECONDS)
        await self._keep_lease()
        batch = await self._store.read(read_batch, self._limit, slow=True)
        try:
            if not await self._deliver(batch):
                return
        except Undelivered as failure:
            if failure.busy:
                raise
            if len(batch.entries) > 1:
                # It may be too large, or hold one record that the collector will never take.
                self._limit = len(batch.entries) // 2
                if failure.answered:
                    return
                raise
            if not await self._retry_or_drop(batch, failure):
                return
        await self._write_as_holder(progress.advance, self._holder, batch)

    async def _deliver(self, batch: Batch) -> bool:
        """False if some of the batch has been erased, so that it must be read again."""
        if batch.entries and (records := await self._run_blocking(records_of, batch.entries, self._redact)):
            if not await self._store.database.look_up(still_stored, batch):
                return False
            await self._run_blocking(self._collector.send, records)
            if self._logged_failure:
                logger.info("telemetry is being delivered again")
            self._limit = min(2 * self._limit, MAX_ENTRIES)
            self._pause, self._logged_failure, self._suspect = FIRST_PAUSE_SECONDS, "", None
        return True

    async def _retry_or_drop(self, batch: Batch, failure: Undelivered) -> bool:
        """Deals with a failure of one entry alone; returns as `_deliver` does.

        No status tells a bad record from a collector that is set up wrongly and refuses all. So the entry
        is dropped only if it fails several times, and again right after another record was accepted.
        """
        [entry] = batch.entries
        self._strikes = self._strikes + 1 if entry.mark == self._suspect else 1
        self._suspect = entry.mark
        if self._strikes < _STRIKES:
            raise failure
        await self._run_blocking(self._collector.send, [refusal_notice(str(failure))])
        try:
            return await self._deliver(batch)
        except Undelivered as last:
            if last.busy:
                raise
            logger.error("dropped %s, which the collector will not take: %s", describe(entry), last)
            self._pause = FIRST_PAUSE_SECONDS
            return True

    async def _back_off(self, cause: str, retry_after: float = 0) -> None:
        if cause != self._logged_failure:
            logger.warning("telemetry is held back, and will be tried again (%s)", cause)
        self._logged_failure = cause
        await asyncio.sleep(max(self._pause, min(retry_after, _MAX_RETRY_AFTER_SECONDS)))
        self._pause = min(2 * self._pause, MAX_PAUSE_SECONDS)

    async def _keep_lease(self) -> None:
        if time.monotonic() >= self._renew_at:
            # Looking first keeps the gateways that stand by off the write lock.
            if not await self._store.database.look_up(progress.is_lease_open, self._holder):
                raise _LeaseLost
            await self._write_as_holder(progress.hold_lease, self._holder)

    async def _write_as_holder(self, work: WriteWork[*Args, bool], *args: *Args) -> None:
        self._renew_at = asked = time.monotonic()
        if not await self._store.write(work, *args):
            raise _LeaseLost
        self._renew_at = asked + progress.LEASE_SECONDS / 3

    async def _run_blocking(self, job: Callable[[*Args], T], *args: *Args) -> T:
        """Runs a job that may block for long, and keeps the lease meanwhile."""
        await self._keep_lease()
        outcome = _in_daemon_thread(lambda: job(*args))
        try:
            while not (await asyncio.wait([outcome], timeout=progress.LEASE_SECONDS / 6))[0]:
                with suppress(StorageError, _LeaseLost):  # The job ends first, so that two never overlap.
                    await self._keep_lease()
            return outcome.result()
        finally:
            if not outcome.cancel():
                outcome.exception()  # Or asyncio would log a failure that came just as we closed.


def _in_daemon_thread(job: Callable[[], T]) -> asyncio.Future[T]:
    """Unlike `asyncio.to_thread`, this lets the process exit while a request hangs."""
    outcome: Future[T] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(job())
            except BaseException as error:
                outcome.set_exception(error)

    threading.Thread(target=run, name="telemetry", daemon=True).start()
    return asyncio.wrap_future(outcome)
