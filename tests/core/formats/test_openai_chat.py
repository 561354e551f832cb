import pytest

from tests.support.messages import call, result, says, text

DUMP = dict.fromkeys(["content", "refusal", "audio", "function_call", "tool_calls"]) | {"role": "assistant"}


@pytest.mark.parametrize(
    "said",
    [
        {"refusal": "I cannot."},
        {"content": [{"type": "refusal", "refusal": "I cannot."}]},
        {"audio": {"id": "audio_1", "data": "AAAA", "transcript": "I cannot."}},
        {"content": "I cannot.", "audio": {"transcript": "I cannot."}},
    ],
    ids=str,
)
def test_refusals_and_transcripts_are_text(said):
    assert says(DUMP | said) == ("assistant", [text("I cannot.")])


def test_a_reference_to_earlier_audio_says_nothing():
    assert says(DUMP | {"audio": {"id": "audio_1"}}) == ("assistant", [])


def test_parallel_calls_may_be_of_functions_and_custom_tools():
    calls = [
        {"id": "c1", "type": "function", "function": {"name": "tide", "arguments": '{"port": "Br'}},
        {"id": "c2", "type": "custom", "function": None, "custom": {"name": "sh", "input": "ls -l"}},
    ]
    assert says(DUMP | {"tool_calls": calls})[1] == [
        call("c1", "tide", '{"port": "Br'),
        call("c2", "sh", "ls -l"),
    ]


def test_legacy_functions_are_tools_with_no_id():
    assert says(DUMP | {"function_call": {"name": "tide", "arguments": "{}"}})[1] == [call("", "tide", "{}")]
    assert says({"role": "function", "name": "tide", "content": "Low"}) == ("tool", [result("", "Low")])


@pytest.mark.parametrize(
    ("content", "stored"), [({"m": 1.5}, '{"m":1.5}'), ([{"m": 1}], '[{"m":1}]'), (0, "0"), (None, "")]
)
def test_a_result_that_is_not_text_is_its_json(content, stored):
    assert says({"role": "tool", "tool_call_id": "c1", "content": content})[1] == [result("c1", stored)]
