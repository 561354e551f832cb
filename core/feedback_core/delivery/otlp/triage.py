"""Sorts a batch that failed into what the collector accepts, which is sent, and what it never will.

A status does not tell a bad record from a collector that refuses everything, nor say which record is bad.
So we ask with probes: small records whose time is all that a working collector could object to.

1. Find a probe that is accepted. If there is none, this is an outage and nothing is dropped.
2. Search with probes for the newest time that is refused. Entries up to that time are too old, and are
   dropped without a request each. A refused entry would prove no such thing: it may just be too large.
3. Send the other entries in order, halving each request that fails. Drop an entry that fails alone.

In steps 2 and 3 a failure counts only if the requests just before and after it were accepted.
"""

from bisect import bisect_right
from collections.abc import Awaitable, Callable, Sequence

from opentelemetry.logs import LogRecord

from feedback_core.delivery.failures import Undelivered
from feedback_core.delivery.otlp.backlog import Entry
from feedback_core.delivery.otlp.records import probe
from feedback_core.model.values import now_ms

Send = Callable[[list[LogRecord]], Awaitable[None]]

_TRIES = 3  # For a failure that may be chance, such as a 500. A refusal is believed at once.


class Triage:
    """After `run`, even if it raised, the first `settled` entries have been accepted or dropped."""

    _accepted_time: int  # A probe with this time has been accepted.

    def __init__(self, entries: Sequence[Entry], records: Sequence[list[LogRecord]], send: Send) -> None:
        """`records` holds each entry's records: none if it is withheld. `send` raises Undelivered."""
        self._entries, self._records, self._send = entries, records, send
        self._waiting = [index for index, own in enumerate(records) if own]
        self._dropped: dict[int, str] = {}
        self._last_was_accepted = False

    @property
    def settled(self) -> int:
        return self._waiting[0] if self._waiting else len(self._entries)

    @property
    def dropped(self) -> dict[str, list[Entry]]:
        """The settled entries that were dropped, by cause."""
        by_cause: dict[str, list[Entry]] = {}
        for index, cause in self._dropped.items():
            if index < self.settled:
                by_cause.setdefault(cause, []).append(self._entries[index])
        return by_cause

    async def run(self) -> None:
        """Raises Undelivered if the collector turns out to accept nothing."""
        now = now_ms()
        # OTLP reads a time of 0 as "unknown", and a time in the future says nothing of age.
        times = sorted({time for time in map(self._time_of, self._waiting) if 0 < time <= now})
        await self._find_accepted_time(times, now)
        await self._drop_too_old([time for time in times if time < self._accepted_time])
        await self._send_the_rest()

    async def _find_accepted_time(self, times: list[int], now: int) -> None:
        # Oldest first: once Loki has a record, it refuses those that are over an hour older.
        for time in sorted({*times[:1], *times[-1:], now}):
            failure = await self._attempt([probe(time)])
            if not failure:
                self._accepted_time = time
                return
            if time == now or failure.status is None:  # With no answer, another time will do no better.
                raise failure

    async def _drop_too_old(self, times: list[int]) -> None:
        """Halves the span of time rather than the list, so that one probe covers a whole old conversation."""
        accepted = self._accepted_time
        while times:
            middle = bisect_right(times, (times[0] + accepted) // 2) - 1
            if failure := await self._judge([probe(times[middle])]):
                too_old, times = set(times[: middle + 1]), times[middle + 1 :]
                indexes = [index for index in self._waiting if self._time_of(index) in too_old]
                self._drop(indexes, f"too old, {failure}")
            else:
                accepted, times = times[middle], times[:middle]

    async def _send_the_rest(self) -> None:
        # With nothing dropped, a request for all of them would be the one that has failed.
        size = len(self._waiting) if self._dropped else max(len(self._waiting) // 2, 1)
        while part := self._waiting[:size]:
            records = [record for index in part for record in self._records[index]]
            failure = await (self._judge(records) if len(part) == 1 else self._attempt(records))
            if not failure:
                del self._waiting[:size]
                size *= 2
            elif len(part) == 1:
                self._drop(part, str(failure))
            else:
                size = len(part) // 2

    async def _judge(self, records: list[LogRecord]) -> Undelivered | None:
        """Like `_attempt`, but returns a failure only if these records are to blame for it."""
        for _ in range(_TRIES):
            await self._check_accepting()
            failure = await self._attempt(records)
            await self._check_accepting()
            if not failure or failure.refused:
                break
        return failure

    async def _check_accepting(self) -> None:
        if not self._last_was_accepted and (failure := await self._attempt([probe(self._accepted_time)])):
            raise failure

    async def _attempt(self, records: list[LogRecord]) -> Undelivered | None:
        try:
            await self._send(records)
        except Undelivered as failure:
            self._last_was_accepted = False
            return failure
        self._last_was_accepted = True
        return None

    def _drop(self, indexes: list[int], cause: str) -> None:
        self._dropped |= dict.fromkeys(indexes, cause)
        self._waiting = [index for index in self._waiting if index not in self._dropped]

    def _time_of(self, index: int) -> int:
        return int(self._entries[index].event["time"])
