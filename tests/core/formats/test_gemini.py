import pytest

from tests.support.messages import call, problem, result, says, text, thought

NULLS = dict.fromkeys(["text", "thought", "function_call", "function_response", "inline_data"])


def test_the_chunks_of_an_answer_are_joined_and_its_thoughts_are_reasoning():
    parts = [
        {"text": "Hm", "thought": True},
        {"text": "It is "},
        {"text": "low."},
        {"thought_signature": "AA"},
    ]
    said = says({"role": "model", "parts": [NULLS | part for part in parts]})
    assert said == ("assistant", [thought("Hm"), text("It is low.")])


def test_a_users_parts_stay_apart_and_need_no_role():
    assert says({"role": None, "parts": [{"text": "One"}, "Two"]}) == ("user", [text("One"), text("Two")])


@pytest.mark.parametrize("key", ["function_call", "functionCall"])
def test_parallel_calls_are_read_once_their_arguments_are_whole(key):
    calls = [
        {"id": "a", "name": "tide", "args": {"m": 1}},
        {"name": "now"},
        {"name": "x", "willContinue": True},
    ]
    said = says({"role": "model", "parts": [NULLS | {key: each} for each in calls]})
    assert said == ("assistant", [call("a", "tide", '{"m":1}'), call("", "now", "{}")])


@pytest.mark.parametrize("key", ["function_response", "functionResponse"])
def test_a_response_is_its_json_and_fails_with_an_error_key(key):
    responses = [{"id": "a", "name": "tide", "response": {"output": 1}}, {"response": {"error": "Down"}}]
    said = says({"role": "user", "parts": [{key: each} for each in responses]})
    assert said == ("tool", [result("a", '{"output":1}'), result("", '{"error":"Down"}', True)])


@pytest.mark.parametrize(
    "part",
    [
        {"inlineData": {"mimeType": "image/png", "data": "AAAA"}},
        {"inline_data": {"mime_type": "image/png", "data": "AAAA", "display_name": None}},
    ],
)
def test_media_is_kept_in_one_spelling(part):
    image = {"type": "inline_data", "mime_type": "image/png", "data": "AAAA"}
    assert says({"role": "user", "parts": [part]})[1] == [image]
    response = {"functionResponse": {"id": "a", "parts": [part]}}
    assert says({"role": "user", "parts": [response]})[1] == [result("a", "", attachments=[image])]


def test_an_answer_with_no_parts_says_nothing():
    assert says({"role": "model", "parts": None}) == ("assistant", [])


def test_an_error_names_the_key_as_it_was_spelled():
    assert problem({"role": "model", "parts": [{"functionCall": {}}]})["path"] == "parts.0.functionCall.name"
