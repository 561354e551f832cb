from tests.support.messages import call, result, says, text, thought


def test_an_answer_has_reasoning_text_and_calls():
    parts = [
        {"type": "reasoning", "content": "Hm"},
        {"type": "text", "content": "Wait"},
        {"type": "tool_call", "id": "a", "name": "tide", "arguments": {"m": 1}},
        {"type": "tool_call", "id": None, "name": "now", "arguments": None},
    ]
    assert says({"role": "assistant", "parts": parts, "name": None, "finish_reason": "tool_call"}) == (
        "assistant",
        [thought("Hm"), text("Wait"), call("a", "tide", '{"m":1}'), call("", "now", "{}")],
    )


def test_responses_are_a_tools_whatever_their_role():
    parts = [{"type": "tool_call_response", "id": "a", "response": value} for value in ("Low", {"m": 2})]
    assert says({"role": "user", "parts": parts}) == ("tool", [result("a", "Low"), result("a", '{"m":2}')])


def test_media_is_kept_as_given_and_is_not_taken_for_words():
    parts = [{"type": "blob", "modality": "image", "content": "AAAA"}, {"type": "uri", "uri": "data:,"}]
    assert says({"role": "user", "parts": parts}) == ("user", parts)
