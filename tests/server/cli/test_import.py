import gzip
import json
import os
import pty
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import TIMEOUT, said, take
from tests.support.processes import COMMAND, environment, run


def record(id, text="Café"):
    return json.dumps(
        {"id": id, "messages": [said("u1"), said("a1", text)], "label": True}, ensure_ascii=False
    )


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "chats.jsonl"
    path.write_text(f"{record('one')}\n{record('two')}", encoding="utf-8-sig", newline="\r\n")
    return path


async def test_a_running_gateway_pushes_what_is_imported_beside_it(client, store, file):
    feed = await client.subscribe()
    assert run("import", file, file, "--store", store).stdout == (
        "Read 4 records and added 2 sessions, 4 messages, 2 ratings.\n"
    )
    assert [each["sessionId"] for each in await take(feed, 2)] == ["one", "two"]


def test_a_record_in_another_encoding_is_named_and_the_rest_are_imported(store, file):
    file.write_bytes(
        b"\n".join([record("one").encode(), record("two").encode("cp1252"), record("3").encode()])
    )
    done = run("import", file, "--store", store)
    assert done.returncode == 1
    assert done.stderr.startswith(f"{file}:2: messages.1.content: not whole UTF-8 text")
    assert "added 2 sessions" in done.stdout


def test_a_utf_16_file_is_refused_by_name(store, file):
    file.write_text(record("one"), encoding="utf-16")
    assert (
        run("import", file, "--store", store).stderr
        == f"{file}:1: the file is not UTF-8 text; save it as UTF-8\n"
    )


def test_a_mistyped_name_stops_it_before_anything_is_imported(store, file):
    done = run("import", file, "absent.jsonl", "--store", store)
    assert (done.returncode, done.stderr) == (
        1,
        "feedback-gateway: absent.jsonl: No such file or directory\n",
    )
    assert not Path(store).exists()


def test_a_pipe_can_be_imported(store):
    assert "added 1 session," in run("import", "/dev/stdin", "--store", store, input=record("one")).stdout


def test_a_terminal_gets_a_progress_bar(store, file):
    ours, theirs = pty.openpty()
    args, shown = [COMMAND, "import", file, "--store", store], b""
    with subprocess.Popen(args, stderr=theirs, env=environment(TERM="xterm")) as process:
        os.close(theirs)
        with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):
            while chunk := terminal.read(4096):
                shown += chunk
    assert process.wait(TIMEOUT) == 0
    assert b"chats.jsonl" in shown
    assert b"100%" in shown


def test_gzip_is_read_from_stdin_whatever_it_holds(store, tmp_path):
    packed = tmp_path / "packed"
    packed.write_bytes(gzip.compress("question;answer;rating\r\nÇa va?;Oui;👍\r\n".encode("utf-8-sig")))
    with packed.open("rb") as stdin:
        assert "2 messages, 1 rating." in run("import", "-", "--store", store, stdin=stdin).stdout


def test_a_gzip_file_that_is_cut_short_keeps_its_first_records_and_says_so(store, file):
    text = "\n".join(record(str(number), os.urandom(2000).hex()) for number in range(100))
    file.write_bytes(gzip.compress(text.encode())[:-100])
    done = run("import", file, "--store", store)
    assert done.returncode == 1
    assert done.stderr.startswith(f"{file}:")
    assert "the gzip data is damaged" in done.stderr
    assert "added 0" not in done.stdout


def test_a_dry_run_prints_the_summary_with_every_loss(store, file):
    chat = {"id": "s", "messages": [said("a1", stars=1, review={"status": "open"})], "grade": "F"}
    file.write_text(json.dumps([chat | {"label": label} for label in (True, True, False)]))
    done = run("import", file, "--store", store, "--dry-run")
    assert (done.returncode, done.stdout, done.stderr.splitlines()) == (
        0,
        "Read 3 records and would add 1 session, 1 message, 1 rating, 1 review.\n",
        [
            "2 ratings not applied: 1 stored already, 1 whose answer has another.",
            "Ignored: grade, messages.stars.",
        ],
    )
    assert not Path(store).exists()


def test_a_file_in_no_known_shape_gets_a_few_lines(store):
    done = run("import", "-", "--store", store, input='{"tree": [], "state": "done"}\n' * 500)
    *named, rest = done.stderr.splitlines()
    assert [line.endswith("this one has `tree`, `state`") for line in named] == [True] * 3
    assert (done.returncode, rest) == (1, "stdin:4: 497 more records in no known shape, through line 500")
