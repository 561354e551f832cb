"""Behind a real PgBouncer, whose pool an application shares."""

import shutil
import socket
import subprocess

import pytest

from feedback_core import StoreUnusable
from tests.support import eventually, free_port, turns

PGBOUNCER = shutil.which("pgbouncer") or shutil.which("/usr/sbin/pgbouncer")
pytestmark = pytest.mark.skipif(not PGBOUNCER, reason="PgBouncer is not installed")


@pytest.fixture
def pooled(postgres, cleanup):
    """Starts a pooler with any settings, and returns a new database's URL through it."""

    async def start(**settings):
        port, folder = free_port(), postgres.folder
        (folder / "users.txt").write_text('"postgres" ""')
        settings |= {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": ""}
        settings |= {"auth_type": "trust", "auth_file": folder / "users.txt"}
        lines = ["[databases]", f"* = host=127.0.0.1 port={postgres.port}", "[pgbouncer]"]
        (folder / f"{port}.ini").write_text("\n".join([*lines, *(f"{k} = {v}" for k, v in settings.items())]))
        cleanup.enter_context(process := run(folder / f"{port}.ini", postgres._user))
        cleanup.callback(process.kill)
        await eventually(lambda: is_listening(port))
        return postgres.new_database().replace(f":{postgres.port}/", f":{port}/")

    return start


def run(configuration, user):
    return subprocess.Popen([PGBOUNCER, "--quiet", configuration], user=user)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("mode", ["transaction", "statement"])
@pytest.mark.parametrize("round_robin", [0, 1])
async def test_a_pool_of_shared_sessions_is_refused_and_left_as_it_was(
    pooled, postgres, open_service, mode, round_robin
):
    url = await pooled(pool_mode=mode, server_round_robin=round_robin)
    with pytest.raises(StoreUnusable, match="pooler in transaction mode"):
        await open_service(url)
    changed = "SELECT string_agg(name, ' ') FROM pg_settings WHERE source = 'session'"
    for _ in range(4):
        # PgBouncer itself sets these two for each client.
        assert set(postgres.sql(changed, url).split()) <= {"application_name", "client_encoding"}
        assert postgres.sql("SELECT count(*) FROM pg_prepared_statements", url) == "0"


async def test_a_pool_in_session_mode_works(pooled, open_service):
    service = await open_service(await pooled(pool_mode="session"))
    await service.append("s", turns(1))
    item = await service.put("s", "a1", "positive", if_version=None)
    assert await service.list("s") == [item]
