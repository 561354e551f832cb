"""Uses every command and extra of an installation, given the folder of its programs."""

import json
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

from tests.support import SECRET, TIMEOUT, processes
from tests.support.collector import Collector
from tests.support.dsh import Home
from tests.support.postgres import PostgresServer
from tests.support.wire import vote

PROGRAMS = Path(sys.argv[1]).absolute()
COMMAND = str(PROGRAMS / "feedback-gateway")


def output_of(*args):
    done = processes.run(*args, command=COMMAND)
    assert done.returncode == 0, done.stderr
    return done.stdout


def use(store, *flags):
    home = Home(tempfile.mkdtemp(dir=".")).log("log").home
    with processes.GatewayProcess(
        store, "--demo", "--dsh-home", home.path, "--auth-secret", SECRET, *flags, command=COMMAND
    ) as gateway:
        scopes = [part for scope in ("rate", "review", "ingest") for part in ("--scope", scope)]
        token = output_of("token", "--sub", "x", *scopes, "--all-sessions", "--auth-secret", SECRET).strip()
        for method, params in [
            ("rpc.discover", {}),
            (
                "session.sync",
                {"sessionId": "s", "messages": [{"id": "a1", "role": "model", "parts": [{"text": "Hi"}]}]},
            ),
            ("messageFeedback.put", vote("s")),
            ("messageFeedback.put", vote("log")),
            ("messageFeedback.stats", {"groupBy": "metadata.k"}),
        ]:
            output_of("call", method, json.dumps(params), "--url", gateway.url, "--token", token)
        for path in ("/", "/client.js", "/healthz"):
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert opener.open(gateway.url.replace("ws", "http", 1) + path, timeout=TIMEOUT).read()
        assert '"label":true' in output_of("export", "--format", "kto", "--store", store)
        assert "`14 days`" in output_of("report", "--store", store)
        output_of("prune", "--older-than", "1d", "--dry-run", "--store", store)
        output_of("erase", "--session", "s", "--store", store)
        assert gateway.stop() == 0
        assert "ERROR" not in gateway.log, gateway.log


def main():
    for command in ("import", "watch"):
        output_of(command, "--help")
    use("feedback.db")
    output_of("copy", "--store", "feedback.db", "--to", "backup.db")
    if subprocess.run([PROGRAMS / "python", "-c", "import asyncpg"], capture_output=True).returncode == 0:
        with PostgresServer() as postgres, Collector() as collector:
            use(postgres.new_database(), "--otlp-endpoint", collector.url)
            assert "log:+a1" in collector.outline


if __name__ == "__main__":
    main()
