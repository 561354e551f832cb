"""Sends the backlog to the collector in the background, a batch at a time."""

import asyncio
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future

from feedback_core.delivery.failures import Undelivered
from feedback_core.delivery.otlp import progress
from feedback_core.delivery.otlp.backlog import Batch, Mark, Redactor, read_batch, still_stored
from feedback_core.delivery.otlp.collector import Collector
from feedback_core.delivery.otlp.records import describe, records_of, refusal_notice
from feedback_core.delivery.reader import DurableReader
from feedback_core.store.database import Args, T
from feedback_core.store.store import Store
from feedback_core.store.tables.telemetry import note_watched, skip_unwatched

logger = logging.getLogger(__name__)

MAX_ENTRIES = 256
_STRIKES = 3


class Sender(DurableReader):
    def __init__(self, endpoint: str, redact: Redactor | None) -> None:
        self._collector = Collector(endpoint)
        super().__init__("telemetry", self._collector.name, progress.TelemetryLease())
        self._redact = redact
        self._limit = MAX_ENTRIES
        self._suspect: Mark | None = None
        self._strikes = 0

    async def start(self, store: Store) -> None:
        await store.write(skip_unwatched)
        store.writer.before_commit = note_watched
        await super().start(store)
        logger.info("sending rated conversations to the collector at %s", self._collector.name)

    async def close(self) -> None:
        await super().close()
        self._collector.close()

    async def _deliver_next(self) -> None:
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
                if failure.status:
                    return
                raise
            if not await self._retry_or_drop(batch, failure):
                return
        await self._write_as_holder(progress.advance, self._lease, batch)

    async def _deliver(self, batch: Batch) -> bool:
        """False if some of the batch has been erased, so that it must be read again."""
        if batch.entries and (records := await self._run_blocking(records_of, batch.entries, self._redact)):
            if not await self._store.database.look_up(still_stored, batch):
                return False
            await self._run_blocking(self._collector.send, records)
            self._note_success()
            self._limit = min(2 * self._limit, MAX_ENTRIES)
            self._suspect = None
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
            self._reset_pause()
            return True

    async def _run_blocking(self, job: Callable[[*Args], T], *args: *Args) -> T:
        return await self._with_lease(lambda: _in_daemon_thread(lambda: job(*args)))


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
