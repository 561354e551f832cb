"""A large dsh home: indexing, memory, idling, and the delay from a write in a log to its push.

    python -m tests.benchmarks.dsh_home

The sessions repeat a turn that the real dsh recorded. Linux only.
"""

import asyncio
import random
import re
import runpy
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from feedback_gateway.client import Client
from tests.support import soon
from tests.support.dsh import Home, Log
from tests.support.processes import ROOT, GatewayProcess

SESSIONS, PROJECTS, EVENTS, LONG_EVENTS = 2_000, 50, 100, 100_000
IDLE_SECONDS = 60  # Long enough for one of the gateway's sweeps.
PUSHES, PUTS = 50, 200


def write_home(folder):
    """Returns the home, and each log with one of its answers. The long log is last, and so the newest."""
    kit, home, logs = runpy.run_path(str(ROOT.parent / "shared/dsh/real_dsh.py")), Home(folder / "home"), []
    for events, count in ((EVENTS, SESSIONS), (LONG_EVENTS, 1)):
        answer = kit["write_long_log"](folder / f"model-{events}", "model", events)[-1]
        [model] = (folder / f"model-{events}").glob("sessions/*/*/*")
        header = kit["read_log"](model)[0]
        frames = model.read_bytes().removeprefix(kit["frame"]([header]))
        for number in range(count):
            log = Log(home, f"session-{events}-{number}", cwd=f"/projects/{number % PROJECTS}")
            log.write(frames)
            logs.append((log, answer))
    return home, logs


async def timed(awaitable):
    began = time.perf_counter()
    await awaitable
    return (time.perf_counter() - began) * 1000


async def calls_while_indexing(client, logs):
    """Lists random short sessions, which at first have mostly not been read yet."""
    chance, times = random.Random(1), []
    while (await client.info())["indexing"]:
        times.append(await timed(client.list(chance.choice(logs[:-1])[0].id)))
        await asyncio.sleep(0.1)
    return times


async def push_delays(client, logs):
    """Appends events as dsh does, every other one to the long log."""
    feed, chance, times = await client.subscribe(), random.Random(2), []
    for number in range(PUSHES):
        log, answer = logs[-1] if number % 2 else chance.choice(logs)
        await asyncio.sleep(chance.uniform(0, 0.2))
        with log.locked():
            item = log.put(answer)
            began = time.perf_counter()
        assert (await soon(anext(feed)))["event"]["data"]["item"] == item
        times.append((time.perf_counter() - began) * 1000)
    feed.close()
    return times


async def put_times(client, log, answer):
    [item], times = await client.list(log.id), []
    for number in range(PUTS):
        began = time.perf_counter()
        item = await client.put(log.id, answer, "positive", if_version=item["version"], note=str(number))
        times.append((time.perf_counter() - began) * 1000)
    return times


def cpu_seconds(gateway):
    return sum(psutil.Process(gateway.process.pid).cpu_times()[:2])


def peak_mb(gateway):
    status = Path(f"/proc/{gateway.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) * 1024 / 1e6


async def figures(folder):
    """Yields each figure's name and value."""
    home, logs = write_home(folder)
    yield "Logs, compressed (MB)", sum(log.path.stat().st_size for log, _ in logs) / 1e6
    with GatewayProcess(folder / "store.db", "--dsh-home", home.path) as gateway:
        began = time.monotonic()
        async with Client(gateway.url) as client:
            calls = await calls_while_indexing(client, logs)
            yield "First indexing (s)", time.monotonic() - began
            yield "First indexing, CPU (s)", cpu_seconds(gateway)
            yield f"List during indexing, median of {len(calls)} (ms)", median(calls)
            yield "List during indexing, slowest (ms)", max(calls)
            assert len([each async for each in client.sessions()]) == len(logs)

            busy = cpu_seconds(gateway)
            await asyncio.sleep(IDLE_SECONDS)
            yield "Idle CPU (% of a core)", (cpu_seconds(gateway) - busy) / IDLE_SECONDS * 100

            delays = await push_delays(client, logs)
            yield "From a write to its push, median (ms)", median(delays)
            yield "From a write to its push, slowest (ms)", max(delays)
            yield "Put on the long log, median (ms)", median(await put_times(client, *logs[-1]))
        yield "Peak memory (MB)", peak_mb(gateway)

        gateway.stop()
        yield "Store (MB)", (folder / "store.db").stat().st_size / 1e6
        gateway.start()
        began = time.monotonic()
        async with Client(gateway.url) as client:
            await calls_while_indexing(client, logs)
        yield "Indexing after a restart (s)", time.monotonic() - began


async def main():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:  # /tmp may be memory.
        async for name, value in figures(Path(folder)):
            print(f"{name:<46}{value:>9.1f}", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
