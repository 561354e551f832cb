"""`markdown.parse`."""

import threading

import pytest

from feedback_gateway.rpc.methods import markdown
from feedback_gateway.tokens import mint_token
from tests.support import SECRET, TIMEOUT, eventually
from tests.support.wire import request


async def types_in(wire, text):
    tokens = (await wire.value("markdown.parse", text=text))["tokens"]
    return {each["type"] for token in tokens for each in (token, *token["children"])}


async def test_it_gives_the_tokens_of_blocks_and_of_their_text(wire):
    opening, inline, closing = (await wire.value("markdown.parse", text="## [A](https://example.com/)"))[
        "tokens"
    ]
    assert [(token["tag"], token["nesting"]) for token in (opening, closing)] == [("h2", 1), ("h2", -1)]
    assert [(token["type"], token["attrs"], token["content"]) for token in inline["children"]] == [
        ("link_open", {"href": "https://example.com/"}, ""),
        ("text", {}, "A"),
        ("link_close", {}, ""),
    ]


async def test_it_reads_tables_and_strikethrough_but_no_html_and_no_script_link(wire):
    assert {"table_open", "s_open"} <= await types_in(wire, "|a|\n|-|\n|~~b~~|")
    plain = {"paragraph_open", "inline", "text", "paragraph_close"}
    assert await types_in(wire, "<script>x</script>\n\na <b>b</b> [c](javascript:x)") == plain


@pytest.mark.parametrize("text", ["", "\0", ">" * 5000, "![" * 500 + "](a)" * 500], ids=len)
async def test_odd_and_deeply_nested_text_is_answered(wire, text):
    assert "tokens" in await wire.value("markdown.parse", text=text)


async def test_a_text_past_the_limit_is_refused(wire):
    assert await types_in(wire, "é" * markdown.MAX_CHARACTERS)
    error = (await wire.call("markdown.parse", text="a" * (markdown.MAX_CHARACTERS + 1)))["error"]
    assert (error["code"], error["data"][0]["path"]) == (-32602, "text")


async def test_other_calls_are_answered_while_it_parses(gateway, open_wire, monkeypatch):
    parsing, other = await open_wire(gateway), await open_wire(gateway)
    started, may_end = threading.Event(), threading.Event()

    def slow_parse(text):
        started.set()
        assert may_end.wait(TIMEOUT)
        return []

    monkeypatch.setattr(markdown, "_parse", slow_parse)
    await parsing.send(request("markdown.parse", {"text": "a"}, id=1))
    await eventually(started.is_set)
    await other.value("gateway.info")
    may_end.set()
    assert (await parsing.reply())["result"]["value"] == {"tokens": []}


async def test_it_needs_the_scope_review(open_gateway, open_wire):
    gateway = await open_gateway(auth_secret=SECRET)
    wire = await open_wire(gateway, mint_token(SECRET, sub="x", scopes=["rate", "ingest"], sessions="*"))
    assert (await wire.call("markdown.parse", text="a"))["error"]["code"] == -32003
