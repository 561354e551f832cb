import pytest

from tests.support.messages import call, read, result, says, text

CITATION = {"type": "char_location", "cited_text": "Low at six."}
SEARCH = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {"query": "tides"}}


def answer(*content):
    return read({"role": "assistant", "content": list(content)}).content


def cited(words, citations):
    return text(words) | {"citations": citations}


def test_text_that_was_cut_for_citations_is_one_text():
    pieces = [cited("It is ", None), cited("low at six", [CITATION]), text(".")]
    assert answer(text("Searching."), SEARCH, *pieces) == [
        text("Searching."),
        SEARCH,
        text("It is low at six."),
    ]


def test_a_cited_block_joins_before_its_citation_has_streamed_in():
    assert answer(cited("It is ", None), cited("low", [])) == [text("It is low")]


@pytest.mark.parametrize("none", [None, []])
def test_text_blocks_with_no_citations_stay_apart(none):
    assert answer(cited("One", none), cited("Two", none)) == [text("One"), text("Two")]


def test_a_response_has_its_id_its_model_and_its_parallel_calls():
    uses = [{"type": "tool_use", "id": id, "name": "tide", "input": {}, "caller": None} for id in "ab"]
    draft = read({"id": "msg_1", "type": "message", "role": "assistant", "model": "claude", "content": uses})
    assert (draft.id, draft.model) == ("msg_1", "claude")
    assert draft.content == [call("a", "tide", "{}"), call("b", "tide", "{}")]


def test_results_may_fail_or_be_json():
    results = [
        {"type": "tool_result", "tool_use_id": "a", "content": [text("Down")], "is_error": True},
        {"type": "tool_result", "tool_use_id": "b", "content": {"m": 2}, "is_error": None},
    ]
    assert says({"role": "user", "content": results}) == (
        "tool",
        [result("a", "Down", True), result("b", '{"m":2}')],
    )
