"""Starts the gateway and its peers, and reads what they use."""

import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support import free_port
from tests.support.processes import GatewayProcess

PEERS = Path(__file__).with_name("peers")


class Server:
    def __init__(self, port, pid):
        self.port, self._process = port, psutil.Process(pid)

    @property
    def cpu_seconds(self):
        """User and system time of all its threads."""
        return sum(self._process.cpu_times()[:2])

    @property
    def resident_bytes(self):
        return self._process.memory_info().rss

    @property
    def peak_bytes(self):
        """The most resident memory that it has had. Linux only."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+) kB", status)[1]) * 1024


@contextmanager
def scratch():
    """Under /var/tmp, since /tmp may be memory, where a flush costs nothing."""
    with tempfile.TemporaryDirectory(prefix="feedback-bench-", dir="/var/tmp") as folder:
        yield Path(folder)


@contextmanager
def gateway(store=None, *flags, **options):
    with scratch() as folder, GatewayProcess(store or folder / "feedback.db", *flags, **options) as process:
        yield Server(process.port, process.process.pid)


@contextmanager
def program(port, *args):
    with subprocess.Popen(list(map(str, args)), stdout=subprocess.DEVNULL) as process:
        try:
            _await_listener(port, process)
            yield Server(port, process.pid)
        finally:
            process.kill()


def python_peer(name, *args):
    port = free_port()
    return program(port, sys.executable, "-m", f"tests.benchmarks.peers.{name}", port, *args)


def _await_listener(port, process):
    for _ in range(2400):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        assert process.poll() is None, f"{process.args} ended"
        time.sleep(0.05)
    raise TimeoutError(f"{process.args} does not listen")
