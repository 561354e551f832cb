import signal
import sys

import pytest

from feedback_gateway.tokens import mint_token
from tests.support import SECRET, free_port, soon, turns
from tests.support.marks import slow
from tests.support.processes import ROOT, finished, running

EXAMPLES = ROOT / "client-examples"
TRANSCRIPT = EXAMPLES / "transcript.txt"


def example(name, url, *args):
    return sys.executable, EXAMPLES / name, "--url", url, *args


async def test_the_backend_ingests_two_answers_to_one_question_once(gateway, service):
    for _ in range(2):
        status, output = await finished(*example("ingest.py", gateway.url))
        assert (status, "a2 and a3" in output) == (0, True)
    _, _, _, first, second = (await service.read("example-trains"))["messages"]
    assert (first["parentId"], first["rateable"]) == (second["parentId"], second["rateable"]) == ("t1", True)


@slow
async def test_with_no_gateway_the_backend_gives_the_cause_and_fails():
    status, output = await finished(*example("ingest.py", f"http://127.0.0.1:{free_port()}"))
    assert (status, "cannot connect" in output, output.endswith("was not stored.\n")) == (1, True, True)


async def test_the_terminal_dashboard_follows_the_feed_and_shows_notes_as_text(gateway, service):
    await service.append("s", turns())
    async with running(*example("terminal_dashboard.py", gateway.url)) as dashboard:
        await soon(dashboard.stdout.readuntil(b"0 up, 0 down"))
        await service.put("s", "a1", "negative", if_version=None, note="[red]\x1b[2J!")
        await soon(dashboard.stdout.readuntil(b"0 up, 1 down"))
        await soon(dashboard.stdout.readuntil(b"[red] [2J!"))
        dashboard.send_signal(signal.SIGINT)
        assert await soon(dashboard.wait()) == 0


async def test_the_transcript_passes_with_a_token_and_as_windows_saves_it(open_gateway, tmp_path):
    gateway = await open_gateway(auth_secret=SECRET)
    token = mint_token(SECRET, sub="harness", scopes=["rate", "ingest", "erase"], sessions="*")
    saved = tmp_path / "saved.txt"
    saved.write_text(TRANSCRIPT.read_text(), encoding="utf-8-sig", newline="\r\n")
    for transcript in (TRANSCRIPT, saved):
        outcome = await finished(*example("harness.py", gateway.url, transcript, "--token", token))
        assert outcome == (0, "All 23 steps passed.\n")


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ('"appended": 2', '"appended": 3', "but got"),
        ('"recovered": false', '"recovered": 0', "but got"),
        ('"current": {"version": "$first"}', '"current": {"version": "$start"}', "but got"),
        ('"items": []', '"items": [', "not JSON"),
        ("--> this is", "this is", "a line starts with"),
    ],
)
async def test_the_harness_names_the_line_that_fails(gateway, tmp_path, right, wrong, cause):
    text, transcript = TRANSCRIPT.read_text(), tmp_path / "wrong.txt"
    transcript.write_text(text.replace(right, wrong))
    status, output = await finished(*example("harness.py", gateway.url, transcript))
    line = text[: text.index(right)].count("\n") + 1
    assert status == 1
    assert output.startswith(f"{transcript}:{line}: ")
    assert cause in output


@pytest.mark.parametrize("args", [["terminal_dashboard.py"], ["harness.py", TRANSCRIPT]])
async def test_with_no_gateway_an_example_says_so_in_one_line(args):
    status, output = await finished(*example(args[0], f"ws://127.0.0.1:{free_port()}", *args[1:]))
    assert (status, output[:6], output.count("\n")) == (1, "cannot", 1)
