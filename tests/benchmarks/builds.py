"""This build beside another, whose `feedback-gateway` command OTHER_COMMAND names."""

import os
import shutil
import sys
from statistics import median

from tests.benchmarks import answer_stores, fanout, memory, review, servers, sizes
from tests.benchmarks.calls import ITEMS, compare, fill, put
from tests.benchmarks.load import Caller, Socket, connect_many, listing, putting
from tests.benchmarks.report import Line
from tests.support import said
from tests.support.postgres import PostgresServer
from tests.support.processes import COMMAND

OTHER = os.environ.get("OTHER_COMMAND")
BOTH = COMMAND, OTHER


def _cost(case, unit, ours, theirs):
    return Line(case, unit, ours, theirs, "other build")


def _rate(case, ours, theirs):
    return Line(case, "/s", ours, theirs, "other build")


def _medians(rounds):
    return map(median, zip(*rounds, strict=True))


def has_other():
    if not OTHER:
        print("Left out: OTHER_COMMAND does not name another build's command", file=sys.stderr)
    return bool(OTHER)


async def _calls():
    with servers.gateway() as new, servers.gateway(command=OTHER) as old:
        sockets = [await Socket.connect(each.port) for each in (new, old)]
        for gateway, socket in zip((new, old), sockets, strict=True):
            await fill(gateway)
            await socket.call("session.append", sessionId="alone", messages=[said("a1")])
        puts = await compare((new, put), (old, put))
        lists = await compare(*[(each, lambda id: listing(id, ITEMS)) for each in (new, old)])
        one_put = await sizes.medians_ms([(each, Caller(putting("alone", "a1"))) for each in sockets])
        one_list = await sizes.medians_ms([(each, Caller(listing("s0", ITEMS))) for each in sockets])
    yield _cost("List of 10 items, server CPU a call", "µs", lists[0][1], lists[1][1])
    yield _cost("Durable put, server CPU a call", "µs", puts[0][1], puts[1][1])
    yield _cost("List by one caller", "ms", *one_list)
    yield _cost("Put by one caller", "ms", *one_put)
    yield _rate("Durable puts on SQLite", puts[0][0], puts[1][0])
    with (
        PostgresServer() as database,
        servers.gateway(database.new_database()) as new,
        servers.gateway(database.new_database(), command=OTHER) as old,
    ):
        await fill(new)
        await fill(old)
        puts = await compare((new, put), (old, put))
    yield _rate("Durable puts on PostgreSQL", puts[0][0], puts[1][0])


async def _subscribers():
    with servers.gateway() as new, servers.gateway(command=OTHER) as old:
        stages = []
        for gateway in map(fanout.Gateway, (new, old)):
            await gateway.open()
            sockets = await connect_many(gateway.server.port, fanout.SUBSCRIBERS, gateway.subscribe)
            stages.append((gateway, fanout.Audience(sockets)))
        rates = [[await fanout.deliveries_a_second(*stage) for stage in stages] for _ in range(6)][1:]
        delays = [[await fanout.delays(*stage) for stage in stages] for _ in range(5)]
    yield _rate("Deliveries to 1,000 subscribers", *_medians(rates))
    yield _cost("Put to last of 1,000 subscribers, p99", "ms", *fanout.p99s_ms(delays))
    yield _cost("Memory for each idle subscriber", "KiB", *[await memory.idle_kib(each) for each in BOTH])


async def _imports():
    for ids, with_ids in (("ascending", True), ("derived", False)):
        rounds = [[sizes.run_import(20_000, with_ids, each) for each in BOTH] for _ in range(5)]
        (ours, our_bytes), (theirs, their_bytes) = map(_medians, zip(*rounds, strict=True))
        yield _cost(f"Import of 20,000 conversations, {ids} ids", "s", ours, theirs)
    yield _cost("Its peak memory", "MiB", our_bytes / 2**20, their_bytes / 2**20)


def _other_store(folder, items):
    file, store = folder / "chats.jsonl", folder / f"other-{items}.db"
    with file.open("w") as lines:
        lines.writelines(review.conversation(number, plain=True) + "\n" for number in range(items // 10))
    sizes.run_command("import", file, "--store", store, command=OTHER)
    return store


async def _queries():
    with servers.scratch() as folder:
        theirs = _other_store(folder, 100_000)
        ours = shutil.copy(theirs, folder / "migrated.db")
        sizes.run_command(*answer_stores.MIGRATE, ours)
        with servers.gateway(ours) as new, servers.gateway(theirs, command=OTHER) as old:
            sockets = [await Socket.connect(each.port) for each in (new, old)]
            pages = [await review.medians_ms(sockets, "query", filter) for filter in review.FILTERS]
            stats = await review.medians_ms(sockets, "stats", {"groupBy": "model"})
        worst = max(pages, key=lambda times: times[0] / times[1])
        yield _cost(
            f"First page of a query on 100,000 items, highest ratio of {len(pages)} filters", "ms", *worst
        )
        yield _cost("Stats on them by model", "ms", *stats)
        for format in ("jsonl", "dpo"):
            export = "export", "--format", format, "--output", folder / "out", "--store"
            peaks = [
                sizes.run_command(*export, store, command=command)[1] / 1e6
                for store, command in zip((ours, theirs), BOTH, strict=True)
            ]
            yield _cost(f"Peak memory of their export as `{format}`", "MB", *peaks)


async def builds():
    for part in (_calls, _subscribers, _imports, _queries) if has_other() else ():
        async for line in part():
            yield line
