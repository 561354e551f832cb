"""Queries, stats and exports on 1,000,000 items, beside the same on fewer."""

import io
import random
from statistics import median
from unittest.mock import patch

import orjson

from feedback_core import CATEGORIES, FeedbackService
from feedback_core.model.values import DAY_MS
from feedback_core.store import batch
from tests.benchmarks import servers
from tests.benchmarks.load import Caller, Socket, asking, time_calls
from tests.benchmarks.report import Line
from tests.benchmarks.sizes import run_command
from tests.support import said

FIRST_DAY, DAYS = 20_000, 100
RARE = {"model": "rare", "category": "other", "rating": "negative", "hasNote": True}
FILTERS = [
    {},
    {"sessionId": "s7"},
    {"messageId": "a7-3"},
    {"model": "unknown"},
    {"since": (FIRST_DAY + 90) * DAY_MS},
    {"until": (FIRST_DAY + 10) * DAY_MS},
    {"rating": "negative", "since": (FIRST_DAY + 40) * DAY_MS, "until": (FIRST_DAY + 50) * DAY_MS},
    {"model": "model-1", "hasNote": False},
    {"model": "unknown", "rating": "positive", "category": "other"},
    *({name: value} for name, value in RARE.items()),
]
# Each of these has only the store's oldest items, which is the worst case for a page of the newest.
OLDEST = {
    "the inbox": {"rating": "negative", "status": "open"},
    "a user": {"userId": "early"},
    "a metadata value": {"metadata": {"prompt": "v0"}},
}


def conversation(number, plain=False):
    """Five questions, each with two rated answers. A `plain` one has no user, metadata or review."""
    chance, messages = random.Random(number), []
    model = "rare" if number % 50 == 0 else f"model-{number % 7}"
    for n in range(10):
        feedback = {"rating": chance.choice(["positive", "positive", "negative"])}
        if chance.random() < 0.3:
            feedback |= {"category": chance.choice(CATEGORIES), "note": f"Note {n} on {number}"}
        messages += [said(f"u{n // 2}", f"Question {n // 2} of {number}?")]
        messages += [said(f"a{number}-{n}", f"Answer {n} to {number}. " * 5, model=model, feedback=feedback)]
        if not plain and number >= 100 and feedback["rating"] == "negative":
            messages[-1]["review"] = {"status": "resolved"}
    context = {
        "userId": "early" if number < 20 else f"user-{number // 20}",
        "metadata": {"prompt": "v0" if number < 100 else f"v{1 + number % 3}", "traceId": f"{number:032x}"},
    }
    return orjson.dumps({"id": f"s{number}", "messages": messages} | ({} if plain else context)).decode()


async def _build(store, items):
    a_day = items // 10 // DAYS
    async with FeedbackService(store, max_note_bytes=8192) as service:
        for day in range(DAYS):
            text = "\n".join(map(conversation, range(day * a_day, (day + 1) * a_day)))
            with patch.object(batch, "now_ms", lambda day=day: (FIRST_DAY + day) * DAY_MS):
                async for record in service.import_file(io.StringIO(text)):
                    assert record.ratings >= 10, record


async def medians_ms(sockets, method, params):
    caller = Caller(asking(f"messageFeedback.{method}", params))
    rounds = [[median(await time_calls(socket, caller, 10)) for socket in sockets] for _ in range(5)]
    return [median(each) * 1000 for each in zip(*rounds, strict=True)]


async def review():
    with servers.scratch() as folder:
        large, small = stores = [folder / f"{name}.db" for name in ("large", "small")]
        for store, items in zip(stores, (1_000_000, 10_000), strict=True):
            await _build(store, items)
        with servers.gateway(large) as first, servers.gateway(small) as second:
            sockets = [await Socket.connect(each.port) for each in (first, second)]
            pages = [await medians_ms(sockets, "query", filter) for filter in FILTERS]
            oldest = {name: await medians_ms(sockets, "query", filter) for name, filter in OLDEST.items()}
            stats = [
                (await medians_ms(sockets, "stats", params))[0]
                for params in ({}, {"groupBy": "model"}, {"model": "model-1"})
            ]
        case = f"First page of a query on 1,000,000 items, slowest of {len(FILTERS)} filters"
        yield Line(case, "ms", *max(pages), "10,000 items")
        for name, times in oldest.items():
            yield Line(f"First page of {name} on them", "ms", *times, "10,000 items")
        yield Line("Stats on them, unfiltered or by model", "ms", max(stats), pages[0][0], "one page")
        for format in ("jsonl", "dpo"):
            seconds, peak = run_command(
                "export", "--format", format, "--store", large, "--output", folder / "out"
            )
            case = f"Peak memory of their export as `{format}` ({seconds:.0f} s)"
            yield Line(case, "MB", peak / 1e6)
