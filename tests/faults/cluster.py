"""Three gateway processes on one store, and the faults that can befall them."""

import asyncio
import os
import resource
import signal
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from tests.faults.timers import main_with_short_timers
from tests.support import eventually, free_port
from tests.support.postgres import PostgresServer
from tests.support.processes import GatewayProcess
from tests.support.proxy import Proxy

GATEWAYS = 3


@asynccontextmanager
async def open_cluster(backend, random, tally, flags):
    async with AsyncExitStack() as stack:
        cluster = {"sqlite": SqliteCluster, "postgres": PostgresCluster}[backend](random, tally)
        await cluster.start(stack, flags)
        yield cluster


class Cluster:
    """Each fault is a method that returns once the fault has been mended."""

    def __init__(self, random, tally):
        self._random, self._tally = random, tally

    async def start(self, stack, flags):
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.gateways = []
        for store in await self._open_stores(stack):
            gateway = GatewayProcess(
                store, *flags, port=free_port(), forked=True, entry=main_with_short_timers
            )
            self.gateways.append(await asyncio.to_thread(stack.enter_context, gateway))
        self._doors = [await stack.enter_async_context(Proxy(gateway.url)) for gateway in self.gateways]
        self.urls = [door.url for door in self._doors]

    @property
    def faults(self):
        return [self.kill_a_gateway, self.kill_all_gateways, self.pause_a_gateway, self.cut_client_sockets]

    async def kill_a_gateway(self):
        await self._restart([self._random.choice(self.gateways)])

    async def kill_all_gateways(self):
        """On SQLite this is the database's restart: the first to come back recovers the write-ahead log."""
        await self._restart(self.gateways)

    async def pause_a_gateway(self):
        pid = self._random.choice(self.gateways).process.pid
        os.kill(pid, signal.SIGSTOP)
        await asyncio.sleep(self._random.uniform(0.05, 0.5))
        os.kill(pid, signal.SIGCONT)

    async def cut_client_sockets(self):
        await self._cut(self._doors)

    async def _cut(self, proxies):
        """First holds the traffic for a moment, so that some of it is lost on the way."""
        chosen = self._random.sample(proxies, self._random.randint(1, len(proxies)))
        for proxy in chosen:
            proxy.freeze()
        await asyncio.sleep(self._random.uniform(0, 0.05))
        for proxy in chosen:
            proxy.cut()
            proxy.thaw()

    async def _restart(self, gateways):
        for gateway in gateways:
            assert gateway.process.is_running, f"a gateway ended by itself:\n{gateway.log}"
            gateway.kill()
        await asyncio.gather(*(asyncio.to_thread(gateway.start) for gateway in gateways))


class SqliteCluster(Cluster):
    async def _open_stores(self, stack):
        self._path = self._folder / "feedback.db"
        return [self._path] * GATEWAYS

    @property
    def faults(self):
        return [*super().faults, self.fill_the_disk]

    async def fill_the_disk(self):
        """No file may be written past some byte, which tears the commit that gets there."""
        log_bytes = min(Path(f"{self._path}-wal").stat().st_size, 2**20)
        failures = self._tally["unavailable"]
        self._limit_files(int(self._random.random() * log_bytes))
        await eventually(lambda: self._tally["unavailable"] > failures + 10)
        self._limit_files(resource.RLIM_INFINITY)

    def _limit_files(self, size):
        for gateway in self.gateways:
            resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


class PostgresCluster(Cluster):
    async def _open_stores(self, stack):
        # With these settings a crash loses the latest commits, unless gateways overrule it as they should.
        self._server = stack.enter_context(PostgresServer(synchronous_commit="off", wal_writer_delay="10s"))
        url = self._server.new_database()
        self._lines = [await stack.enter_async_context(Proxy(url)) for _ in range(GATEWAYS)]
        return [line.url for line in self._lines]

    @property
    def faults(self):
        return [
            *super().faults,
            self.restart_the_database,
            self.crash_the_database,
            self.cut_database_sockets,
        ]

    async def restart_the_database(self):
        await asyncio.to_thread(self._server.stop, "fast")
        await asyncio.to_thread(self._server.start)

    async def crash_the_database(self):
        await asyncio.to_thread(self._server.stop, "immediate")
        await asyncio.to_thread(self._server.start)

    async def cut_database_sockets(self):
        await self._cut(self._lines)
