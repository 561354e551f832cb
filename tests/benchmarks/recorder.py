"""What a recorder costs the chat: the time of `record`, and its memory through an outage."""

import itertools
import json
import logging
import multiprocessing
import random
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

import orjson
import psutil

from feedback_gateway.client import Recorder
from tests.benchmarks.report import Line
from tests.support import free_port

COUNTS = (10, 100, 1000)
CALLS_IN_AN_HOUR = 10 * 3600
ROUNDS = 15
MESSAGES_A_ROUND = 10_000


def chat(count, topic=0):
    """Messages with no ids, which cost the most, since an id must be derived."""
    text = f"A sentence on “topic {topic}”, as long as most are. " * 10
    return [{"role": "assistant" if at % 2 else "user", "content": f"{at}. {text}"} for at in range(count)]


def microseconds(url, count):
    """The calling thread's CPU for `record`, for orjson and for `json.dumps`, in turns."""
    logging.disable()
    recorder, messages = Recorder(url), chat(count)
    sessions, repeats = map(str, itertools.count()), MESSAGES_A_ROUND // count
    calls = [lambda each: recorder.record(next(sessions), each, user_id="ann"), orjson.dumps, json.dumps]
    times = [[] for _ in calls]
    for _ in range(2 * ROUNDS):
        for call, own in zip(calls, times, strict=True):
            began = time.thread_time()
            for _ in range(repeats):
                call(messages)
            own.append((time.thread_time() - began) / repeats * 1e6)
    recorder.close(0)
    return [median(own[ROUNDS:]) for own in times]  # The first half is to warm up.


def mebibytes(url, longest):
    """The most that resident memory grew, with a new session at each call."""
    logging.disable()
    recorder, process, lengths = Recorder(url), psutil.Process(), random.Random(0)
    start = peak = process.memory_info().rss
    for number in range(CALLS_IN_AN_HOUR):
        recorder.record(str(number), chat(2 * lengths.randint(1, longest // 2), number))
        peak = max(peak, process.memory_info().rss)
    recorder.close(0)
    return (peak - start) / 2**20


def in_new_process(function, *args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def in_node(*args):
    command = ["node", "--expose-gc", Path(__file__).with_suffix(".mjs"), json.dumps(args)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


async def recorder():
    url = f"http://127.0.0.1:{free_port()}"
    for count in COUNTS:
        ours, encoder, dumps = in_new_process(microseconds, url, count)
        case = f"`record` of {count:,} messages"
        yield Line(f"{case}, Python", "µs", ours, dumps, "`json.dumps`")
        yield Line(f"{case}, Python", "µs", ours, encoder, "orjson")
        ours, to_bytes, to_text = in_node("microseconds", url, count, ROUNDS, MESSAGES_A_ROUND // count)
        yield Line(f"{case}, Node.js", "µs", ours, to_bytes, "`JSON.stringify` to UTF-8")
        yield Line(f"{case}, Node.js", "µs", ours, to_text, "`JSON.stringify` alone")
    for longest in (4, 100):
        case = f"Memory in an hour's outage, lists of up to {longest}"
        yield Line(f"{case}, Python", "MiB", in_new_process(mebibytes, url, longest))
        yield Line(f"{case}, Node.js", "MiB", in_node("mebibytes", url, longest, CALLS_IN_AN_HOUR))
