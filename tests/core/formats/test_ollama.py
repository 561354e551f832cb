from tests.support.messages import call, result, says, text, thought

NULLS = dict.fromkeys(["content", "thinking", "images", "tool_name", "tool_calls"])


def test_an_answer_has_its_thinking_and_calls_with_no_id():
    calls = [{"function": {"name": "tide", "arguments": {"m": m}}} for m in (1, 2)]
    said = says(NULLS | {"role": "assistant", "thinking": "Hm", "tool_calls": calls})
    assert said == ("assistant", [thought("Hm"), call("", "tide", '{"m":1}'), call("", "tide", '{"m":2}')])


def test_a_result_has_no_id_either():
    assert says(NULLS | {"role": "tool", "tool_name": "tide", "content": "Low"}) == (
        "tool",
        [result("", "Low")],
    )


def test_images_are_blocks():
    said = says(NULLS | {"role": "user", "content": "Hi", "images": ["AAAA"]})
    assert said == ("user", [text("Hi"), {"type": "image", "data": "AAAA"}])
