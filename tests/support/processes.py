"""The real command, as a child process. Unless a test sets variables or options, that may be a `Fork`."""

import asyncio
import os
import re
import selectors
import signal
import subprocess
import sys
import tempfile
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from feedback_gateway.cli import main
from tests.support import TIMEOUT, soon
from tests.support.forks import Fork

ROOT = Path(__file__).resolve().parents[2]
COMMAND = str(Path(sys.executable).with_name("feedback-gateway"))


def environment(**variables):
    kept = {name: value for name, value in os.environ.items() if not name.startswith("FEEDBACK_GATEWAY_")}
    return kept | variables


def run(*args, **options):
    """Runs a command to its end. No outcome may be a traceback."""
    done = _run_afresh(args, **options) if options else _run_forked(args)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def _run_afresh(args, env=None, command=COMMAND, **options):
    """In a new interpreter."""
    return subprocess.run(
        [command, *map(str, args)],
        env=environment(**env or {}),
        capture_output=True,
        encoding="utf-8",
        timeout=3 * TIMEOUT,
        **options,
    )


def _run_forked(args):
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as out,
        tempfile.TemporaryFile("w+", encoding="utf-8") as err,
    ):
        fork = Fork(args, environment(), err, out)
        fork.stdout.close()
        status = fork.wait(3 * TIMEOUT)
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(args, status, out.read(), err.read())


class GatewayProcess:
    """`serve`, on a free port that it keeps when it is started again."""

    def __init__(self, store, *flags, env=None, command=COMMAND, port=0, forked=False, entry=main):
        """If it is `forked`, it runs `entry` in place of the `command`."""
        self.store, self.port, self._is_forked, self._entry = str(store), port, forked, entry
        self._command, self._flags, self._env = command, flags, environment(**env or {})

    def __enter__(self):
        self._log = tempfile.TemporaryFile("a+")
        try:
            return self.start()
        except BaseException:
            self._log.close()
            raise

    def __exit__(self, *_):
        self.kill()
        self._log.close()

    def start(self):
        args = [self._command, "serve", "--store", self.store, "--port", self.port, *self._flags]
        if self._is_forked:
            self.process = Fork(args[1:], self._env, self._log, entry=self._entry)
        else:
            self.process = subprocess.Popen(
                list(map(str, args)), env=self._env, stdout=subprocess.PIPE, stderr=self._log, text=True
            )
        with selectors.DefaultSelector() as selector:
            selector.register(self.process.stdout, selectors.EVENT_READ)
            ready = selector.select(TIMEOUT)
        found = ready and re.search(r"wss?://\S+:(\d+)", self.process.stdout.readline())
        if not found:
            self.kill()
            raise AssertionError(f"the gateway did not start:\n{self.log}")
        self.url, self.port = found[0], int(found[1])
        return self

    def stop(self, number=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(number)
        status = self.process.wait(TIMEOUT)
        self.process.stdout.close()
        return status

    def kill(self):
        self.stop(signal.SIGKILL)

    def freeze(self):
        """Its port still accepts connections, and nothing responds."""
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    @property
    def log(self):
        self._log.seek(0)
        return self._log.read()


@asynccontextmanager
async def running(*args, **options):
    """A child process whose output can be awaited. It is killed if it outlives the block."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(
        *map(str, args), **{"env": environment()} | pipes | options
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.communicate()


async def finished(*args):
    """The exit status and all output of a child process, awaited so that a gateway in this one can answer."""
    async with running(*args, stderr=subprocess.STDOUT) as process:
        output, _ = await soon(process.communicate())
    assert b"Traceback" not in output, output.decode()
    return process.returncode, output.decode()
