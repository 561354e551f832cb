"""What keeping the tables of answers costs a sync, an import and a migration, in CPU time."""

import itertools
from statistics import median

from tests.benchmarks import answer_stores, servers, sizes
from tests.benchmarks.builds import BOTH, OTHER, has_other
from tests.benchmarks.load import Caller, Socket, request, time_calls, value_of
from tests.benchmarks.report import Line
from tests.support import said

SYNCS, IMPORTED, ROUNDS = 500, 30_000, 5


def _chatting():
    """Chats of five turns, each of which is synced after every turn."""
    for number in itertools.count():
        context = {"userId": f"user-{number}", "metadata": {"prompt": "v1", "traceId": f"{number:032x}"}}
        messages = []
        for turn in range(5):
            messages += [said(f"{who}{turn}", f"Sentence {turn} of {number}. " * 20) for who in "ua"]
            params = {"sessionId": f"s{number}", "messages": messages, "model": "model-1", **context}
            assert value_of((yield request("session.sync", params)))["appended"] == 2


async def _sync_cpu_us(server, socket, caller):
    began = server.cpu_seconds
    await time_calls(socket, caller, SYNCS)
    return (server.cpu_seconds - began) / SYNCS * 1e6


def _import_cpu_seconds(file, command):
    with servers.scratch() as folder:
        return sizes.run_for_cpu("import", file, "--store", folder / "feedback.db", command=command)[0]


async def answer_writes():
    if not has_other():
        return
    with servers.gateway() as new, servers.gateway(command=OTHER) as old:
        callers = [(each, await Socket.connect(each.port), Caller(_chatting())) for each in (new, old)]
        rounds = [[await _sync_cpu_us(*each) for each in callers] for _ in range(1 + ROUNDS)][1:]
    yield Line("Sync of one turn", "µs", *map(median, zip(*rounds, strict=True)), "other build")
    with servers.scratch() as folder:
        file = answer_stores.write_conversations(folder, IMPORTED)
        rounds = [[_import_cpu_seconds(file, command) for command in BOTH] for _ in range(ROUNDS)]
    times = map(median, zip(*rounds, strict=True))
    yield Line(f"Import of {IMPORTED:,} rated answers", "s", *times, "other build")


async def migration():
    if not has_other():
        return
    with answer_stores.folder() as folder:
        runs = [answer_stores.migrate(folder, answers, OTHER) for answers in (100_000, 1_000_000)]
    (few_seconds, _), (seconds, peak) = runs
    yield Line("Migration of 1,000,000 answers", "s", seconds, few_seconds, "100,000")
    yield Line("Its peak memory", "MB", peak / 1e6)
