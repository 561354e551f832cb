"""Pages of queries, history and exports."""

import asyncio
import json
import random
from collections import Counter
from functools import partial

import pytest

from feedback_core import BadPage, Filter
from feedback_core.model.paging import PAGE_BYTES
from feedback_core.operations import examples
from tests.support import said, turns
from tests.support.marks import both_stores

pytestmark = both_stores


def items_in(page):
    if "rows" in page:
        return [row["item"] for row in page["rows"]]
    if "changes" in page:
        return [each["event"]["data"]["item"] for each in page["changes"] if "item" in each["event"]["data"]]
    return [json.loads(line) for line in page["text"].splitlines()]


@pytest.fixture
def methods(service):
    return {
        "query": service.query,
        "session's query": partial(service.query, Filter(session_id="s")),
        "history": partial(service.history, "s"),
        "export": partial(service.export, "jsonl"),
    }


@pytest.fixture(params=["query", "session's query", "history", "export"])
def method(methods, request):
    return methods[request.param]


async def rate_all(service, count, **fields):
    await service.append("s", turns(count))
    puts = [service.put("s", f"a{n}", "positive", if_version=None, **fields) for n in range(1, count + 1)]
    return {item["messageId"]: item for item in await asyncio.gather(*puts)}


async def test_paging_neither_skips_nor_repeats_an_unchanged_item_while_another_gateway_writes(
    service, open_service, method, clock
):
    items = await rate_all(service, 80)
    other, dice = await open_service(), random.Random(1)
    unchanged = {items.pop(id)["version"] for id in list(items)[::2]}

    async def churn(id):
        version = items[id] and items[id]["version"]
        if dice.random() < 0.4:
            items[id] = await other.delete("s", id, if_version=version)
        else:
            rating = dice.choice(["positive", "negative"])
            items[id] = await other.put("s", id, rating, note=str(dice.random()), if_version=version)

    seen, page = Counter(), {"nextPage": None}
    while not seen or page["nextPage"]:
        clock.now += dice.choice([-5, 0, 0, 5])
        changes = map(churn, dice.sample(list(items), 3))
        page, *_ = await asyncio.gather(method(limit=7, page=page["nextPage"]), *changes)
        seen.update(item["version"] for item in items_in(page))
    assert unchanged <= seen.keys()
    assert set(seen.values()) == {1}


@pytest.mark.parametrize(
    ("limit", "sizes"), [({}, [100, 4]), ({"limit": 52}, [52, 52]), ({"limit": 1000}, [104])]
)
async def test_a_page_holds_its_limit_and_the_last_one_says_so(service, method, pages, limit, sizes):
    await rate_all(service, 104)
    assert [len(items_in(page)) for page in await pages(method, **limit)] == sizes


@pytest.mark.parametrize(("note_bytes", "sizes"), [(150_000, [4, 1]), (PAGE_BYTES, [1] * 5)])
async def test_a_page_ends_once_it_passes_512_kib(open_service, method, pages, note_bytes, sizes):
    await rate_all(await open_service(max_note_bytes=note_bytes), 5, note="x" * note_bytes)
    assert [len(items_in(page)) for page in await pages(method)] == sizes


async def test_junk_and_the_pages_of_other_methods_are_refused(service, methods):
    await rate_all(service, 2)
    methods = [methods["query"], methods["history"], methods["export"], partial(service.export, "csv")]
    tokens = [(await method(limit=1))["nextPage"] for method in methods]
    for method, own in zip(methods, tokens, strict=True):
        for token in {*tokens, "", "junk", own + "\n", own + "9" * 30} - {own}:
            with pytest.raises(BadPage):
                await method(page=token)
        for limit in (0, 1001):
            with pytest.raises(ValueError, match="limit"):
                await method(limit=limit)


@pytest.mark.parametrize("format", ["jsonl", "kto"])
async def test_a_paged_export_reads_each_long_conversation_once(service, pages, monkeypatch, format):
    for session in "stuvw":
        await service.append(session, [said("u", "x" * PAGE_BYTES), said("a")])
        await service.put(session, "a", "positive", if_version=None)
    read, export_message = [], examples.export_message
    monkeypatch.setattr(examples, "export_message", lambda *row: read.append(row) or export_message(*row))
    assert [page["written"] for page in await pages(service.export, format)] == [1] * 5
    assert len(read) == 10
