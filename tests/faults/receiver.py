"""A webhook's receiver on loopback, which is often slow or failing, and writes down all it is sent."""

import asyncio
import base64
import time
from contextlib import suppress

from tests.faults.history import WEBHOOK_DELAY, WEBHOOK_KEY, Delivery, now
from tests.faults.wires import read_http

# None hangs up with no answer.
STATUSES = [200] * 30 + [204, 400, 404, 429, 500, 503, None, None]


class Receiver:
    def __init__(self, random, deliveries):
        self._random, self._deliveries = random, deliveries
        self._tasks = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await asyncio.sleep(0)  # Lets the transports finish closing.

    @property
    def flags(self):
        """Those that make a gateway post here."""
        return [
            f"--webhook=http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}/",
            f"--webhook-secret=whsec_{base64.b64encode(WEBHOOK_KEY).decode()}",
            f"--webhook-delay={WEBHOOK_DELAY}",
        ]

    def _accept(self, reader, writer):
        self._tasks.add(task := asyncio.create_task(self._serve(reader, writer)))
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: writer.transport.abort())

    async def _serve(self, reader, writer):
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            while status := self._take(*await read_http(reader)):
                if self._random.random() < 0.05:  # So that faults strike while a request is open.
                    await asyncio.sleep(self._random.uniform(0, 0.1))
                writer.write(f"HTTP/1.1 {status} Status\r\nContent-Length: 0\r\n\r\n".encode())

    def _take(self, head, body):
        fields = (line.split(": ", 1) for line in head.strip().split("\r\n")[1:])
        headers = {name.lower(): value for name, value in fields}
        status = self._random.choice(STATUSES)
        self._deliveries.append(Delivery(now(), time.time(), headers, body, status))
        return status
