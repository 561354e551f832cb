"""The docs' examples run, and do what their comments say."""

import ast
import asyncio
import io
import re
import shlex
import sys

import pytest

from feedback_core import Filter
from feedback_gateway.cli import commands
from feedback_gateway.client import Recorder
from feedback_gateway.rpc.dispatch import METHODS
from tests.support import SECRET, turns
from tests.support.documents import code_blocks
from tests.support.processes import ROOT, finished, run
from tests.support.wire import vote

DOCUMENTS = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "code", code_blocks("docs/python.md", "python")[1:], ids=["client", "library", "gateway"]
)
async def test_a_python_example_prints_what_its_comments_say(code, gateway, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, output = await finished(sys.executable, "-c", code.replace("ws://127.0.0.1:8765", gateway.url))
    promised = re.findall(r"print\(.*  # (.*)", code)
    assert promised
    assert (status, [text for text in promised if text not in output]) == (0, []), output


async def test_the_readmes_backend_stores_its_answer_under_the_id_that_it_got(gateway, service):
    [code] = code_blocks("README.md", "python")
    messages = [{"role": "user", "content": "Capital?"}, {"role": "assistant", "content": "Sydney."}]
    code = f"messages = {messages}\n{code.replace(':8765', f':{gateway.port}')}print(answer_id, end='')"
    outcome = await finished(sys.executable, "-c", code)
    assert outcome == (0, (await service.read("chat-42"))["messages"][-1]["id"])


async def test_the_examples_on_answers_print_what_their_comments_say(gateway, client, capsys):
    await client.sync("chat-42", turns(1), metadata={"prompt": "v2"})
    with Recorder(gateway.url) as recorder:
        names = {"client": client, "recorder": recorder, "Filter": Filter, "messages": turns(2)}
        for code in (blocks := code_blocks("docs/answers.md", "python")):
            if running := eval(compile(code, "answers.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names):
                await running
            assert await asyncio.to_thread(recorder.flush)
    output = capsys.readouterr().out
    assert [text in output for text in re.findall(r"print\(.*  # (.*)", blocks[0])] == [True, True]
    assert {group["key"] for group in names["worst"]["groups"]} == {"returns-2019", "shipping", None}
    assert [row["messageId"] async for row in names["rows"]] == ["a2"]


async def test_the_example_of_a_review_keeps_what_a_colleague_has_written(client):
    kept = {"verdict": "negative", "comment": "Seen before", "tags": ["hours"], "assignee": "lee"}
    await client.sync("s", turns(1))
    await client.put("s", "a1", "negative", if_version=None)
    await client.put_review("s", "a1", "open", if_version=None, **kept)
    code = compile(code_blocks("docs/reviewing.md", "python")[0], "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    await eval(code, {"client": client, "Filter": Filter})
    [row] = [row async for row in client.answers()]
    assert row["review"].items() >= (kept | {"status": "resolved"}).items()


async def test_the_backends_token_rates_its_one_session(open_gateway, open_wire, service, monkeypatch):
    monkeypatch.setenv("FEEDBACK_GATEWAY_AUTH_SECRET", SECRET)
    [code], names = code_blocks("docs/tokens.md", "python"), {}
    exec(code, names)
    await service.append("s", turns())
    wire = await open_wire(await open_gateway(auth_secret=SECRET), names["feedback_token"]("user-17", "s"))
    assert await wire.value("messageFeedback.put", **vote())
    assert (await wire.call("messageFeedback.put", **vote("another")))["error"]["code"] == -32003


async def test_the_sample_records_are_imported(service):
    [text] = code_blocks("docs/importing.md", "json")
    assert [record.ratings async for record in service.import_file(io.StringIO(text))] == [1, 1, 1]


def test_the_readmes_commands_work_on_the_demo(spawn, tmp_path):
    gateway = spawn("--demo")
    env = {"FEEDBACK_GATEWAY_URL": gateway.url, "FEEDBACK_GATEWAY_STORE": gateway.store}
    script = "".join(code_blocks("README.md", "sh")).replace("\\\n", "")
    calls = re.findall(r"^feedback-gateway ((?:call|export) .*)", script, re.M)
    assert [run(*shlex.split(each, comments=True), env=env, cwd=tmp_path).returncode for each in calls] == [
        0,
        0,
    ]


def test_every_method_and_every_flag_of_serve_is_in_the_reference():
    protocol, operations = (
        (ROOT / f"docs/{name}.md").read_text("utf-8") for name in ("protocol", "operations")
    )
    flags = [param.opts[0] for param in commands.get_command(None, "serve").params]
    assert [name for name in METHODS if f"`{name}`" not in protocol] == []
    assert [flag for flag in flags if f"`{flag}`" not in operations] == []


@pytest.mark.parametrize("document", DOCUMENTS, ids=lambda path: path.name)
def test_links_lead_somewhere(document):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", document.read_text("utf-8")):
        target = document.parent / path if path else document
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_readmes_snippet_is_the_one_that_the_browser_tests_run():
    [lines] = code_blocks("README.md", "html")
    assert (lines, lines.count("\n")) == (code_blocks("docs/browser.md", "html")[0], 6)
