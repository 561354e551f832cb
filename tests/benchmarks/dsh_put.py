"""A put on a long dsh log, by the gateway and by the real dsh, each on a log of its own."""

import asyncio
import subprocess
import sys
import time
from statistics import median

from tests.benchmarks import servers
from tests.benchmarks.load import Caller, Socket, putting, time_calls
from tests.benchmarks.report import Line
from tests.support.processes import ROOT

KIT = ROOT.parent / "shared/dsh"
SESSION = "session-long"
EVENTS = 10_000, 100_000


async def dsh():
    """The real dsh runs only where there is no network, so this is a process of its own."""
    if not KIT.exists():
        print(f"Left out: the real dsh needs {KIT}", file=sys.stderr)
        return
    command = [sys.executable, KIT / "real_dsh.py", sys.executable, "-m", __name__]
    for line in subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines():
        yield line


def _puts_by_dsh(host, message_id, count):
    seconds, version = [], None
    for number in range(count):
        put = {"messageId": message_id, "rating": "positive", "note": str(number), "ifVersion": version}
        began = time.perf_counter()
        version = host.call("messageFeedback/put", sessionId=SESSION, **put)["value"]["version"]
        seconds.append(time.perf_counter() - began)
    return seconds


async def _compare(kit, events):
    with servers.scratch() as ours, servers.scratch() as theirs:
        our_answer, their_answer = (kit.write_long_log(home, SESSION, events)[-1] for home in (ours, theirs))
        with kit.RealDsh(theirs) as host:
            their_ms = median(_puts_by_dsh(host, their_answer, 15)) * 1000
        with servers.gateway(None, "--dsh-home", ours) as gateway:
            socket = await Socket.connect(gateway.port)
            our_ms = median(await time_calls(socket, Caller(putting(SESSION, our_answer)), 200)) * 1000
    case = f"Put on a dsh log of {events:,} events"
    return Line(case, "ms", our_ms, their_ms, "real dsh", speed_up=True)


if __name__ == "__main__":
    sys.path.append(str(KIT))
    import real_dsh

    for events in EVENTS:
        print(asyncio.run(_compare(real_dsh, events)))
