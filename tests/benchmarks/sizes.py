"""Costs that must not grow with the data: calls on a long session, and imports."""

import itertools
import resource
import subprocess
import time
from statistics import median

import orjson
import psutil

from tests.benchmarks import servers
from tests.benchmarks.load import Caller, Socket, listing, putting, request, time_calls, value_of
from tests.benchmarks.report import Line
from tests.support import said, turns
from tests.support.processes import COMMAND
from tests.support.wire import vote


async def medians_ms(callers, rounds=20, calls=50):
    """The median time of each (socket, caller). They take turns, so that a change of pace meets all."""
    seconds = [[] for _ in callers]
    for _ in range(rounds):
        for (socket, caller), own in zip(callers, seconds, strict=True):
            own += await time_calls(socket, caller, calls)
    return [median(each) * 1000 for each in seconds]


def _exchanges(first, last):
    """Every third turn is the same, as when a user says "yes"."""
    return [
        said(f"{who}{turn}", f"Sentence {who}{turn if turn % 3 else ''}. " * 10)
        for turn in range(first, last + 1)
        for who in "ua"
    ]


def _sliding(session_id, last, with_ids):
    """Syncs the last ten messages for ever, each time with a new turn."""
    for turn in itertools.count(last + 1):
        messages = [each if with_ids else each | {"id": None} for each in _exchanges(turn - 4, turn)]
        reply = yield request("session.sync", {"sessionId": session_id, "messages": messages})
        assert value_of(reply)["appended"] == 2


async def long_session():
    sessions = {"long": 50_000, "short": 50}
    with servers.gateway() as gateway:
        socket = await Socket.connect(gateway.port)
        for session, count in sessions.items():
            messages = _exchanges(1, count)
            for first in range(0, len(messages), 1000):
                await socket.call(
                    "session.append", sessionId=session, messages=messages[first : first + 1000]
                )
            for turn in range(1, 10):
                await socket.call("messageFeedback.put", **vote(session, f"a{turn}"))
        puts = await medians_ms([(socket, Caller(putting(id, f"a{last}"))) for id, last in sessions.items()])
        lists = await medians_ms([(socket, Caller(listing(id, 10))) for id in sessions])
        cases = {"Put": puts, "List": lists}
        for ids, added in ("with", 0), ("without", 50):  # Few calls, so that the short session stays short.
            callers = [Caller(_sliding(id, last + added, ids == "with")) for id, last in sessions.items()]
            times = await medians_ms([(socket, each) for each in callers], rounds=10, calls=5)
            cases[f"Sync of the last ten messages, {ids} ids,"] = times
    for name, times in cases.items():
        yield Line(f"{name} on a session of 100,000 messages", "ms", *times, "100 messages")


def _adding_turns(prefix, count):
    """Syncs one more turn onto conversations of `count` messages, a new one each time."""
    for number in itertools.count():
        reply = yield request("session.sync", {"sessionId": f"{prefix}{number}", "messages": _chat(count)})
        assert value_of(reply)["appended"] == 2


def _chat(count):
    return [each | {"content": f"Sentence {each['id']}. " * 20} for each in turns(count // 2)]


async def sync():
    counts, rounds, calls = (1000, 100), 20, 5
    with servers.gateway() as gateway:
        socket = await Socket.connect(gateway.port)
        for count, number in itertools.product(counts, range(rounds * calls + 1)):
            await socket.call("session.sync", sessionId=f"{count}-{number}", messages=_chat(count - 2))
        callers = [(socket, Caller(_adding_turns(f"{count}-", count))) for count in counts]
        times = await medians_ms(callers, rounds, calls)
    yield Line("Sync that adds a turn to 1,000 messages", "ms", *times, "100 messages")


def run_command(*args, command=COMMAND):
    """Its seconds, and its peak resident memory in bytes."""
    began, peak = time.perf_counter(), 0
    with psutil.Popen(
        [command, *map(str, args)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
    assert process.returncode == 0, args
    return time.perf_counter() - began, peak


def run_for_cpu(*args, command=COMMAND):
    """Like `run_command`, with the seconds of CPU."""
    began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    _, peak = run_command(*args, command=command)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - began, peak


def run_import(count, with_ids, command=COMMAND):
    with servers.scratch() as folder:
        with (folder / "chats.jsonl").open("wb") as file:
            for number in range(count):
                messages = [said(id, f"Sentence {number} of {id}. " * 10) for id in ("u1", "a1", "u2", "a2")]
                id = f"chat-{number:06}" if with_ids else None
                file.write(orjson.dumps({"id": id, "messages": messages, "label": number % 3 > 0}) + b"\n")
        return run_command("import", file.name, "--store", folder / "feedback.db", command=command)


async def imports():
    """Ids derived from the records are hashes, which land all over each index. So do random UUIDs."""
    for ids, with_ids in (("ascending", True), ("derived", False)):
        rounds = [(*run_import(10_000, with_ids), *run_import(100_000, with_ids)) for _ in range(3)]
        few_seconds, few_bytes, seconds, peak = map(median, zip(*rounds, strict=True))
        case = f"Import of 100,000 conversations, {ids} ids"
        yield Line(case, "s", seconds, few_seconds, "10,000")
        yield Line("Its peak memory", "MiB", peak / 2**20, few_bytes / 2**20, "10,000")
