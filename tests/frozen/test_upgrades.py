"""When a store is migrated and when it is not, and what happens to those who still use it."""

import asyncio
import itertools
import logging
import shutil
import signal
import sys
import threading
from subprocess import PIPE, STDOUT

import asyncpg
import pytest

from feedback_core import StorageError, StoreUnusable
from feedback_core.store import migration, schema
from feedback_core.store.opening import read_only_snapshot
from feedback_core.store.tables import TABLES
from tests.support import TIMEOUT, eventually, soon, turns
from tests.support.marks import both_stores
from tests.support.processes import COMMAND, finished, running
from tests.support.web import fetch
from tests.support.wire import vote

# For each number that it reads, it forks a child that opens the store and is killed as it is about to run
# the statement with that number. It prints the child's exit status.
KILLED_WHILE_OPENING = """
import asyncio, itertools, os, signal, sys
from feedback_core import FeedbackService
from feedback_core.store.backends.postgres.sql import PostgresSql
from feedback_core.store.backends.sqlite.sql import SqliteSql

numbers = itertools.count()

def counted(run):
    async def method(*args):
        if next(numbers) == int(fatal_number):
            os.kill(os.getpid(), signal.SIGKILL)
        return await run(*args)
    return method

for kind in (SqliteSql, PostgresSql):
    for name in ("run_script", "fetch_bulk", "set_format"):
        setattr(kind, name, counted(getattr(kind, name)))

async def main():
    await (await FeedbackService(sys.argv[1], max_note_bytes=1).open()).close()

for fatal_number in sys.stdin:
    if os.fork() == 0:
        asyncio.run(main())
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


async def contents(store):
    """The format and every row, read without migrating."""
    async with read_only_snapshot(store) as sql:
        tables = await sql.stored_tables()
        rows = {name: sorted(map(repr, await sql.fetch(f"SELECT * FROM {name}"))) for name in tables}
        return await sql.stored_format(), rows


@pytest.fixture
def later_release(monkeypatch):
    """Makes this process a release with one more migration, of those steps."""

    def later_release(*steps):
        monkeypatch.setattr(migration, "MIGRATIONS", [*schema.MIGRATIONS, list(steps)])
        for module in ("migration", "store", "tables.changes"):
            monkeypatch.setattr(f"feedback_core.store.{module}.FORMAT", schema.FORMAT + 1)

    return later_release


def running_script(text):
    return lambda sql, _report: sql.run_script(text)


@pytest.fixture
def command(store):
    async def command(*args):
        status, output = await finished(COMMAND, *args, "--store", store)
        assert status == 0, output
        return output

    return command


@both_stores
async def test_the_row_classes_describe_the_schema(store, open_service):
    await open_service()
    async with read_only_snapshot(store) as sql:
        stored = {name: columns.types for name, columns in (await sql.stored_tables()).items()}
    assert stored == {table.name: table.columns.types for table in TABLES}


@both_stores
async def test_a_command_migrates_and_says_so_once(thawed, command):
    assert "migrating the store from format" in await command("export", "--format", "kto")
    assert "migrat" not in await command("export", "--format", "kto")
    assert (await contents(thawed.store))[0] == schema.FORMAT


@both_stores
async def test_a_dry_run_and_a_copy_change_nothing(thawed, command, new_store):
    before = await contents(thawed.store)
    for args in (["prune", "--older-than", "0s"], ["import", __file__]):
        status, output = await finished(COMMAND, *args, "--dry-run", "--store", thawed.store)
        assert (status, "migrate first" in output) == (1, True), output
    await command("copy", "--to", copy := new_store())
    assert await contents(thawed.store) == before
    assert (await contents(copy))[0] == before[0] < schema.FORMAT


@both_stores
async def test_a_migration_that_is_killed_at_any_step_leaves_the_store_as_it_was(thawed, assert_whole):
    before = await contents(thawed.store)
    command = sys.executable, "-c", KILLED_WHILE_OPENING, thawed.store
    async with running(*command, stdin=PIPE, stderr=STDOUT) as opener:
        for kills in itertools.count():
            opener.stdin.write(b"%d\n" % kills)
            if (status := await soon(opener.stdout.readline())) == b"0\n":
                break
            assert status == b"%d\n" % -signal.SIGKILL
            assert await contents(thawed.store) == before
    assert kills > 1
    await assert_whole()


@both_stores
async def test_a_migration_that_fails_is_undone(store, open_service, later_release):
    await (await open_service()).append("s", turns())
    before = await contents(store)
    later_release(running_script("DROP TABLE sessions"), running_script("SELECT * FROM nowhere"))
    with pytest.raises(StoreUnusable, match="nowhere"):
        await open_service()
    assert await contents(store) == before


@both_stores
async def test_a_last_statement_needs_no_semicolon(store, open_service, later_release):
    later_release(running_script("CREATE TABLE one (id TEXT);\nCREATE TABLE two (id TEXT)"))
    await open_service()
    assert {"one", "two"} <= (await contents(store))[1].keys()


@both_stores
async def test_services_that_open_together_migrate_once(thawed, open_service, assert_whole, caplog):
    with caplog.at_level(logging.INFO):
        await asyncio.gather(*(open_service() for _ in range(4)))
    assert caplog.text.count("migrated the store") == 1
    await assert_whole()


@both_stores
async def test_a_long_migration_shows_progress(backend, open_service, later_release, caplog, monkeypatch):
    await open_service()
    go_on = threading.Event()

    async def slow(sql, report):
        report("half of the rows")
        go_on.wait(TIMEOUT) if backend == "sqlite" else await eventually(go_on.is_set)

    monkeypatch.setattr(migration, "PROGRESS_SECONDS", 0.01)
    later_release(slow)
    with caplog.at_level(logging.INFO):
        opening = asyncio.create_task(open_service())
        await eventually(lambda: "step 1 of 1, half of the rows" in caplog.text)
    go_on.set()
    await soon(opening)


@both_stores
async def test_a_gateway_stops_acknowledging_once_a_later_release_has_migrated(
    spawn, open_wire, open_service, later_release, monkeypatch
):
    gateway = spawn()
    wire = await open_wire(gateway)
    await wire.value("session.append", sessionId="s", messages=turns())
    item = await wire.value("messageFeedback.put", **vote())
    later_release()
    later = await open_service()

    for method, params in [
        ("messageFeedback.put", vote("s", "a2")),
        ("messageFeedback.put", vote()),
        ("session.append", {"sessionId": "t", "messages": []}),
        ("messageFeedback.list", {"sessionId": "s"}),
        ("messageFeedback.query", {}),
    ]:
        assert (await wire.call(method, **params))["error"]["code"] == -32010, method
    assert (await fetch(gateway.port, "/healthz")).status == 503
    assert "another release has migrated the store" in gateway.log
    assert await later.list("s") == [item]
    await later.close()
    monkeypatch.undo()
    with pytest.raises(StoreUnusable, match="a newer release wrote it"):
        await open_service()


@both_stores
async def test_the_first_releases_writer_cannot_read_a_migrated_head(thawed, open_service):
    """It unpacks `SELECT * FROM head` into four names, and its feed reads `changes.item`."""
    database = (await open_service()).runtime.store.database
    assert len((await database.read(lambda sql: sql.fetch("SELECT * FROM head")))[0]) > 4
    with pytest.raises(StorageError):
        await database.read(lambda sql: sql.fetch("SELECT item FROM changes"))


@pytest.mark.parametrize("backend", ["postgres"])
async def test_a_migration_that_deadlocks_with_a_reader_tries_again(thawed, open_service, postgres, cleanup):
    reader = await asyncpg.connect(thawed.store, server_settings={"search_path": "feedback_gateway"})
    cleanup.push_async_callback(reader.close)
    await reader.execute(
        "SET deadlock_timeout = '1h'; BEGIN; SELECT FROM counts"
    )  # So that we are the victim.
    opening = asyncio.create_task(open_service())
    await eventually(
        lambda: reader.fetchval(
            "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'counts'::regclass"
        )
    )
    await soon(reader.execute("SELECT FROM head; COMMIT"))
    assert len(await (await soon(opening)).list("chat")) == 3


@pytest.mark.parametrize("backend", ["sqlite"])
async def test_an_older_releases_backup_that_is_copied_over_the_store_opens_whole(
    thawed, open_service, assert_whole, tmp_path
):
    backup = shutil.copyfile(thawed.store, tmp_path / "backup")
    service = await open_service()
    await service.append("later", turns())
    shutil.copyfile(backup, thawed.store)
    with pytest.raises(StorageError, match="removed or replaced"):
        await service.put("later", "a1", "positive", if_version=None)
    await service.close()
    await assert_whole()
