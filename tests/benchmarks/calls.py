"""What a call costs with 64 callers, each on a session and a socket of its own."""

import time
from statistics import median

from tests.benchmarks import servers
from tests.benchmarks.load import Caller, Socket, connect_many, drive, listing, putting, repeating
from tests.benchmarks.report import Line
from tests.support import turns
from tests.support.postgres import PostgresServer
from tests.support.wire import vote

CALLERS, ITEMS = 64, 10
ROUNDS, SECONDS = 5, 2


async def compare(*loads):
    """For each load, its calls a second and CPU microseconds a call: medians of turns taken."""
    crowds = [await _crowd(*load) for load in loads]
    rounds = [[await _round(*crowd) for crowd in crowds] for _ in range(1 + ROUNDS)][1:]
    return [tuple(map(median, zip(*results, strict=True))) for results in zip(*rounds, strict=True)]


async def _crowd(server, script, kind=Socket):
    sockets = await connect_many(server.port, CALLERS, kind=kind)
    return server, sockets, [Caller(script(f"s{n}")) for n in range(CALLERS)]


async def _round(server, sockets, callers):
    began, cpu = time.perf_counter(), server.cpu_seconds
    calls = await drive(sockets, callers, SECONDS)
    return calls / (time.perf_counter() - began), (server.cpu_seconds - cpu) / calls * 1e6


async def fill(gateway, rated_from=2):
    socket = await Socket.connect(gateway.port)
    for n in range(CALLERS):
        await socket.call("session.append", sessionId=f"s{n}", messages=turns(ITEMS))
        for turn in range(rated_from, ITEMS + 1):
            await socket.call(
                "messageFeedback.put", **vote(f"s{n}", f"a{turn}", note="Short and to the point.")
            )


def put(session_id):
    return putting(session_id, "a1")


async def calls():
    with (
        servers.scratch() as folder,
        servers.gateway() as gateway,
        servers.python_peer("echo") as echo,
        servers.python_peer("plain", folder / "plain.db") as plain,
    ):
        await fill(gateway)
        (puts, put_cpu), (_, list_cpu), (_, echo_cpu), (plain_puts, _) = await compare(
            (gateway, put),
            (gateway, lambda session_id: listing(session_id, ITEMS)),
            (echo, lambda session_id: repeating(next(put(session_id)))),
            (plain, put),
        )
    yield Line("List of 10 items, server CPU a call", "µs", list_cpu, echo_cpu, "bare echo")
    yield Line("Durable put, server CPU a call", "µs", put_cpu, echo_cpu, "bare echo")
    yield Line("Durable puts on SQLite", "/s", puts, plain_puts, "plain gateway")


async def postgres():
    with (
        PostgresServer() as database,
        servers.gateway(database.new_database()) as gateway,
        servers.python_peer("plain", database.new_database()) as plain,
    ):
        await fill(gateway)
        (puts, _), (plain_puts, _) = await compare((gateway, put), (plain, put))
    yield Line("Durable puts on PostgreSQL", "/s", puts, plain_puts, "plain gateway")
