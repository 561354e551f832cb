"""Puts over kept-alive HTTP, beside those over a socket and beside Arize Phoenix's annotations."""

import asyncio
import itertools
import os
import re
import sys
from contextlib import contextmanager

import httpx
import orjson

from tests.benchmarks import servers
from tests.benchmarks.calls import CALLERS, compare, fill, put
from tests.benchmarks.load import putting
from tests.benchmarks.report import Line
from tests.support import eventually, free_port


class KeptAlive(asyncio.Protocol):
    """Like `load.Socket`, for one request at a time."""

    @classmethod
    async def connect(cls, port):
        return (await asyncio.get_running_loop().create_connection(cls, "127.0.0.1", port))[1]

    def connection_made(self, transport):
        self.write, self._buffer = transport.write, b""

    def data_received(self, data):
        self._buffer += data
        head, ended, body = self._buffer.partition(b"\r\n\r\n")
        if ended and len(body) == int(re.search(rb"content-length: (\d+)", head)[1]):
            assert head.startswith(b"HTTP/1.1 200"), self._buffer
            self._buffer = b""
            self.on_message(body)


def posted(body, path=b"/rpc"):
    head = b"POST %b HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: %d"
    return head % (path, len(body)) + b"\r\n\r\n" + body


def _put_over_http(session_id):
    return putting(session_id, "a2", wrap=posted)


def _span_id(session_id):
    return session_id.encode().hex().ljust(16, "0")


def _annotating(session_id):
    for label in itertools.cycle(["positive", "negative"]):
        result = {"label": label, "explanation": "The second paragraph contradicts the first."}
        annotation = {"span_id": _span_id(session_id), "name": "thumb", "annotator_kind": "HUMAN"}
        body = orjson.dumps({"data": [annotation | {"result": result}]})
        assert orjson.loads((yield posted(body, b"/v1/span_annotations?sync=true")))["data"]


@contextmanager
def _phoenix(command):
    with servers.scratch() as folder:
        settings = {"HOST": "127.0.0.1", "PORT": (port := free_port()), "GRPC_PORT": free_port()}
        settings |= {"WORKING_DIR": folder, "TELEMETRY_ENABLED": "false", "ALLOW_EXTERNAL_RESOURCES": "false"}
        variables = [f"PHOENIX_{name}={value}" for name, value in settings.items()]
        with servers.program(port, "env", *variables, command, "serve") as server:
            yield server


async def _add_spans(phoenix):
    times = {"start_time": "2026-01-01T00:00:00Z", "end_time": "2026-01-01T00:00:01Z"}
    spans = [
        {"name": "answer", "span_kind": "LLM", "status_code": "OK", **times}
        | {"context": {"trace_id": 2 * _span_id(f"s{n}"), "span_id": _span_id(f"s{n}")}}
        for n in range(CALLERS)
    ]
    url = f"http://127.0.0.1:{phoenix.port}/v1/projects/default/spans"
    async with httpx.AsyncClient(trust_env=False) as client:

        async def are_stored():
            return len((await client.get(url)).json()["data"]) == CALLERS

        (await client.post(url, json={"data": spans})).raise_for_status()
        await eventually(are_stored)


async def http():
    with servers.gateway() as gateway:
        await fill(gateway, rated_from=3)
        (_, http_cpu), (_, socket_cpu) = await compare((gateway, _put_over_http, KeptAlive), (gateway, put))
    yield Line("Put over HTTP, server CPU a call", "µs", http_cpu, socket_cpu, "over a socket")


async def phoenix():
    if not (command := os.environ.get("PHOENIX_COMMAND")):
        print("Left out: PHOENIX_COMMAND does not name Arize Phoenix's `phoenix`", file=sys.stderr)
        return
    with servers.gateway() as gateway, _phoenix(command) as peer:
        await fill(gateway, rated_from=3)
        await _add_spans(peer)
        (ours, _), (theirs, _) = await compare(
            (gateway, _put_over_http, KeptAlive), (peer, _annotating, KeptAlive)
        )
    yield Line("Durable puts over HTTP", "/s", ours, theirs, "Arize Phoenix")
