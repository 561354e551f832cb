"""Telling 1,000 subscribers: how many deliveries a second, and how soon the last is told."""

import asyncio
import os
import shutil
import time
from contextlib import ExitStack, asynccontextmanager
from itertools import chain
from statistics import median, quantiles

import orjson

from tests.benchmarks import servers
from tests.benchmarks.load import Socket, connect_many, frame, request, value_of
from tests.benchmarks.report import Line
from tests.support import free_port, turns
from tests.support.wire import vote

SUBSCRIBERS, BURST = 1000, 16
ROUNDS, SECONDS = 5, 2
PUTS_A_SECOND, LATENCY_SAMPLES = 20, 100
MARK = b"MARKED"


class Audience:
    """Counts the marks that reach its sockets. Parsing the frames would make the client the bottleneck."""

    def __init__(self, sockets):
        self._sockets, self._awaited = sockets, 0
        for socket in sockets:
            socket.on_data = self._counter()

    def expect(self, messages):
        """A future for when every socket has had that many more."""
        self._awaited += messages * len(self._sockets)
        self._told = asyncio.get_running_loop().create_future()
        return self._told

    def keep_alive(self):
        for socket in self._sockets:
            socket.write(frame(b"", 0x8A))

    def _counter(self):
        tail = b""

        def count(data):
            nonlocal tail
            marks = data.count(MARK) + (tail + data[: len(MARK) - 1]).count(MARK)
            tail, self._awaited = (tail + data[1 - len(MARK) :])[1 - len(MARK) :], self._awaited - marks
            if marks and not self._awaited:
                self._told.set_result(time.perf_counter())

        return count


class Gateway:
    """Like each peer below, it can subscribe a socket, and publish a number of messages in one write."""

    def __init__(self, server):
        self.server, self._items = server, {}

    async def open(self):
        self._socket = await Socket.connect(self.server.port)
        await self._socket.call("session.append", sessionId="s", messages=turns(BURST))

    async def subscribe(self, socket, _):
        await socket.call("session.subscribe", sessionId="s")

    async def publish(self, count):
        self._socket.write(b"".join(self._flip(f"a{n + 1}") for n in range(count)))
        for _ in range(count):
            item = value_of(await self._socket.next_message())
            self._items[item["messageId"]] = item

    def _flip(self, message_id):
        item = self._items.get(message_id, {})
        rating = "negative" if item.get("rating") == "positive" else "positive"
        put = vote("s", message_id, rating, note=MARK.decode(), ifVersion=item.get("version"))
        return request("messageFeedback.put", put)

    async def notification(self):
        """A real one, for the peers to send."""
        socket = await Socket.connect(self.server.port)
        await self.subscribe(socket, 0)
        await self.publish(1)
        message = await socket.next_message()
        socket.close()
        return message


class Relay:
    """A peer that stores nothing, known by what it must be sent."""

    def __init__(self, server, subscribe, publish, hello=None):
        self.server, self._subscribe, self._publish, self._hello = server, subscribe, publish, hello

    async def open(self):
        self._socket = await Socket.connect(self.server.port)
        await self._greet(self._socket)
        self._socket.on_data = lambda _: None

    async def subscribe(self, socket, _):
        await self._greet(socket)
        socket.write(self._subscribe)
        await socket.next_message()

    async def publish(self, count):
        self._socket.write(self._publish * count)

    async def _greet(self, socket):
        if self._hello:
            await socket.next_message()
            socket.write(self._hello)


def _broadcast(stack, message):
    return Relay(stack.enter_context(servers.python_peer("broadcast")), frame(b"subscribe"), frame(message))


def _nats(stack, message):
    port, config = free_port(), stack.enter_context(servers.scratch()) / "nats.conf"
    listener = f'websocket {{ listen: "127.0.0.1:{port}", no_tls: true }}'
    config.write_text(f'listen: "127.0.0.1:-1"\nping_interval: "1h"\n{listener}')
    server = stack.enter_context(servers.program(port, "nats-server", "-c", config, "-l", os.devnull))
    publish = b"PUB s %d\r\n%b\r\n" % (len(message), message)
    return Relay(
        server, frame(b"SUB s 1\r\nPING\r\n"), frame(publish), frame(b'CONNECT {"verbose":false}\r\n')
    )


def _rpc_websockets(stack, message):
    port = free_port()
    server = stack.enter_context(servers.program(port, "node", servers.PEERS / "rpc-websockets.cjs", port))
    return Relay(
        server, request("rpc.on", ["session/event"]), request("publish", orjson.loads(message)["params"])
    )


@asynccontextmanager
async def _stages(*peers):
    """The gateway and those peers, each with its audience."""
    with ExitStack() as stack:
        gateway = Gateway(stack.enter_context(servers.gateway()))
        await gateway.open()
        message = await gateway.notification()
        relays = [start(stack, message) for start in peers]
        for relay in relays:
            await relay.open()
        yield [
            (each, Audience(await connect_many(each.server.port, SUBSCRIBERS, each.subscribe)))
            for each in (gateway, *relays)
        ]


async def _tell(publisher, audience, count):
    """The seconds until the last subscriber has them."""
    told, began = audience.expect(count), time.perf_counter()
    async with asyncio.timeout(30):
        await publisher.publish(count)
        return await told - began


async def deliveries_a_second(publisher, audience):
    audience.keep_alive()
    bursts, began = 0, time.perf_counter()
    while time.perf_counter() < began + SECONDS:
        await _tell(publisher, audience, BURST)
        bursts += 1
    return bursts * BURST * SUBSCRIBERS / (time.perf_counter() - began)


async def delays(publisher, audience):
    audience.keep_alive()
    await asyncio.sleep(0.2)
    seconds = []
    for _ in range(LATENCY_SAMPLES):
        seconds.append(await _tell(publisher, audience, 1))
        await asyncio.sleep(1 / PUTS_A_SECOND - seconds[-1])
    return seconds


def p99s_ms(rounds):
    """Of each stage, given each round's `delays` of all stages."""
    return [quantiles(chain(*parts), n=100)[-1] * 1000 for parts in zip(*rounds, strict=True)]


async def fanout():
    peers = {"`broadcast()`": _broadcast}
    if shutil.which("nats-server"):
        peers["NATS"] = _nats
    if (servers.PEERS / "node_modules/rpc-websockets").exists():
        peers["rpc-websockets"] = _rpc_websockets
    async with _stages(*peers.values()) as stages:
        rounds = [[await deliveries_a_second(*stage) for stage in stages] for _ in range(1 + ROUNDS)][1:]
    ours, *theirs = map(median, zip(*rounds, strict=True))
    for name, rate in zip(peers, theirs, strict=True):
        yield Line("Deliveries to 1,000 subscribers, bursts of 16", "/s", ours, rate, name)


async def latency():
    async with _stages(_broadcast) as stages:
        rounds = [[await delays(*stage) for stage in stages] for _ in range(ROUNDS)]
    ours, theirs = p99s_ms(rounds)
    yield Line("Put to last of 1,000 subscribers, p99", "ms", ours, theirs, "`broadcast()`")
