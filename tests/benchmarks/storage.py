"""The size of a store in which long texts come again and again."""

import base64
import random
import sqlite3
from contextlib import closing

import orjson

from tests.benchmarks import servers
from tests.benchmarks.load import Socket
from tests.benchmarks.report import Line


def _prose(words, size):
    return " ".join(f"w{words.randrange(10_000)}" for _ in range(size // 6))


def _turn(words):
    return [
        {"role": role, "content": _prose(words, size)} for role, size in (("user", 120), ("assistant", 480))
    ]


def _one_prompt(words):
    prompt = {"role": "system", "content": _prose(words, 20_000)}
    tools = [{"name": f"tool{n}", "description": _prose(words, 900), "input_schema": {}} for n in range(30)]
    for number in range(5000):
        yield {"sessionId": f"s{number}", "messages": [prompt, *_turn(words)], "tools": tools}


def _one_picture(words):
    url = "data:image/png;base64," + base64.b64encode(words.randbytes(1_500_000)).decode()
    messages = _turn(words)
    messages[0]["content"] = [{"type": "image_url", "image_url": {"url": url}}]
    for number in range(50):  # The system prompt changes, so the picture is behind another message each time.
        yield {"sessionId": "s", "messages": [{"role": "system", "content": f"Turn {number}."}, *messages]}
        messages += _turn(words)


def _size_after_checkpoint(store):
    with closing(sqlite3.connect(store)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return store.stat().st_size


async def storage():
    for case, calls in (
        ("Store of 5,000 sessions with one 20 KB prompt and 30 tools", _one_prompt),
        ("Store of a 50-turn chat that opens with a 2 MB picture", _one_picture),
    ):
        unique = set()
        with servers.scratch() as folder:
            with servers.gateway(folder / "feedback.db") as gateway:
                socket = await Socket.connect(gateway.port)
                for params in calls(random.Random(1)):
                    unique.update(map(orjson.dumps, [*params["messages"], *params.get("tools", [])]))
                    await socket.call("session.sync", **params)
            size = _size_after_checkpoint(folder / "feedback.db")
        yield Line(case, "MB", size / 1e6, sum(map(len, unique)) / 1e6, "its unique input")
