"""What tests of every part share."""

import asyncio
import inspect
import os
import secrets
import socket
from contextlib import suppress

# Seconds. It bounds every wait, and only a failure uses it up.
TIMEOUT = float(os.environ.get("TEST_TIMEOUT", 20))
SECRET = "a secret for tests, long enough to be accepted"


def said(id, content="Some text", **fields):
    """A message: the assistant's if its id starts with `a`, otherwise the user's."""
    return {"id": id, "role": "assistant" if id.startswith("a") else "user", "content": content, **fields}


def turns(count=3):
    """The messages u1, a1, u2, a2 and so on."""
    return [said(f"{who}{turn}") for turn in range(1, count + 1) for who in "ua"]


def free_port():
    """One below the range that the system hands out, so that nothing takes it during a restart."""
    while True:
        port = 10_000 + secrets.randbelow(20_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


async def soon(awaitable):
    return await asyncio.wait_for(awaitable, TIMEOUT)


async def take(stream, count):
    """The next values of an async iterator, such as a feed."""
    return [await soon(anext(stream)) for _ in range(count)]


async def eventually(condition):
    """Polls for a state that nothing announces. Returns the condition's first true value."""
    async with asyncio.timeout(TIMEOUT):
        while True:
            result = condition()
            if result := await result if inspect.isawaitable(result) else result:
                return result
            await asyncio.sleep(0.01)
