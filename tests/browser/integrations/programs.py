"""Running npm, Node and the examples' servers."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress

import pytest

from tests.support import TIMEOUT
from tests.support.processes import environment

INSTALL_TIMEOUT = 15 * TIMEOUT
NPM_FLAGS = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"]


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def output_of(name, *args, cwd):
    command = [program(name), *map(str, args)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", timeout=INSTALL_TIMEOUT)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@contextmanager
def serving(command, port, cwd=None, **variables):
    """Starts a program and waits for its port. On leaving, ends it and the processes that it started."""
    with tempfile.TemporaryFile("a+") as log:
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=cwd,
            env=environment(**variables),
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            deadline = time.monotonic() + 3 * TIMEOUT
            while not _is_listening(port):
                assert process.poll() is None, "it ended before it listened"
                assert time.monotonic() < deadline, "it did not listen in time"
                time.sleep(0.05)
            yield
        finally:
            for number in (signal.SIGTERM, signal.SIGKILL):
                with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(process.pid, number)
                    process.wait(TIMEOUT)
            log.seek(0)
            print(log.read())  # Shown if the test fails.


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
