"""The two ways to call a gateway: a socket, and `POST /rpc`.

Both are bare, since the Python client would hide a doubled event or a lost answer.
"""

import asyncio
import json
import re
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidMessage

from tests.support import TIMEOUT
from tests.support.wire import Wire, request

UNAVAILABLE = -32010


class Unreachable(Exception):
    """The connection broke, or could not be opened."""


@asynccontextmanager
async def connected(url):
    try:
        wire = Wire(await connect(url, max_size=None, proxy=None, ping_interval=None))
    except (OSError, InvalidMessage) as error:
        raise Unreachable from error
    try:
        yield wire
    except ConnectionClosed as error:
        raise Unreachable from error
    finally:
        await wire.abort()


@asynccontextmanager
async def connected_by_http(url, tally):
    address, writer = urlsplit(url), None
    try:
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        yield _HttpWire(address.netloc, reader, writer, tally)
    except (ConnectionError, asyncio.IncompleteReadError) as error:  # Not OSError, which includes a hang.
        raise Unreachable from error
    finally:
        if writer:
            writer.transport.abort()


class _HttpWire:
    """One connection that is kept alive."""

    def __init__(self, host, reader, writer, tally):
        self._head = f"POST /rpc HTTP/1.1\r\nHost: {host}\r\nContent-Type: application/json\r\n"
        self._reader, self._writer, self._tally = reader, writer, tally

    async def call(self, method, /, **params):
        body = json.dumps(request(method, params, id=1))
        self._writer.write(f"{self._head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        async with asyncio.timeout(TIMEOUT):
            head, body = await read_http(self._reader)
        assert head.startswith("HTTP/1.1 200 "), head
        response = json.loads(body)
        self._tally["http", method] += "result" in response
        return response


async def read_http(reader):
    """The head and the body of a request or a response."""
    head = (await reader.readuntil(b"\r\n\r\n")).decode()
    return head, await reader.readexactly(int(re.search(r"(?im)^content-length: (\d+)", head)[1]))


async def result_of(wire, method, **params):
    """None if the store was unavailable. No other error is excused, nor is a call that hangs."""
    response = await wire.call(method, **params)
    if "error" in response:
        assert response["error"]["code"] == UNAVAILABLE, response
    return response.get("result")
