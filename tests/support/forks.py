"""The command, forked from a process that has imported it, since importing takes most of a short run."""

import multiprocessing
import os
import sys
from contextlib import suppress
from multiprocessing.reduction import DupFd

from feedback_gateway.cli import main

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        __name__,
        *(f"feedback_gateway.cli.{name}" for name in ("serve", "export", "import_", "call", "report")),
        "feedback_core.delivery.webhooks.sender",
        "feedback_core.store.backends.postgres",
    ]
)


class _Descriptor:
    """Unpickles in the child as its own copy of the file's descriptor."""

    def __init__(self, file):
        self._file = file

    def __reduce__(self):
        return _detach, (DupFd(self._file.fileno()),)


def _detach(duplicate):
    return duplicate.detach()


def _run(args, environment, umask, stdout, stderr, entry):
    os.environ.clear()
    os.environ.update(environment)
    os.umask(umask)
    for number, descriptor in enumerate((stdout, stderr), 1):
        os.dup2(descriptor, number)
        os.close(descriptor)
    sys.stdout = os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
    sys.argv[1:] = args
    entry()


class Fork:
    """Like `subprocess.Popen`. Variables that Python reads as it starts have no effect on it."""

    def __init__(self, args, env, stderr, stdout=None, entry=main):
        """Without a file for `stdout`, that is a pipe."""
        os.umask(umask := os.umask(0o077))
        readable, writable = os.pipe()
        self.stdout = os.fdopen(readable)
        with os.fdopen(writable, "w") as pipe:
            files = _Descriptor(stdout or pipe), _Descriptor(stderr)
            self._process = _context.Process(target=_run, args=([*map(str, args)], env, umask, *files, entry))
            self._process.start()
        self.pid = self._process.pid

    @property
    def is_running(self):
        return self._process.is_alive()

    def send_signal(self, number):
        if self.is_running:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def wait(self, timeout):
        self._process.join(timeout)
        if self.is_running:
            self._process.kill()
            raise TimeoutError("the command did not end")
        return self._process.exitcode
