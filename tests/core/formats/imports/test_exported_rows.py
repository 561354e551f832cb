import io
import re

import pytest

from tests.support import said
from tests.support.marks import both_stores

CALL = {"id": "c", "type": "function", "function": {"name": "tide", "arguments": '{"port":"Brest"}'}}
PICTURE = [{"type": "image_url", "image_url": {"url": "data:,"}}]


async def exported(service, format="jsonl"):
    return re.sub(r'"version":"[^"]*"', "", (await service.export(format))["text"])


@pytest.fixture
async def source(open_service, new_store):
    source = await open_service(new_store())
    thought = {"type": "reasoning", "text": "Hm"}
    chat = [said("u1", "Q"), said("a1", [thought, {"type": "text", "text": "Wrong"}], model="m")]
    await source.sync("s", chat, title="Tides", user_id="ann", metadata={"v": 1})
    chat += [said("u2", "No."), said("a2", None, tool_calls=[CALL])]
    chat += [said("t", "11:15", role="tool", tool_call_id="c"), said("a3", "Right")]
    await source.sync("s", chat, metadata={"v": None}, tools=[{"name": "tide", "parameters": {}}])
    await source.sync("s", [said("u4", PICTURE), said("a4", "A heron")], tools=[])
    await source.sync("s", [said("u5", "Draw one."), said("a5", PICTURE)])
    await source.put("s", "a1", "negative", note="No", category="other", actor="ann", if_version=None)
    await source.put("s", "a1", "negative", rater="bob", if_version=None)
    await source.put_review("s", "a1", "open", tags=["x"], if_version=None)
    for id in ("a3", "a4", "a5"):
        await source.put("s", id, "positive", if_version=None)
    return source


@both_stores
async def test_an_export_comes_back_the_same_and_trains_the_same(source, service, load):
    records = await load((await source.export("jsonl"))["text"])
    assert [(each.fault, each.ignored, each.skipped_reviews) for each in records] == [(None, set(), ())] * 5
    for format in ("jsonl", "kto", "sft"):
        assert await exported(service, format) == await exported(source, format)


async def test_it_adds_nothing_to_the_store_that_it_came_from(source):
    text = (await source.export("jsonl"))["text"]
    records = [each async for each in source.import_file(io.StringIO(text))]
    assert [record[1:5] for record in records] == [(0, 0, 0, None)] * 5


async def test_its_rating_does_not_land_on_other_words_under_the_same_ids(source, service, load):
    await service.append("s", [said("u1"), said("a1", "Something else")])
    first, *_ = await load((await source.export("jsonl"))["text"])
    assert "another message with the id 'a1'" in first.fault


async def test_an_answer_rated_down_stays_out_of_sft_whatever_the_order_of_the_rows(source, service, load):
    rows = (await source.export("jsonl"))["text"].splitlines(keepends=True)
    await load("".join(reversed(rows)))
    assert "Wrong" in await exported(service, "kto")
    assert "Wrong" not in await exported(service, "sft")
