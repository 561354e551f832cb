"""When each of a connection's calls may start.

Calls that name the same session take effect in the order sent. Reads may overlap with reads. Writes
may overlap with writes, because the service applies them in the order in which they start; that is
what lets pipelined puts share a commit. Anything else waits for what came before it.
"""

import asyncio
from collections.abc import Callable, Coroutine
from enum import Enum, auto
from typing import NamedTuple

MAX_CALLS = 256
MAX_BYTES = 1024 * 1024
MAX_READS = 16  # Each may hold a large reply for a peer that does not read.


class Turn(Enum):
    READ = auto()
    WRITE = auto()
    ALONE = auto()


class Job(NamedTuple):
    lanes: tuple[str | None, ...]
    turn: Turn
    size: int
    run: Callable[[], Coroutine[object, object, None]]


class Turns:
    __slots__ = ("_bytes", "_changed", "_lanes", "_reads", "_tasks", "_waiting")

    def __init__(self) -> None:
        self._waiting: list[Job] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._lanes: dict[str | None, tuple[Turn, int]] = {}  # What runs in each, and how many.
        self._reads = self._bytes = 0
        self._changed: asyncio.Future[None] | None = None

    @property
    def is_full(self) -> bool:
        return len(self._waiting) + len(self._tasks) >= MAX_CALLS or self._bytes >= MAX_BYTES

    @property
    def is_idle(self) -> bool:
        return not self._tasks

    async def progress(self) -> None:
        """Waits until a call ends."""
        self._changed = self._changed or asyncio.get_running_loop().create_future()
        await asyncio.shield(self._changed)

    def submit(self, job: Job) -> None:
        self._bytes += job.size
        if not self._waiting and self._may_start(job):
            self._start(job)
        else:
            self._waiting.append(job)
            self._start_due()

    def _may_start(self, job: Job) -> bool:
        for lane in job.lanes:
            if lane in self._lanes and (job.turn is Turn.ALONE or self._lanes[lane][0] is not job.turn):
                return False
        return job.turn is Turn.WRITE or self._reads < MAX_READS

    def _start_due(self) -> None:
        blocked: set[str | None] = set()
        waiting, self._waiting = self._waiting, []
        for job in waiting:
            if blocked.isdisjoint(job.lanes) and self._may_start(job):
                self._start(job)
            else:
                blocked.update(job.lanes)
                self._waiting.append(job)

    def _start(self, job: Job) -> None:
        self._occupy(job, +1)
        self._tasks.add(asyncio.create_task(self._run(job)))

    async def _run(self, job: Job) -> None:
        try:
            await job.run()
        finally:
            self._tasks.discard(asyncio.current_task())
            self._occupy(job, -1)
            self._bytes -= job.size
            if self._waiting:
                self._start_due()
            if self._changed:
                self._changed.set_result(None)
                self._changed = None

    def _occupy(self, job: Job, step: int) -> None:
        if job.turn is not Turn.WRITE:
            self._reads += step
        for lane in job.lanes:
            if count := self._lanes.pop(lane, (job.turn, 0))[1] + step:
                self._lanes[lane] = job.turn, count
