"""When each call of a WebSocket, or of a posted batch, may start.

Calls that name the same session take effect in the order sent. Reads may overlap with reads. Writes
may overlap with writes, because the service applies them in the order in which they start; that is
what lets pipelined puts share a commit. Anything else waits for what came before it.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from feedback_gateway.rpc.frames import Request
from feedback_gateway.rpc.table import METHODS, Order

MAX_CALLS = 256
MAX_BYTES = 1024 * 1024
MAX_READS = 16  # Each may hold a large reply for a client that does not read.


class Job(NamedTuple):
    sessions: Sequence[str | None]  # None stands for the feed of all sessions.
    order: Order
    size: int
    run: Callable[[], Awaitable[None]]


def job_of(request: Request, size: int, run: Callable[[], Awaitable[None]]) -> Job:
    method = METHODS.get(request.method)
    sessions, order = (method.sessions_in(request.params), method.order) if method else ([], Order.READ)
    is_of_all = not sessions and order is Order.EXCLUSIVE
    return Job([None] if is_of_all else sessions, order, size, run)


class CallScheduler:
    __slots__ = ("_bytes", "_call_ended", "_reads", "_running", "_tasks", "_waiting")

    def __init__(self) -> None:
        self._waiting: list[Job] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._running: dict[str | None, tuple[Order, int]] = {}  # What runs on each session, and how many.
        self._reads = self._bytes = 0
        self._call_ended: asyncio.Future[None] | None = None

    @property
    def is_full(self) -> bool:
        return len(self._waiting) + len(self._tasks) >= MAX_CALLS or self._bytes >= MAX_BYTES

    async def finish(self) -> None:
        """Waits until no call is left."""
        while self._tasks:
            await self.wait_for_a_call()

    async def wait_for_a_call(self) -> None:
        """Waits until a call ends."""
        self._call_ended = self._call_ended or asyncio.get_running_loop().create_future()
        await asyncio.shield(self._call_ended)

    def submit(self, job: Job) -> None:
        self._bytes += job.size
        if not self._waiting and self._may_start(job):
            self._start(job)
        else:
            self._waiting.append(job)
            self._start_due()

    def _may_start(self, job: Job) -> bool:
        for session in job.sessions:
            if session in self._running and (
                job.order is Order.EXCLUSIVE or self._running[session][0] is not job.order
            ):
                return False
        return job.order is Order.WRITE or self._reads < MAX_READS

    def _start_due(self) -> None:
        blocked: set[str | None] = set()
        waiting, self._waiting = self._waiting, []
        for job in waiting:
            if blocked.isdisjoint(job.sessions) and self._may_start(job):
                self._start(job)
            else:
                blocked.update(job.sessions)
                self._waiting.append(job)

    def _start(self, job: Job) -> None:
        self._count(job, +1)
        self._tasks.add(asyncio.create_task(self._run(job)))

    async def _run(self, job: Job) -> None:
        try:
            await job.run()
        finally:
            self._tasks.discard(asyncio.current_task())
            self._count(job, -1)
            self._bytes -= job.size
            if self._waiting:
                self._start_due()
            if self._call_ended:
                self._call_ended.set_result(None)
                self._call_ended = None

    def _count(self, job: Job, step: int) -> None:
        if job.order is not Order.WRITE:
            self._reads += step
        for session in job.sessions:
            if count := self._running.pop(session, (job.order, 0))[1] + step:
                self._running[session] = job.order, count
