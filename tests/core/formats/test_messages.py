import pytest
from pydantic import ValidationError

from feedback_core.formats.messages.chat import IncomingMessage
from feedback_core.model.values import problems_of

THOUGHT = {"type": "reasoning", "text": "Look it up."}
TEXT = {"type": "text", "text": "One moment."}
CALL = {"type": "tool-call", "id": "c1", "name": "weather", "arguments": '{"city":"北京"}'}
RESULT = {"type": "tool-result", "toolCallId": "c1", "text": "Rain", "isError": False}
IMAGE = {"type": "image_url", "image_url": {"url": "data:,"}}


def read(**message):
    return IncomingMessage.model_validate({"id": "m", **message}).draft("m")


@pytest.mark.parametrize(
    "spelling",
    [
        {
            "content": "One moment.",
            "reasoning_content": "Look it up.",
            "tool_calls": [
                {
                    "id": "c1",
                    "type": "function",
                    "function": {"name": "weather", "arguments": CALL["arguments"]},
                }
            ],
        },
        {
            "content": [
                {"type": "thinking", "thinking": "Look it up.", "signature": "x"},
                {"type": "text", "text": "One moment.", "citations": None},
                {"type": "tool_use", "id": "c1", "name": "weather", "input": {"city": "北京"}},
            ]
        },
        {"content": [THOUGHT, TEXT, CALL]},
    ],
    ids=["openai", "anthropic", "ours"],
)
def test_an_answer_reads_the_same_in_every_spelling(spelling):
    assert read(role="assistant", **spelling).content == [THOUGHT, TEXT, CALL]


@pytest.mark.parametrize(
    "spelling",
    [
        {"role": "tool", "tool_call_id": "c1", "content": "Rain"},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "Rain"}]},
        {"role": "tool", "content": [RESULT]},
    ],
    ids=["openai", "anthropic", "ours"],
)
def test_a_tool_result_reads_the_same_in_every_spelling(spelling):
    draft = read(**spelling)
    assert (draft.role, draft.content) == ("tool", [RESULT])


def test_other_blocks_are_kept_as_given_also_inside_a_tool_result():
    assert read(role="user", content=[IMAGE]).content == [IMAGE]
    result = read(role="tool", tool_call_id="c1", content=[{"type": "text", "text": "Rain"}, IMAGE])
    assert result.content == [RESULT | {"attachments": [IMAGE]}]
    assert read(role="tool", content=result.content).digest == result.digest


def test_a_developer_is_the_system():
    assert read(role="developer", content="Be brief.").role == "system"


@pytest.mark.parametrize(
    ("message", "rateable"),
    [
        ({"role": "assistant", "content": "Yes"}, True),
        ({"role": "assistant", "content": [CALL]}, True),
        ({"role": "assistant", "content": ""}, False),
        ({"role": "assistant", "content": None}, False),
        ({"role": "assistant", "content": "A summary", "origin": "replacement"}, False),
        ({"role": "user", "content": "Why?"}, False),
    ],
)
def test_only_an_answer_that_people_saw_can_be_rated(message, rateable):
    assert read(**message).rateable is rateable


def nested(levels):
    return {"type": "x", "inside": nested(levels - 1)} if levels else {}


@pytest.mark.parametrize(
    ("fault", "path"),
    [
        ({"role": "robot"}, "role"),
        ({"content": 7}, "content"),
        ({"content": [{"type": "text"}]}, "content.0.text"),
        ({"content": [TEXT, {"text": "No type"}]}, "content.1"),
        ({"content": ["Bare text"]}, "content.0"),
        ({"content": "Half an emoji \ud83d"}, "content"),
        ({"content": [nested(101)]}, "content.0"),
        ({"content": [{"type": "x", "size": 2**70}]}, "content.0"),
        ({"tool_calls": [{"function": {"arguments": "{}"}}]}, "tool_calls.0.function.name"),
        ({"createdAt": "today"}, "createdAt"),
        ({"model": "a\0b"}, "model"),
    ],
)
def test_what_cannot_be_understood_is_an_error_that_names_its_place(fault, path):
    with pytest.raises(ValidationError) as error:
        read(**{"role": "assistant"} | fault)
    assert [problem["path"] for problem in problems_of(error.value)] == [path]
