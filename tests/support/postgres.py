"""A PostgreSQL server of the tests' own, in a temporary folder and on loopback."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

from tests.support import free_port

_PSQL = "psql", "-qXAt", "-v", "ON_ERROR_STOP=1"


def find_binaries():
    """The folder that holds initdb, or None. Debian keeps it off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    found = shutil.which("initdb") or (debian and debian[-1])
    return Path(found).resolve().parent if found else None


class PostgresServer:
    """Takes any settings of postgresql.conf. Only the user `postgres` needs no password."""

    def __init__(self, **settings):
        self.port = free_port()
        self._settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", **settings}
        self._binaries, self._in_use, self._released = find_binaries(), [], []
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="feedback-postgres-"))
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        (self.folder / "data/pg_hba.conf").write_text(
            "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        )
        self.start()
        return self

    def __exit__(self, *_):
        if (self.folder / "data/postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port}" + "".join(f" -c {name}='{to}'" for name, to in self._settings.items())
        self._run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", options)

    def stop(self, mode="fast"):
        """`immediate` is a crash: the next start recovers from the write-ahead log."""
        self._run("pg_ctl", "stop", "-w", "-D", "data", "-m", mode)

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def sql(self, statement, url=None):
        return self._run(*_PSQL, "-d", url or self.url(), "-c", statement)

    def new_database(self, template="template1"):
        name = f"test_{uuid.uuid4().hex}"
        drops = [f"--command=DROP DATABASE IF EXISTS {each} WITH (FORCE)" for each in self._released]
        self._run(*_PSQL, "-d", self.url(), *drops, "-c", f"CREATE DATABASE {name} TEMPLATE {template}")
        self._in_use, self._released = [*self._in_use, name], []
        return self.url(name)

    def release_databases(self):
        """The next `new_database` drops those made so far."""
        self._in_use, self._released = [], self._released + self._in_use

    def _run(self, program, *args):
        done = subprocess.run(
            [self._binaries / program, *args],
            cwd=self.folder,
            user=self._user,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()
