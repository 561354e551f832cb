"""How fast callers may go. Backends, whose tokens are for all sessions, have no such limit."""

import math
import time

BURST_SECONDS = 4
_PACE_SECONDS = 0.01
_PACE_BURST = 100
_PACE_BYTES = 64 * 1024


class RateLimiter:
    """A token bucket for each subject, kept as the time at which it will be full. Full ones are forgotten."""

    def __init__(self, calls_a_second: float) -> None:
        self._interval = 1 / calls_a_second
        self._window = max(BURST_SECONDS, self._interval)
        self._full_at: dict[str, float] = {}
        self._next_sweep = 0.0

    def take(self, subject: str, now: float | None = None) -> int:
        """Counts a call and returns 0, or returns the milliseconds until one will be allowed."""
        now = time.monotonic() if now is None else now
        if now >= self._next_sweep:
            self._full_at = {each: at for each, at in self._full_at.items() if at > now}
            self._next_sweep = now + self._window
        full_at = max(self._full_at.get(subject, now), now) + self._interval
        if (wait := full_at - now - self._window) > 1e-6:
            return math.ceil(wait * 1000)
        self._full_at[subject] = full_at
        return 0


class Pace:
    """Slows what the rate limit does not cover on one connection: logins, strangers' calls and refusals.

    A refusal costs us about as much as a call, so refusing alone would not stop a flood.
    """

    __slots__ = ("_paid_at",)

    def __init__(self) -> None:
        self._paid_at = 0.0

    def count(self, calls: float = 1) -> None:
        self._paid_at = max(self._paid_at, time.monotonic()) + calls * _PACE_SECONDS

    def count_bytes(self, size: int) -> None:
        if size > _PACE_BYTES:
            self.count(size / _PACE_BYTES)

    @property
    def seconds_to_wait(self) -> float:
        return max(0, self._paid_at - time.monotonic() - _PACE_BURST * _PACE_SECONDS)
