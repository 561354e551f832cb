"""`serve`, forked from a process that has imported it. A run restarts it too often to import it each time."""

import multiprocessing
import os
import sys

from feedback_core.delivery import lease, reader
from feedback_gateway.cli import main

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        "feedback_gateway.cli.serve",
        "feedback_core.delivery.webhooks.sender",
        "feedback_core.store.backends.postgres",
    ]
)


def _serve(args, stdout, log_path):
    # Faults come about a second apart. With the real lease of six seconds nobody would hold it for most of
    # a run, and no pause of a gateway would outlast it.
    lease.LEASE_SECONDS = 0.4
    reader.FIRST_PAUSE_SECONDS = 0.01
    reader.MAX_PAUSE_SECONDS = 0.25
    sys.stdout = os.fdopen(os.dup(stdout.fileno()), "w")
    os.dup2(os.open(log_path, os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    sys.argv[1:] = ["serve", *map(str, args)]
    main()


class ForkedGateway:
    def __init__(self, store, port, flags, log_path):
        self.url = f"ws://127.0.0.1:{port}"
        self._args, self._log_path = ["--store", store, "--port", port, *flags], log_path

    def start(self, timeout):
        self._stdout, theirs = _context.Pipe(duplex=False)
        with theirs:
            self.process = _context.Process(target=_serve, args=(self._args, theirs, self._log_path))
            self.process.start()
        if not (self._stdout.poll(timeout) and self.url.encode() in os.read(self._stdout.fileno(), 4096)):
            self.kill()
            raise AssertionError(f"the gateway did not start:\n{self.log}")

    def kill(self):
        self.process.kill()
        self.process.join()
        self._stdout.close()

    @property
    def log(self):
        return self._log_path.read_text()
