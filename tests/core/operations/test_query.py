"""What a row shows, and that slow questions keep to their own lane."""

import asyncio
import threading

from feedback_core import Filter
from feedback_core import service as service_module
from tests.support import TIMEOUT, eventually, said, soon, turns
from tests.support.marks import both_stores

pytestmark = both_stores


async def test_a_row_shows_the_nearest_question_and_the_answer_each_cut_at_500_characters(service):
    call = {"type": "tool_use", "id": "c", "name": "f", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "c", "content": "42"}
    messages = [said("u0"), said("u1", "🎒" * 600), said("a1", [call]), said("u2", [result]), said("u3", "")]
    await service.append("s", [*messages, said("a2", "答" * 600, model="m")], title="题")
    item = await service.put("s", "a2", "positive", if_version=None, actor="ann")
    context = {"sessionId": "s", "title": "题", "model": "m", "actor": "ann"}
    assert (await service.query())["rows"] == [
        context | {"question": "🎒" * 500, "answer": "答" * 500, "item": item}
    ]


async def test_a_row_leaves_out_what_is_unknown(service):
    await service.append("s", [said("a1", "Hello")])
    item = await service.put("s", "a1", "positive", if_version=None)
    assert (await service.query())["rows"] == [
        {"sessionId": "s", "question": "", "answer": "Hello", "item": item}
    ]


async def test_a_regenerated_answer_has_the_question_of_its_own_branch(service):
    await service.append(
        "s", [said("u1", "First"), said("a1"), said("u2", "Second"), said("a2", parentId="u1")]
    )
    await service.put("s", "a2", "positive", if_version=None)
    assert (await service.query())["rows"][0]["question"] == "First"


async def test_slow_queries_hold_up_no_put_list_or_push(service, open_service, backend, monkeypatch):
    await service.append("s", turns(1))
    other, pushed, started, go_on = await open_service(), [], [], threading.Event()
    service.observe(pushed.append)
    query_items = service_module.query_items

    async def slow_query(*args):
        page = await query_items(*args)
        started.append(True)
        # Stays inside the transaction: on SQLite's thread, or with PostgreSQL's connection.
        go_on.wait(TIMEOUT) if backend == "sqlite" else await eventually(go_on.is_set)
        return page

    monkeypatch.setattr(service_module, "query_items", slow_query)
    queries = [asyncio.create_task(service.query(Filter(text="x"))) for _ in range(20)]
    try:
        await eventually(lambda: len(started) >= 2)
        item = await soon(service.put("s", "a1", "positive", if_version=None))
        assert await soon(service.list("s")) == [item]
        await soon(other.delete("s", "a1", if_version=item["version"]))
        await eventually(lambda: len(pushed) == 2)
        assert not any(query.done() for query in queries)
    finally:
        go_on.set()
        await asyncio.gather(*queries)
