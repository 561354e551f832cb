"""Queries on 1,000,000 answers, beside another build, a small store and DuckDB, in CPU time."""

import asyncio
import time
from statistics import mean, median

import duckdb

from feedback_core.model.values import DAY_MS
from tests.benchmarks import answer_stores, servers
from tests.benchmarks.builds import OTHER, has_other
from tests.benchmarks.load import Caller, Socket, asking, putting, time_calls
from tests.benchmarks.report import Line
from tests.support import said

MANY, FEW, ROUNDS = 1_000_000, 10_000, 3
LAST_MONTH = (answer_stores.FIRST_DAY + answer_stores.DAYS - 30) * DAY_MS

ON_ITEMS = {
    "`compare` of two prompts": ("messageFeedback.compare", {"by": "metadata.prompt", "a": "v1", "b": "v2"}),
    "`compare` of two models": ("messageFeedback.compare", {"by": "model", "a": "model-1", "b": "model-2"}),
    "Grouping items by metadata": ("messageFeedback.stats", {"groupBy": "metadata.prompt"}),
    "`search` that finds nothing": ("messageFeedback.query", {"search": "zebra"}),
}
# Only the oldest answers have this tool, user and value, which is the worst case for a page of the newest.
PAGES = {
    "plain": {},
    "by signal": {"signal": "tool-error"},
    "by tool": {"tool": "rare"},
    "by user": {"userId": "user-0"},
    "by metadata": {"metadata": {"prompt": "v0"}},
    "by a common word": {"search": "answer"},
}
# The params, and DuckDB's key and condition.
STATS = {
    "by day over a month": (
        {"groupBy": "day", "since": LAST_MONTH},
        f"createdAt // {DAY_MS}",
        f"createdAt >= {LAST_MONTH}",
    ),
    "by a metadata key": ({"groupBy": "metadata.prompt"}, "metadata['prompt']", "true"),
}
_COLUMNS = """{createdAt: 'BIGINT', positive: 'INTEGER', negative: 'INTEGER',
               metadata: 'MAP(VARCHAR, VARCHAR)', signals: 'STRUCT(name VARCHAR)[]',
               review: 'STRUCT(status VARCHAR)'}"""


async def _cpu_ms(server, method, params, calls=1):
    socket, began = await Socket.connect(server.port), server.cpu_seconds
    await time_calls(socket, Caller(asking(method, params)), calls)
    socket.close()
    return (server.cpu_seconds - began) / calls * 1000


async def _in_turns(both, *call):
    rounds = [[await _cpu_ms(server, *call) for server in both] for _ in range(ROUNDS)]
    return map(median, zip(*rounds, strict=True))


async def answers_beside_other():
    if not has_other():
        return
    with (
        answer_stores.folder() as folder,
        servers.gateway(answer_stores.migrated(folder, MANY, OTHER)) as new,
        servers.gateway(answer_stores.imported(folder, MANY, OTHER), command=OTHER) as old,
    ):
        for name, call in ON_ITEMS.items():
            times = await _in_turns((new, old), *call)
            yield Line(name, "ms", *times, "other build", speed_up=True)


async def answers():
    if not has_other():
        return
    with answer_stores.folder() as folder:
        stores = [answer_stores.migrated(folder, count, OTHER) for count in (MANY, FEW)]
        rows = answer_stores.exported(stores[0])
        with servers.gateway(stores[0]) as large, servers.gateway(stores[1]) as small:
            for name, filter in PAGES.items():
                times = await _in_turns((large, small), "answer.query", filter, 100)
                yield Line(f"First page of `answer.query`, {name}", "ms", *times, "10,000 answers")
            async for line in _beside_duckdb(large, rows):
                yield line
            yield await _bystander(large)


async def _beside_duckdb(gateway, rows):
    socket = await Socket.connect(gateway.port)
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute(f"CREATE TABLE answers AS FROM read_json(?, columns = {_COLUMNS})", [str(rows)])
        for name, (params, key, condition) in STATS.items():
            groups = (await socket.call("answer.stats", **params))["groups"]
            counts = [(it["answers"], it["positive"], it["negative"], it["signals"]) for it in groups]
            assert sorted(counts, key=str) == sorted(_duckdb_stats(database, key, condition), key=str)
            rounds = []
            for _ in range(ROUNDS):
                ours, began = await _cpu_ms(gateway, "answer.stats", params, 5), time.process_time()
                for _ in range(5):
                    _duckdb_stats(database, key, condition)
                rounds.append((ours, (time.process_time() - began) / 5 * 1000))
            times = map(median, zip(*rounds, strict=True))
            yield Line(f"`answer.stats` {name}", "ms", *times, "DuckDB")


def _duckdb_stats(database, key, condition):
    is_kept = "review.status IS DISTINCT FROM 'dismissed'"
    groups = database.execute(
        f"""SELECT {key}, count(*), count_if(positive > 0 AND {is_kept}), count_if(negative > 0 AND {is_kept})
            FROM answers WHERE {condition} GROUP BY 1"""
    ).fetchall()
    signals = database.execute(
        f"""SELECT key, signal.name, count(*) FROM (
                SELECT {key} AS key, unnest(signals) AS signal FROM answers
                WHERE {condition} AND len(signals) > 0 AND {is_kept}
            ) GROUP BY 1, 2 ORDER BY 2"""
    ).fetchall()
    return [
        (*counts, {name: count for of, name, count in signals if of == group}) for group, *counts in groups
    ]


async def _bystander(gateway):
    """Puts every 20 ms, in turns on an idle gateway and during each call that reads the whole store."""
    reviewer, rater = await Socket.connect(gateway.port), await Socket.connect(gateway.port)
    await rater.call("session.append", sessionId="live", messages=[said("a1")])
    caller = Caller(putting("live", "a1"))

    async def puts_during(awaitable):
        task, seconds = asyncio.ensure_future(awaitable), []
        while not task.done():
            seconds += await time_calls(rater, caller, 1)
            await asyncio.sleep(0.02)
        await task
        return seconds

    calls = [*ON_ITEMS.values()] + [("answer.stats", it[0]) for it in STATS.values()]
    idle, busy = [], []
    for method, params in calls * ROUNDS:
        idle += await puts_during(asyncio.sleep(1))
        busy += await puts_during(reviewer.call(method, **params))
    await rater.call("session.erase", sessionId="live")
    case = f"A bystander's mean put meanwhile, by the clock (the slowest took {max(busy) * 1000:.0f} ms)"
    return Line(case, "ms", mean(busy) * 1000, mean(idle) * 1000, "idle")
