"""A reviewer's query has a time limit, and stops when its caller has gone."""

import asyncio
import json

import pytest

from tests.support import eventually
from tests.support.web import post
from tests.support.wire import request

STATS = request("messageFeedback.stats", id=1)


@pytest.fixture
def running(service, monkeypatch):
    """Makes `stats` endless. Has an entry for each that is under way."""
    running = []

    async def stats(*_, **__):
        running.append(True)
        try:
            await asyncio.Event().wait()
        finally:
            running.pop()

    monkeypatch.setattr(service, "stats", stats)
    return running


async def test_past_its_time_a_query_is_stopped_and_names_the_limit(open_gateway, open_wire, running):
    gateway = await open_gateway(query_seconds=0.01)
    wire = await open_wire(gateway)
    for reply in (
        await wire.call("messageFeedback.stats"),
        json.loads((await post(gateway.port, STATS)).text),
    ):
        assert (reply["error"]["code"], reply["error"]["data"]) == (-32029, {"limit": "query-seconds"})
    await eventually(lambda: not running)


@pytest.mark.parametrize("frame", [STATS, [STATS] * 40], ids=["one", "a batch"])
async def test_a_query_stops_when_its_socket_closes(gateway, wire, running, frame):
    await wire.send(frame)
    await eventually(lambda: running)
    await wire.abort()
    await eventually(lambda: not (running or gateway._connections))


@pytest.mark.parametrize("frame", [STATS, [STATS] * 40], ids=["one", "a batch"])
async def test_a_query_stops_when_its_http_connection_closes(gateway, running, frame):
    _, writer = await asyncio.open_connection("127.0.0.1", gateway.port)
    head = "POST /rpc HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: "
    writer.write(f"{head}{len(json.dumps(frame))}\r\n\r\n{json.dumps(frame)}".encode())
    await eventually(lambda: running)
    writer.transport.abort()
    await eventually(lambda: not (running or gateway._listener.shared.tasks))
