"""A gateway with short timers. A run restarts it too often to import it each time."""

import os
import select
import signal

from feedback_core.delivery import lease, reader
from feedback_gateway.cli import main
from tests.support import TIMEOUT
from tests.support.forks import Fork


def _main_with_short_timers():
    # Faults come about a second apart. With the real lease of six seconds nobody would hold it for most of
    # a run, and no pause of a gateway would outlast it.
    lease.LEASE_SECONDS = 0.4
    reader.FIRST_PAUSE_SECONDS = 0.01
    reader.MAX_PAUSE_SECONDS = 0.25
    main()


class ForkedGateway:
    def __init__(self, store, port, flags, log_path):
        self.url = f"ws://127.0.0.1:{port}"
        self._args, self._log_path = ["serve", "--store", store, "--port", port, *flags], log_path

    def start(self, timeout):
        with self._log_path.open("a") as log:
            self.process = Fork(self._args, dict(os.environ), log, entry=_main_with_short_timers)
        stdout = self.process.stdout
        if not (select.select([stdout], [], [], timeout)[0] and self.url in stdout.readline()):
            self.kill()
            raise AssertionError(f"the gateway did not start:\n{self.log}")

    def kill(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.wait(TIMEOUT)
        self.process.stdout.close()

    @property
    def log(self):
        return self._log_path.read_text()
