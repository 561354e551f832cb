"""The exports of Open WebUI and LibreChat."""

import html
import json

import pytest

from tests.support import said
from tests.support.marks import both_stores

NOON = 1_709_294_400
DOWN = {"rating": -1, "reason": "too_verbose", "comment": "Shorter"}


def bare(*messages, **keys):
    return {"history": {"messages": {message["id"]: message for message in messages}}, **keys}


def saved(*messages, **keys):
    return {"id": "c", "user_id": "ann", "title": "T", "chat": bare(*messages, **keys)}


def feedback(chat, message_id, data, user="ann"):
    record = {"type": "rating", "user_id": user, "data": data, "meta": {"message_id": message_id}}
    return record | {"snapshot": {"chat": chat}, "created_at": NOON + 9, "updated_at": NOON + 9}


def answer(id, text, parent="u1", **keys):
    return said(id, text, parentId=parent, timestamp=NOON, **keys)


async def test_an_open_webui_chat_keeps_every_branch_in_whatever_order_it_lists_them(load, rated, rows):
    chat = saved(
        answer("a1", "Long", model="arena", selectedModelId="m", annotation=DOWN | {"tags": ["x"]}),
        said("u1", "Q"),
        answer("a2", "Short", annotation={"rating": "1"}),
        said("u2", "Edited", parentId=None),
        answer("a3", "", "u2", annotation={"rating": -1}),
        params={"system": "S", "seed": 1},
    )
    [record] = await load(chat)
    assert await rated("rating", "category", "note", "model", "userId", "createdAt") == [
        (["S", "Q", "Long"], "negative", "too_verbose", "Shorter", "m", "ann", NOON * 1000),
        (["S", "Q", "Short"], "positive", None, None, None, "ann", NOON * 1000),
        (["S", "Edited", ""], "negative", None, None, None, "ann", NOON * 1000),
    ]
    assert (len(await rows("dpo")), record.ignored) == (1, {"annotation.tags", "params.seed"})


@both_stores
async def test_feedback_stays_with_the_words_of_its_own_snapshot(load, rated):
    before = saved(said("u1", "Q"), answer("a1", "First"))
    after = saved(said("u1", "Q"), answer("a1", "Edited", annotation=DOWN))
    records = [feedback(before, "a1", DOWN), feedback(after, "a1", {"rating": 1}, user="bob")]
    assert [each.messages for each in await load(*records, *records)] == [2, 1, 0, 0]
    assert await rated("rating", "actor", "rater", "createdAt") == [
        (["Q", "First"], "negative", "ann", None, NOON * 1000 + 9000),
        (["Q", "Edited"], "positive", "bob", "bob", NOON * 1000 + 9000),
    ]


async def test_open_webuis_markup_is_not_the_models_words(load, service):
    arguments, result = (html.escape(json.dumps(text)) for text in ('{"port": "Brest"}', "11:15"))
    text = (
        '<details type="reasoning" done="true">\n<summary>Thought</summary>\n&gt; Hm\n</details>\n'
        f'<details type="tool_calls" done="true" id="c" name="tide" arguments="{arguments}" '
        f'result="{result}">'
        "\n<summary>Tool Executed</summary>\n</details>\nAt 11:15. <details>More</details>"
    )
    await load(bare(said("u1", "Q"), answer("a1", text), id="c"))
    assert (await service.read("c"))["messages"][1]["content"] == [
        {"type": "reasoning", "text": "Hm"},
        {"type": "tool-call", "id": "c", "name": "tide", "arguments": '{"port": "Brest"}'},
        {"type": "tool-result", "toolCallId": "c", "text": "11:15", "isError": False},
        {"type": "text", "text": "At 11:15. <details>More</details>"},
    ]


async def test_an_answer_that_is_only_output_items_has_their_words(load, rated):
    output = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "A"}]}]
    chats = [bare(said("u1", "Q"), answer("a1", text, output=output, annotation=DOWN)) for text in ("", "B")]
    assert [record.ignored for record in await load(*chats)] == [set(), {"messages.output"}]
    assert await rated() == [(["Q", "A"],), (["Q", "B"],)]


async def test_a_question_with_a_file_makes_no_training_row(load, service):
    await load(bare(said("u1", files=[{"type": "image", "url": "/1"}]), answer("a1", "A", annotation=DOWN)))
    assert (await service.export("kto"))["skipped"] == 1


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (bare(answer("a1", "A", "a2"), answer("a2", "B", "a1")), "its own ancestor"),
        (bare(answer("a1", "A", annotation={"rating": 7})), "history.messages.a1.annotation.rating"),
        (feedback(saved(said("u1")), "a9", DOWN), "does not hold the rated message 'a9'"),
        (feedback(None, "a1", DOWN) | {"snapshot": None}, "has no `snapshot`"),
    ],
)
async def test_a_faulty_open_webui_record_is_explained(load, record, cause):
    [failed] = await load(record)
    assert cause in failed.fault


def libre(id, parent, **keys):
    return {"messageId": id, "parentMessageId": parent, "isCreatedByUser": id[0] == "u", **keys}


QUESTION = libre("u1", "00000000-0000-0000-0000-000000000000", text="Q", user="ann")
REPLIES = [
    libre(
        "a1", "u1", text="Bad", feedback={"rating": "thumbsDown", "tag": {"key": "inaccurate"}, "text": "No"}
    ),
    libre(
        "a2",
        "u1",
        text="",
        model="own",
        content=[
            {"type": "think", "think": "Hm"},
            {"type": "tool_call", "tool_call": {"id": "c", "name": "tide", "args": "{}", "output": "11:15"}},
            None,
            {"type": "text", "text": {"value": "Good"}},
        ],
        feedback={"rating": "thumbsUp", "tag": "clear_well_written"},
    ),
]


@pytest.mark.parametrize(
    "messages",
    [
        {"messages": [QUESTION, *REPLIES]},
        {"messages": [QUESTION | {"children": REPLIES}]},
        {"messagesTree": [QUESTION | {"children": REPLIES}]},
    ],
    ids=["flat", "nested", "tree"],
)
async def test_a_librechat_export_keeps_every_branch(load, rated, rows, messages):
    [record] = await load({"conversationId": "c", "options": {"model": "m", "promptPrefix": "S"}} | messages)
    assert await rated("rating", "category", "note", "model", "userId") == [
        (["S", "Q", "Bad"], "negative", "inaccurate", "No", "m", "ann"),
        (["S", "Q", "", "11:15", "Good"], "positive", "clear_well_written", None, "own", "ann"),
    ]
    assert (len(await rows("dpo")), record.ignored) == (1, set())
