import pytest

from tests.support.messages import call, problem, read, result, says, text, thought

CALL = {"name": "tide", "args": {"m": 1}, "id": "a", "type": "tool_call"}
A = call("a", "tide", '{"m":1}')
FIELDS = {"id": "run-1", "content": "Wait", "tool_calls": [CALL], "response_metadata": {"model_name": "m-1"}}


def serialised(name, fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain_core", "messages", name], "kwargs": fields}


def answer(content, **fields):
    return read({"type": "ai", "content": content, "id": None, **fields}).content


@pytest.mark.parametrize(
    "message",
    [
        FIELDS | {"type": "ai", "name": None, "additional_kwargs": {}, "invalid_tool_calls": []},
        FIELDS | {"type": "AIMessageChunk"},
        FIELDS | {"role": "ai"},
        {"type": "ai", "data": FIELDS},
        serialised("AIMessage", FIELDS),
        serialised("AIMessageChunk", FIELDS),
    ],
    ids=["model_dump", "chunk", "dictionary", "stored", "serialised", "serialised chunk"],
)
def test_each_serialisation_gives_the_same_answer(message):
    draft = read(message)
    assert (draft.id, draft.role, draft.model, draft.content) == (
        "run-1",
        "assistant",
        "m-1",
        [text("Wait"), A],
    )


def test_an_id_and_a_model_of_the_callers_own_win():
    draft = read({"type": "ai", "data": FIELDS, "id": "a1", "model": "mine"})
    assert (draft.id, draft.model) == ("a1", "mine")


@pytest.mark.parametrize(
    ("message", "role"),
    [
        (serialised("HumanMessage", {"content": ["Hi"]}), "user"),
        (serialised("ChatMessage", {"content": "Hi", "role": "assistant"}), "assistant"),
        ({"type": "system", "content": "Hi"}, "system"),
        ({"type": "chat", "role": "human", "content": [text("Hi")]}, "user"),
    ],
)
def test_each_class_has_its_role(message, role):
    assert says(message) == (role, [text("Hi")])
    assert read(message).id == ""


def test_a_tool_may_fail():
    message = {"type": "tool", "content": "Down", "tool_call_id": "a", "status": "error", "artifact": None}
    assert says(message) == ("tool", [result("a", "Down", True)])


@pytest.mark.parametrize(
    "block",
    [
        {"type": "tool_use", "id": "a", "name": "tide", "input": {}, "partial_json": '{"m": 1}'},
        {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "tide", "arguments": '{"m":1}'},
        CALL,
    ],
    ids=["anthropic", "responses", "standard"],
)
def test_a_call_that_is_also_in_the_content_is_read_once_and_in_its_place(block):
    assert answer([block, text("Wait")], tool_calls=[CALL]) == [A, text("Wait")]


def test_a_call_that_did_not_parse_keeps_its_text():
    assert answer("", invalid_tool_calls=[CALL | {"args": "{m", "error": "Bad"}]) == [call("a", "tide", "{m")]


@pytest.mark.parametrize(
    "fields",
    [
        {"content": [{"type": "reasoning", "reasoning": "Hm"}]},
        {"content": [{"type": "thinking", "thinking": "Hm"}, {"type": "thinking", "signature": "AA"}]},
        {"content": [{"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm"}]}]},
        {"content": [{"type": "reasoning_content", "reasoning_content": {"text": "Hm"}}, {"cachePoint": {}}]},
        {"content": "", "additional_kwargs": {"reasoning_content": "Hm"}},
        {
            "content": "",
            "additional_kwargs": {"reasoning": {"type": "reasoning", "summary": [{"text": "Hm"}]}},
        },
    ],
    ids=str,
)
def test_reasoning_is_read_as_each_provider_gives_it(fields):
    assert answer(**fields) == [thought("Hm")]


def test_additional_kwargs_add_a_refusal_and_repeat_no_call():
    raw = {"tool_calls": [{"id": "a", "function": {"name": "tide", "arguments": '{"m":1}'}}]}
    assert answer("", additional_kwargs={"refusal": "No"}) == [text("No")]
    assert answer("", additional_kwargs=raw) == answer("", additional_kwargs=raw, tool_calls=[CALL]) == [A]


def test_a_streamed_call_appears_once_its_arguments_are_whole():
    def streamed(raw, guess, **rest):
        return answer(
            "", tool_call_chunks=[CALL | {"args": raw}], tool_calls=[CALL | {"args": guess}], **rest
        )

    assert streamed("", {}) == streamed('{"m": 1', {"m": 1}) == []
    assert streamed('{"m": 1}', {"m": 1}) == [A]
    assert streamed("", {}, chunk_position="last") == [call("a", "tide", "{}")]


def test_standard_blocks_with_citations_are_one_text():
    cited = text("low") | {"annotations": [{"type": "citation"}]}
    assert answer([text("It is "), cited]) == [text("It is low")]


def test_an_error_has_the_path_inside_the_wrapper():
    assert (
        problem(serialised("AIMessage", {"content": [{"type": "text"}]}))["path"] == "kwargs.content.0.text"
    )
