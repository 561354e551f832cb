"""`answer.problems`: how it grows with the store, what it costs beside an import, and what others notice."""

import asyncio
import random
import resource
import subprocess
import sys
import time
from itertools import accumulate
from statistics import mean, median

import orjson

from feedback_core.model.values import DAY_MS
from tests.benchmarks import answer_stores, servers, sizes
from tests.benchmarks.load import Caller, Socket, putting, time_calls
from tests.benchmarks.report import Line
from tests.support import said
from tests.support.processes import ROOT
from tests.support.traffic import DAYS, QUESTIONS, time_of

TURNS, ROUNDS = 10, 3
MONTH = {"since": time_of(0), "until": time_of(DAYS)}  # The bystander's session is of today, and stays out.
_SYLLABLES = [consonant + vowel for consonant in "bdgklmnprst" for vowel in "aeiou"]
_WORDS = ["".join(random.Random(number).choices(_SYLLABLES, k=1 + number % 4)) for number in range(20_000)]
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def conversation(number, sessions):
    """Ten turns of made-up words. A claim, a topic and a tool go wrong in the second half of the month."""
    draw, messages = random.Random(number), []
    began = time_of(0) + number * (DAYS * DAY_MS - TURNS) // sessions
    is_late = number > sessions / 2
    for turn in range(TURNS):
        question = draw.choice(QUESTIONS)
        messages.append(said(f"u{turn}", f"{_words(draw, 6)}. {question}"))
        if draw.random() < 0.05:
            tool = draw.choice(["search", "track", "book"])
            call = {"type": "tool_use", "id": "c", "name": tool, "input": {}}
            is_error = draw.random() < (0.5 if is_late and tool == "track" else 0.02)
            result = {"type": "tool_result", "tool_use_id": "c", "is_error": is_error, "content": "…"}
            messages += [said(f"a{turn}-call", [call]), said(f"result{turn}", [result])]
        claim = " You have 14 days." if is_late and draw.random() < 0.03 else ""
        answer = said(f"a{turn}", f"{_words(draw, 40)}.{claim}", createdAt=began + turn)
        if draw.random() < (0.2 if claim else 0.1 if is_late and "voucher" in question else 0.01):
            answer["feedback"] = {"rating": "negative"}
        messages.append(answer)
    context = {"userId": f"user-{draw.randrange(sessions)}", "model": f"model-{number % 3}"}
    metadata = {"tenant": f"tenant-{draw.randrange(50)}", "traceId": f"{number:032x}"}
    return {"id": f"s{number:07}", **context, "metadata": metadata, "messages": messages}


def _words(draw, count):
    return " ".join(draw.choices(_WORDS, cum_weights=_ZIPF, k=count))


def _store(folder, answers):
    store, sessions = folder / f"problems-{answers}.db", answers // TURNS
    if not store.exists():
        file, unfinished = folder / "problems.jsonl", folder / "problems-unfinished.db"
        with file.open("wb") as lines:
            lines.writelines(orjson.dumps(conversation(each, sessions)) + b"\n" for each in range(sessions))
        sizes.run_command("import", file, "--store", unfinished)
        file.unlink()
        unfinished.rename(store)
    return store


async def _search(gateway, socket, filter, least):
    """The seconds of one call, and the gateway's CPU time for it."""
    began, busy = time.perf_counter(), gateway.cpu_seconds
    assert len((await socket.call("answer.problems", **filter))["problems"]) >= least
    return time.perf_counter() - began, gateway.cpu_seconds - busy


async def _puts_during(rater, awaitable):
    task, puts = asyncio.ensure_future(awaitable), []
    while not task.done():
        puts += await time_calls(*rater, 1)
        await asyncio.sleep(0.02)
    task.result()
    return puts


async def _bystander(gateway, socket, filter):
    """The mean put in milliseconds, during searches and between them."""
    other = await Socket.connect(gateway.port)
    await other.call("session.erase", sessionId="live")
    await other.call("session.append", sessionId="live", messages=[said("a1")])
    rater, busy, idle = (other, Caller(putting("live", "a1"))), [], []
    for _ in range(ROUNDS):
        idle += await _puts_during(rater, asyncio.sleep(2))
        busy += await _puts_during(rater, _search(gateway, socket, filter, 3))
    return mean(busy) * 1000, mean(idle) * 1000


async def _large_stores(folder):
    stores = _store(folder, 1_000_000), _store(folder, 100_000)
    with servers.gateway(stores[0]) as large, servers.gateway(stores[1]) as medium:
        callers = [(each, await Socket.connect(each.port)) for each in (large, medium)]
        rounds = [[await _search(*each, MONTH, 3) for each in callers] for _ in range(ROUNDS)]
        for kind, name in enumerate(("`answer.problems` on 1,000,000 answers", "Its CPU time")):
            times = [median(each[side][kind] for each in rounds) for side in (0, 1)]
            yield Line(name, "s", *times, "100,000")
        puts = await _bystander(*callers[0], MONTH)
        yield Line("The gateway's peak memory", "MB", large.peak_bytes / 1e6)
        yield Line("A bystander's mean put meanwhile", "ms", *puts, "idle")


async def _month(folder):
    file, store = folder / "month.jsonl", folder / "month.db"
    with file.open("wb") as lines:
        script = ROOT.parent / "shared/quality/month.py"
        subprocess.run(
            [sys.executable, "-B", script, "1"], stdout=lines, stderr=subprocess.DEVNULL, check=True
        )
    before = _cpu_seconds_of_children()
    imported = sizes.run_command("import", file, "--store", store)[0], _cpu_seconds_of_children() - before
    with servers.gateway(store) as gateway:
        socket = await Socket.connect(gateway.port)
        rounds = [await _search(gateway, socket, {}, 5) for _ in range(ROUNDS)]
        for kind, name in enumerate(("`answer.problems` on a month of a bank's chat", "Its CPU time")):
            ours = median(each[kind] for each in rounds)
            yield Line(name, "s", ours, imported[kind], "its import")
        puts = await _bystander(gateway, socket, {"since": 0})
        yield Line("A bystander's mean put meanwhile", "ms", *puts, "idle")


def _cpu_seconds_of_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


async def problems():
    with answer_stores.folder() as folder:
        async for line in _large_stores(folder):
            yield line


async def problems_of_a_month():
    """It needs `../shared/quality` beside the checkout."""
    with servers.scratch() as folder:
        async for line in _month(folder):
            yield line
