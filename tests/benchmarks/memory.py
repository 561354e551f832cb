"""Memory for idle connections, and over a long mixed load."""

import asyncio
import itertools
import random
import time

import orjson

from tests.benchmarks import servers
from tests.benchmarks.load import Socket, connect_many, request, value_of
from tests.benchmarks.report import Line
from tests.support import turns
from tests.support.processes import COMMAND
from tests.support.wire import vote

CONNECTIONS = 10_000
SOAK_SECONDS, VISITORS = 600, 50
MIB = 2**20


async def idle_kib(command=COMMAND):
    async def subscribe(socket, number):
        await socket.call("session.subscribe", sessionId=f"s{number}")

    with servers.gateway(command=command) as gateway:
        backend = await Socket.connect(gateway.port)
        for number in range(CONNECTIONS):
            await backend.call("session.append", sessionId=f"s{number}", messages=[])
        before = gateway.resident_bytes
        sockets = await connect_many(gateway.port, CONNECTIONS, subscribe)
        return (gateway.resident_bytes - before) / len(sockets) / 1024


async def idle():
    yield Line("Memory for each of 10,000 idle subscribers", "KiB", await idle_kib())


async def _visit(port, number):
    """A connection's whole life: a new session, its feed, ratings, a look around, and often no goodbye."""
    socket, session, chance = await Socket.connect(port), f"s{number}", random.Random(number)

    async def call(method, **params):
        socket.write(request(method, params))
        while "id" not in orjson.loads(message := await socket.next_message()):
            pass
        return value_of(message)

    await call("session.append", sessionId=session, messages=turns(5), title=f"Visit {number}")
    cursor = (await call("session.subscribe", sessionId=session))["cursor"]
    if chance.random() < 0.1:
        await call("session.subscribe")
    for turn in range(1, 6):
        item = await call(
            "messageFeedback.put", **vote(session, f"a{turn}", note="x" * chance.randint(1, 999))
        )
        await call("messageFeedback.list", sessionId=session)
    await call("messageFeedback.delete", sessionId=session, messageId="a5", ifVersion=item["version"])
    await call("session.subscribe", sessionId=session, cursor=cursor)
    await call(chance.choice(["messageFeedback.query", "messageFeedback.stats", "session.list"]))
    if chance.random() < 0.01:
        await call("session.erase", sessionId=session)
    socket.close()


async def soak():
    numbers, deadline = itertools.count(), time.monotonic() + SOAK_SECONDS

    async def visit_and_return(port):
        while time.monotonic() < deadline:
            await _visit(port, next(numbers))

    with servers.gateway() as gateway:
        async with asyncio.timeout(SOAK_SECONDS + 60), asyncio.TaskGroup() as visitors:
            for _ in range(VISITORS):
                visitors.create_task(visit_and_return(gateway.port))
            await asyncio.sleep(60)
            early = gateway.resident_bytes / MIB
            await asyncio.sleep(SOAK_SECONDS - 61)
            late = gateway.resident_bytes / MIB
    case = f"Memory after ten minutes of mixed load ({next(numbers):,} connections)"
    yield Line(case, "MiB", late, early, "after one minute")
