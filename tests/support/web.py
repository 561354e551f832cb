"""One HTTP request, with nothing added or followed."""

import asyncio
import http.client
import json
from contextlib import closing

from tests.support import TIMEOUT


async def fetch(port, path, method="GET", body=None, **headers):
    """The response, with its body as `text`."""

    def exchange():
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=TIMEOUT)) as connection:
            connection.request(
                method, path, body, headers={name.replace("_", "-"): headers[name] for name in headers}
            )
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    return await asyncio.to_thread(exchange)


def post(port, body, **headers):
    """Posts JSON to /rpc. Bytes are sent as they are, and a tuple of them as chunks."""
    body = body if isinstance(body, bytes | tuple) else json.dumps(body).encode()
    return fetch(port, "/rpc", "POST", body, **{"Content_Type": "application/json"} | headers)
