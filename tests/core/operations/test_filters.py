"""Queries, statistics and exports against a plain list of items, on seeded data."""

import json
import random
from collections import Counter
from datetime import UTC, datetime

import pytest

from feedback_core import Filter
from feedback_core.model.values import DAY_MS
from tests.support import said
from tests.support.marks import both_stores

pytestmark = both_stores

SESSIONS = ["s1", "s2", "S2", "会话", "it's", "gone"]
ANSWERS = [f"a{number}" for number in range(8)]
MODELS = ["small", "Small", "大", None]
CATEGORIES = ["task-result", "other", None]
NOTES = ["ÉCOLE", "100% wrong", "snake_case", "Straße", "a\0b", "太长 👎", 'back\\slash "quoted"', None, None]
TEXTS = ["école", "%", "_", "STRASSE", "\0", "长", "👎", "\\", '"', "e", "", "note", "' OR 1=1 --"]


async def seed(service, clock, dice):
    """Puts, edits, deletes and an erasure over several days. Returns the rows, last changed first."""
    models, rows = {}, {}
    for session in SESSIONS:
        models |= {(session, id): dice.choice(MODELS) for id in ANSWERS}
        await service.append(session, [said(id, model=models[session, id]) for id in ANSWERS])
    for _ in range(120):
        to_midnight = -clock.now % DAY_MS
        clock.now += dice.choices([0, 1, 3_600_000, max(to_midnight - 1, 0), to_midnight], [8, 4, 4, 1, 1])[0]
        key = dice.choice(SESSIONS), dice.choice(ANSWERS)
        version = rows[key]["version"] if key in rows else None
        if dice.random() < 0.15:
            await service.delete(*key, if_version=version)
            rows.pop(key, None)
            continue
        value = {"note": dice.choice(NOTES), "category": dice.choice(CATEGORIES)}
        item = await service.put(*key, dice.choice(["positive", "negative"]), if_version=version, **value)
        if item["version"] != version:
            rows.pop(key, None)
            rows[key] = item | {"sessionId": key[0], "model": models[key]}
    await service.erase("gone")
    return [row for row in reversed(rows.values()) if row["sessionId"] != "gone"]


def filters(rows, dice):
    """Each value alone, then random mixes."""
    times = [row["updatedAt"] for row in dice.sample(rows, 4)]
    times += [times[0] + 1, times[1] // DAY_MS * DAY_MS, times[2] // DAY_MS * DAY_MS + DAY_MS, -5, 2**61]
    choices = {
        "sessionId": SESSIONS,
        "messageId": ANSWERS[:3],
        "rating": ["positive", "negative"],
        "category": ["task-result", "other", "resource-cost"],
        "model": [*MODELS[:3], "", "\0"],
        "hasNote": [True, False],
        "text": TEXTS,
        "since": times,
        "until": times,
    }
    yield {}
    yield from ({name: value} for name, values in choices.items() for value in values)
    for _ in range(20):
        yield dict(zip(["since", "until"], sorted(dice.sample(times, 2)), strict=True))
    for _ in range(60):
        yield {name: dice.choice(choices[name]) for name in dice.sample(list(choices), dice.choice([2, 3]))}


def matches(row, filter):
    tests = {
        "model": lambda model: (row["model"] or "") == model,
        "hasNote": lambda wanted: ("note" in row) == wanted,
        "text": lambda text: "note" in row and text.casefold() in row["note"].casefold(),
        "since": lambda time: time <= row["updatedAt"],
        "until": lambda time: row["updatedAt"] < time,
    }
    return all(
        tests[name](value) if name in tests else row.get(name) == value for name, value in filter.items()
    )


@pytest.fixture(params=[1, 2])
async def cases(service, clock, request):
    dice = random.Random(request.param)
    rows = await seed(service, clock, dice)
    cases = [(Filter(**each), [row for row in rows if matches(row, each)]) for each in filters(rows, dice)]
    assert sum(0 < len(expected) < len(rows) for _, expected in cases) > len(cases) / 2
    return cases


async def test_a_query_gives_the_matching_items_last_changed_first(service, cases, pages):
    for filter, expected in cases:
        found = [row for page in await pages(service.query, filter, limit=11) for row in page["rows"]]
        flat = [row["item"] | {"sessionId": row["sessionId"], "model": row.get("model")} for row in found]
        assert flat == expected, filter


async def test_an_export_holds_the_matching_items(service, cases, pages):
    for filter, expected in cases:
        text = "".join(page["text"] for page in await pages(service.export, "jsonl", filter, limit=11))
        versions = [json.loads(line)["version"] for line in text.splitlines()]
        assert sorted(versions) == sorted(row["version"] for row in expected), filter


async def test_stats_count_the_matching_items_in_all_and_by_group(service, cases):
    def key(row, group_by):
        day = datetime.fromtimestamp(row["updatedAt"] // 1000, UTC).date().isoformat()
        return day if group_by == "day" else row.get(group_by)

    def tally(rows):
        return {"positive": 0, "negative": 0} | Counter(row["rating"] for row in rows)

    for filter, rows in cases:
        for group_by in (None, "model", "category", "day"):
            keys = {key(row, group_by) for row in rows if group_by}
            groups = [
                {"key": each} | tally(row for row in rows if key(row, group_by) == each)
                for each in sorted(keys, key=lambda each: (each is None, each))
            ]
            found = await service.stats(filter, group_by=group_by)
            assert found == tally(rows) | {"groups": groups}, (filter, group_by)
