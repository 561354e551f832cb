"""How much of the gateway one caller may use, whatever the number of their connections.

Each subject has a budget, and so has each address that strangers come from. Backends, whose tokens are for
all sessions, have none. Past the rate limit a call is refused. But a refusal costs us about as much as a
call, so past every other part of a budget the caller is made to wait, and we do not read from it meanwhile.
"""

import asyncio
import ipaddress
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from feedback_gateway.access.grants import Grant

KIB, MIB = 1024, 1024 * 1024
DEFAULT_RATE_LIMIT = 50
BURST_SECONDS = 4  # The rate limit lets in this many seconds' worth of calls at once.
SPARE_CALLS = 100  # A second, and at once: the refusals and logins that are answered beyond the rate limit.
LARGE_REQUEST_BYTES = 64 * KIB
# How many of one caller's may be arriving or waiting. Each holds memory, so a further one is cut.
MAX_LARGE_REQUESTS = 32
_SMALL_RESPONSE_BYTES = 16 * KIB
_INGEST_DISCOUNT = 32  # A sync repeats the whole conversation, and only what is new in it is stored.
_SWEEP_SECONDS = 10

Gone = asyncio.Future[None]  # Done once the caller's connection has closed.


class Bucket:
    """A token bucket that may go into debt, so that any one amount gets through and the next waits."""

    __slots__ = ("_burst_seconds", "_full_at", "_queue", "_rate")

    def __init__(self, rate: float, burst: float) -> None:
        self._rate, self._burst_seconds = rate, burst / rate
        self._full_at = 0.0
        self._queue = asyncio.Lock()  # First come, first served, so a quiet connection gets its turn.

    @property
    def is_unused(self) -> bool:
        return self._full_at <= time.monotonic() and not self._queue.locked()

    def seconds_until(self, amount: float) -> float:
        """Until the bucket holds that amount."""
        return max(0, self._full_at + amount / self._rate - self._burst_seconds - time.monotonic())

    def charge(self, amount: float) -> None:
        self._full_at = max(self._full_at, time.monotonic()) + amount / self._rate

    async def spend(self, amount: float, gone: Gone) -> bool:
        """Waits until there is no debt, and charges. False if the caller went while it waited."""
        if self._queue.locked() or self.seconds_until(0):
            turn: asyncio.Future[None] = asyncio.ensure_future(self._charge_in_turn(amount))
            try:
                await asyncio.wait([turn, gone], return_when=asyncio.FIRST_COMPLETED)
                return turn.done()
            finally:
                turn.cancel()
        self.charge(amount)
        return True

    async def _charge_in_turn(self, amount: float) -> None:
        async with self.turn():
            self.charge(amount)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Waits until there is no debt. Others then wait for the block, which is to charge what it used."""
        async with self._queue:
            while seconds := self.seconds_until(0):  # noqa: ASYNC110 (time is what it waits for)
                await asyncio.sleep(seconds)
            yield


class Budget:
    """Each method that waits returns False if the caller went meanwhile. Its request is then dropped."""

    __slots__ = ("_rate_limit", "bytes_in", "bytes_out", "calls", "large_requests", "public_requests")

    def __init__(self, rate_limit: float, scale: float) -> None:
        allowed_at_once = max(BURST_SECONDS * rate_limit, 1)
        self._rate_limit = Bucket(rate_limit, allowed_at_once)
        self.calls = Bucket(rate_limit + SPARE_CALLS, allowed_at_once + SPARE_CALLS)
        self.bytes_in = Bucket(128 * KIB * scale, 2 * MIB * scale)
        self.bytes_out = Bucket(4 * MIB * scale, 32 * MIB * scale)
        # Files, preflights and health checks. All of a product's users may load these through one proxy.
        self.public_requests = Bucket(1000 * scale, 2000 * scale)
        self.large_requests: set[object] = set()  # The connections that have one.

    @property
    def is_unused(self) -> bool:
        buckets = self._rate_limit, self.calls, self.bytes_in, self.bytes_out, self.public_requests
        return all(bucket.is_unused for bucket in buckets) and not self.large_requests

    def take_from_rate_limit(self) -> int:
        """Counts a call and returns 0, or returns the milliseconds until one will be allowed."""
        if (seconds := self._rate_limit.seconds_until(1)) > 1e-6:
            return math.ceil(seconds * 1000)
        self._rate_limit.charge(1)
        return 0

    def admit_large_request(self, connection: object) -> bool:
        """False if there are too many. Otherwise, take it out of `large_requests` when it has been parsed."""
        if len(self.large_requests) < MAX_LARGE_REQUESTS:
            self.large_requests.add(connection)
        return connection in self.large_requests

    async def wait_to_parse(self, size: int, grant: Grant | None, gone: Gone) -> bool:
        discount = _INGEST_DISCOUNT if grant and "ingest" in grant.scopes else 1
        return await self.bytes_in.spend(size / discount, gone)

    async def wait_to_call(self, gone: Gone) -> bool:
        return await self.bytes_out.spend(0, gone) and await self.calls.spend(1, gone)

    async def wait_to_respond(self, size: int, gone: Gone) -> bool:
        if size > _SMALL_RESPONSE_BYTES:
            return await self.bytes_out.spend(size, gone)
        self.bytes_out.charge(size)
        return True


class Budgets:
    """Look a budget up for each use. One that is unused is forgotten."""

    def __init__(self, rate_limit: float) -> None:
        self._rate_limit = rate_limit
        self._scale = max(rate_limit / DEFAULT_RATE_LIMIT, 1)
        self._budgets: dict[tuple[str, str], Budget] = {}
        self._next_sweep = 0.0
        # The rest of a refused request is read and thrown away, so that its sender gets to read the refusal.
        # Nobody is served by that, so all callers share this.
        self.discarded_bytes = Bucket(64 * MIB, 16 * MIB)

    def of_subject(self, grant: Grant) -> Budget | None:
        """None for a backend."""
        return (
            None if grant.sessions is None else self._find(("subject", grant.actor or ""), self._rate_limit)
        )

    def of_strangers(self, network: str) -> Budget:
        return self._find(("network", network), 1)  # No rate limit applies, so they get the spare calls.

    def _find(self, key: tuple[str, str], rate_limit: float) -> Budget:
        if (budget := self._budgets.get(key)) is None:
            if time.monotonic() >= self._next_sweep:
                self._next_sweep = time.monotonic() + _SWEEP_SECONDS
                self._budgets = {each: kept for each, kept in self._budgets.items() if not kept.is_unused}
            budget = self._budgets[key] = Budget(rate_limit, self._scale)
        return budget


def network_of(peer: tuple[str, int] | None) -> str:
    """What counts as one address. With IPv6, a single machine can send from any of a /64."""
    host = peer[0] if peer else ""
    if ":" in host:
        with suppress(ValueError):
            address = ipaddress.IPv6Address(host)
            return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
    return host
