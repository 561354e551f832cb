"""Recorders under threads, forks and serverless platforms, and at exit."""

import asyncio
import os
import signal
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

from feedback_gateway.client import ConnectionFailed, Recorder
from tests.recorders.chats import STORED, accepted, answers, chat, user
from tests.support import TIMEOUT, eventually, free_port, soon
from tests.support.marks import slow
from tests.support.processes import ROOT, finished, running


def python_command(url, script):
    start = f"from feedback_gateway.client import Recorder\nrecorder = Recorder({url!r})\n"
    return sys.executable, "-W", "ignore", "-c", start + textwrap.dedent(script)


def in_python(url, script):
    return finished(*python_command(url, script))


def in_node(node, url, script):
    start = (
        f'import {{ createRecorder }} from "{ROOT.as_uri()}/server/browser/server.js"; const url = "{url}";'
    )
    return finished(node, "--input-type=module", "--eval", start + script)


@pytest.fixture
def record_and_end(language, request):
    """Runs a program that records one list for each of that many sessions, and does not flush."""

    def run(url, sessions):
        if language == "python":
            return in_python(url, f"for n in range({sessions}): recorder.record(str(n), [])")
        script = f"for (let n = 0; n < {sessions}; n++) recorder.record(String(n), []);"
        return in_node(
            request.getfixturevalue("node"), url, "const recorder = createRecorder({ url });" + script
        )

    return run


async def test_a_program_that_ends_first_sends_what_it_recorded(stand_in, record_and_end):
    stand_in.respond = lambda *_: (200, STORED) if len(stand_in.seen) > 1 else (503, b"")
    status, _ = await record_and_end(stand_in.url, 1)
    assert (status, len(accepted(stand_in))) == (0, 1)


@slow
async def test_a_program_ends_though_the_gateway_is_down_or_hung(stand_in, record_and_end, monkeypatch):
    monkeypatch.setattr("tests.support.TIMEOUT", 2 * TIMEOUT)  # Node.js first waits for its open requests.
    stand_in.answering.clear()
    urls = stand_in.url, f"http://127.0.0.1:{free_port()}"
    for status, output in await asyncio.gather(*(record_and_end(url, 100) for url in urls)):
        assert (status, "not stored (100)" in output) == (0, True)


async def test_after_a_fork_each_process_sends_its_own_lists_once(stand_in):
    def respond(_, body):  # The parent's list waits until both children have sent theirs.
        return (503, b"") if b"parent" in body and len(accepted(stand_in)) < 2 else (200, STORED)

    stand_in.respond = respond
    status, output = await in_python(
        stand_in.url,
        """
        import multiprocessing, os, sys
        recorder.record("parent", [])
        assert not recorder.flush(0.1)
        for session_id in (None, "child"):
            if os.fork() == 0:
                session_id and recorder.record(session_id, [])
                sys.exit()
            assert os.wait()[1] == 0
        worker = multiprocessing.get_context("fork").Process(target=recorder.record, args=("worker", []))
        worker.start()
        worker.join()
        """,
    )
    assert (status, "not stored" in output) == (0, False)
    assert [each["sessionId"] for each in accepted(stand_in)] == ["child", "worker", "parent"]


async def test_threads_share_one_recorder(gateway, service):
    def talk(session_id):
        ids = [recorder.record(session_id, chat(turns)) for turns in range(1, 6)]
        return recorder.flush(TIMEOUT) and ids

    with Recorder(gateway.url) as recorder, ThreadPoolExecutor(12) as threads:
        ids = await asyncio.gather(*(asyncio.wrap_future(threads.submit(talk, str(n))) for n in range(12)))
    assert [[*await answers(service, str(n))] for n in range(12)] == ids


async def test_a_request_that_the_platform_cancelled_is_sent_again_by_a_later_handler(node, stand_in):
    script = """
        const cancelled = [() => new Promise(() => {})];
        const recorder = createRecorder({ url, fetch: (...args) => (cancelled.shift() ?? fetch)(...args) });
        const { setTimeout } = globalThis, { now } = Date;
        globalThis.setTimeout = () => 0;
        recorder.record("s", [], { title: "first" });
        await new Promise(setImmediate);
        globalThis.setTimeout = setTimeout;
        Date.now = () => now() + 60_000;
        recorder.record("s", [], { title: "second" });
        process.exit((await recorder.flush()) ? 0 : 1);
    """
    status, _ = await in_node(node, stand_in.url, script)
    assert (status, [each["title"] for each in accepted(stand_in)]) == (0, ["first", "second"])


async def test_a_serverless_process_is_frozen_between_handlers_and_ends_with_no_exit_hook(stand_in):
    stand_in.respond = lambda *_: (503, b"")
    script = """
        import asyncio, os, signal

        async def handler(title, timeout):
            recorder.record("s", [], title=title)
            return recorder.flush(timeout)

        assert not asyncio.run(handler("first", 0))
        os.kill(os.getpid(), signal.SIGSTOP)
        os._exit(0 if asyncio.run(handler("second", None)) else 1)
    """
    async with running(*python_command(stand_in.url, script)) as process:
        await eventually(lambda: os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WNOHANG))
        stand_in.respond = lambda *_: (200, STORED)
        process.send_signal(signal.SIGCONT)
        assert await soon(process.wait()) == 0
    assert [each["title"] for each in accepted(stand_in)] == ["first", "second"]


async def test_a_list_that_is_not_json_is_logged_and_does_not_fail_the_chat(node, stand_in, caplog):
    with Recorder(stand_in.url) as recorder:
        assert recorder.record("s", [user(object())], answer_id="mine") == "mine"
        assert not recorder.flush()
    assert "'s' is not stored" in caplog.text
    script = """
        const recorder = createRecorder({ url });
        console.log(recorder.record("s", [{ role: "user", content: 1n }], { answerId: "mine" }));
        console.log(await recorder.flush());
    """
    status, output = await in_node(node, stand_in.url, script)
    assert (status, "BigInt" in output, output.split()[-2:]) == (0, True, ["mine", "false"])


def test_what_is_recorded_after_closing_is_logged(caplog):
    with Recorder() as recorder:
        pass
    recorder.record("s", chat(1))
    assert (recorder.flush(), "the recorder is closed" in caplog.text) == (False, True)


def test_a_wrong_address_or_an_async_token_function_shows_at_once():
    with pytest.raises(ConnectionFailed, match="not a gateway's address"):
        Recorder("127.0.0.1:8765")
    with pytest.raises(TypeError, match="async"):
        Recorder(token=asyncio.sleep)
