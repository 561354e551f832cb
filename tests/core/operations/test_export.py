"""Which rows each format makes, and what their prompts hold."""

import asyncio
import json

import pytest

from feedback_core import Filter
from tests.support import said, turns
from tests.support.dsh import Home
from tests.support.marks import both_stores

pytestmark = both_stores

SILENT = {"content": None, "reasoning_content": "Only a thought"}


def chat(*ids):
    """The exported turns of messages whose text is their id."""
    return [{"role": said(id)["role"], "content": id} for id in ids]


def named(*ids, **fields):
    return [said(id, id, **fields) for id in ids]


async def rate(service, session="s", up=(), down=()):
    votes = [(id, "positive") for id in up] + [(id, "negative") for id in down]
    await asyncio.gather(*(service.put(session, id, rating, if_version=None) for id, rating in votes))


@pytest.fixture
def export(service, pages):
    """The rows and the count of skipped items, which must not depend on how the file is paged."""

    async def export(format, **filter):
        outcomes = []
        for limit in (1000, 3, 1):
            found = await pages(service.export, format, Filter(**filter), limit=limit)
            rows = [json.loads(line) for page in found for line in page["text"].splitlines()]
            outcomes.append((rows, sum(page["skipped"] for page in found)))
        assert outcomes[0] == outcomes[1] == outcomes[2]
        return outcomes[0]

    return export


@pytest.mark.parametrize("again", [named("a2", parentId="u1"), named("u1", "a2")], ids=["named", "resent"])
async def test_a_regenerated_answers_prompt_never_holds_the_one_it_replaced(service, export, again):
    for messages in (named("u1", "a1"), again, named("u2", "a3")):
        await service.append("s", messages)
    await rate(service, up=["a2", "a3"], down=["a1"])

    kto = [
        {"prompt": chat("u1"), "completion": chat("a2"), "label": True},
        {"prompt": chat("u1", "a2", "u2"), "completion": chat("a3"), "label": True},
        {"prompt": chat("u1"), "completion": chat("a1"), "label": False},
    ]
    assert await export("kto") == (kto, 0)
    assert await export("sft") == ([{"messages": row["prompt"] + row["completion"]} for row in kto[:2]], 0)
    assert await export("dpo") == ([{"prompt": chat("u1"), "chosen": chat("a2"), "rejected": chat("a1")}], 0)
    assert [row["prompt"] for row in (await export("jsonl"))[0]] == [row["prompt"] for row in kto]


async def test_summaries_and_reasoning_are_left_out(service, export):
    summary = said("a-summary", origin="replacement")
    await service.append("s", [*named("u1", "a1", reasoning_content="Hm"), summary, *named("u2", "a2")])
    await rate(service, up=["a1", "a2"])
    assert await export("sft") == (
        [{"messages": chat("u1", "a1")}, {"messages": chat("u1", "a1", "u2", "a2")}],
        0,
    )


async def test_a_jsonl_row_holds_the_item_and_its_context(service, export):
    await service.append("s", named("u1", "a1", model="m"), title="T")
    item = await service.put("s", "a1", "negative", note="N", category="other", actor="ann", if_version=None)
    context = {"sessionId": "s", "title": "T", "model": "m", "actor": "ann"}
    assert await export("jsonl") == ([context | item | {"prompt": chat("u1"), "completion": chat("a1")}], 0)


async def test_dpo_pairs_each_positive_with_each_negative_of_one_question_in_one_session(service, export):
    await service.append(
        "s", [*named("u1"), *named("a1", "a2", "a3", "a4", "a5", parentId="u1"), *named("u2", "a6")]
    )
    await service.fork("s", "fork")
    await rate(service, down=["a3"])
    await rate(service, up=["a1", "a2"], down=["a4", "a6"])
    await rate(service, "fork", down=["a5"])
    rows, skipped = await export("dpo")
    pairs = [(row["chosen"][0]["content"], row["rejected"][0]["content"]) for row in rows]
    assert (pairs, skipped) == ([("a1", "a3"), ("a1", "a4"), ("a2", "a3"), ("a2", "a4")], 0)


async def test_both_sides_of_a_pair_must_match_the_filter(service, export):
    answers = [*named("a1", "a2", parentId="u1", model="m"), *named("a3", parentId="u1", model="other")]
    await service.append("s", [*named("u1"), *answers])
    await rate(service, up=["a1"], down=["a2", "a3"])
    assert [row["rejected"] for row in (await export("dpo", model="m"))[0]] == [chat("a2")]
    assert await export("dpo", message_id="a1") == ([], 0)
    assert await export("dpo", rating="positive") == await export("sft", rating="negative") == ([], 0)


async def test_a_pair_is_found_however_many_items_lie_between_its_sides(service, export):
    await service.append("s", [*named("u1"), *named("a1", "a2", parentId="u1")])
    await service.append("between", turns(70))
    await rate(service, down=["a2"])
    await rate(service, "between", down=[f"a{number}" for number in range(1, 71)])
    await rate(service, up=["a1"])
    assert await export("dpo") == ([{"prompt": chat("u1"), "chosen": chat("a1"), "rejected": chat("a2")}], 0)


async def test_skipped_counts_only_answers_and_pairs_that_would_have_made_a_row(service, export):
    await service.append("no prompt", named("a1"))
    await rate(service, "no prompt", up=["a1"])
    silent = [said(id, **SILENT, parentId="u1") for id in ("a-up", "a-down")]
    await service.append(
        "s", [*named("u1", "a1"), *named("a2", parentId="u1"), *silent, said("a-lone", **SILENT)]
    )
    await rate(service, up=["a1", "a-up"], down=["a2", "a-down", "a-lone"])
    counts = {}
    for format in ("jsonl", "kto", "sft", "dpo"):
        rows, skipped = await export(format)
        counts[format] = len(rows), skipped
    assert counts == {"jsonl": (6, 0), "kto": (2, 4), "sft": (1, 2), "dpo": (1, 2 * 3 - 1)}


async def test_an_answer_that_is_only_a_tool_call_is_trained_on(service, export):
    function = {"name": "weather", "arguments": {"city": "杭州"}}
    await service.append(
        "s",
        [
            *named("u1"),
            said("a1", [{"type": "tool_use", "id": "c", "name": "weather", "input": function["arguments"]}]),
        ],
    )
    await rate(service, up=["a1"])
    calls = [{"id": "c", "type": "function", "function": function}]
    answer = {"role": "assistant", "content": "", "tool_calls": calls}
    assert await export("sft") == ([{"messages": [*chat("u1"), answer]}], 0)


async def test_a_tool_result_inside_an_answer_is_never_the_completion(service, export):
    blocks = [
        {"type": "thinking", "thinking": "Hm"},
        {"type": "tool_result", "tool_use_id": "c", "content": "42"},
    ]
    await service.append("s", [said("u1"), said("a1", blocks)])
    await rate(service, up=["a1"])
    assert await export("kto") == ([], 1)


async def test_a_prompt_may_be_thousands_of_messages_long(service, export):
    await service.append("s", turns(1500))
    await rate(service, up=["a1500"])
    [row], _ = await export("sft")
    assert len(row["messages"]) == 3000


async def test_an_item_whose_message_a_dsh_log_lacks_is_listed_but_not_trained_on(
    open_service, export, tmp_path
):
    home = Home(tmp_path / "home")
    home.log().put("a-missing")
    await (await open_service(dsh_home=home.path)).list("s")
    [row], _ = await export("jsonl")
    assert (row["messageId"], row["prompt"], row["completion"]) == ("a-missing", [], [])
    assert await export("kto") == ([], 1)
