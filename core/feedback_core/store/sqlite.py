"""SQLite, with every call into it kept off the event loop."""

import asyncio
import sqlite3
import threading
import time
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import cast

from feedback_core.model.errors import StorageError, StoreUnusable
from feedback_core.store.database import Columns, Database, PageFiller, Row, Sql, T, Work, WriteSql, WriteWork

APPLICATION_ID = int.from_bytes(b"FdGw")
POLL_SECONDS = 0.05  # SQLite cannot tell us of another process's commit.
LOCK_WAIT_SECONDS = 5.0
_MAX_GIVEN_ROWS = 256


class SqliteDatabase(Database):
    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path.absolute()
        self._writer = _Threads(self._path, "write", count=1)
        self._quick = _Threads(self._path, "read", count=2)
        self._slow = _Threads(self._path, "review", count=2)
        self._watcher = _Threads(self._path, "watch", count=1)
        self._data_version: int | None = None
        self._closing = threading.Event()

    async def write(self, work: WriteWork[T]) -> T:
        return await self._writer.run(lambda connection: _transact(connection, "BEGIN IMMEDIATE", work))

    async def set_up(self, work: WriteWork[T]) -> T:
        # Look before switching to WAL, which would change another program's file.
        await self._quick.run(lambda connection: _complete(connection, lambda sql: sql.stored_format()))
        await self._writer.run(lambda connection: _when_free(connection, "PRAGMA journal_mode = WAL"))
        return await self.write(work)

    async def read(self, work: Work[T], *, slow: bool = False) -> T:
        threads = self._slow if slow else self._quick
        return await threads.run(lambda connection: _transact(connection, "BEGIN", work))

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Sql]:
        thread = _Threads(self._path, "snapshot", count=1)
        try:
            await thread.run(lambda connection: connection.execute("BEGIN").close())
            yield _SqlFromAfar(thread)
        finally:
            await thread.close()

    async def await_news(self) -> None:
        try:
            await self._watcher.run(self._poll)
        except StorageError:
            await asyncio.sleep(POLL_SECONDS)

    def _poll(self, connection: sqlite3.Connection) -> None:
        """Waits on its own thread for another connection's commit, so that an idle event loop can sleep."""
        # Not for ever: at exit Python waits for this thread, also if the store was never closed.
        seen, until = self._data_version, time.monotonic() + 1
        while (
            self._data_version == seen and time.monotonic() < until and not self._closing.wait(POLL_SECONDS)
        ):
            [(self._data_version,)] = connection.execute("PRAGMA data_version")

    async def scrub(self) -> None:
        """Empties the write-ahead log, which holds earlier versions of pages."""
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        # Each try is brief, so that other writes pass in between.
        while await self._writer.run(lambda db: db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]):
            if time.monotonic() > deadline:
                raise StorageError("erased, but a long read such as an export still holds the old pages")
            await asyncio.sleep(POLL_SECONDS)

    async def compact(self) -> None:
        def rebuild(connection: sqlite3.Connection) -> None:
            for table in ("messages", "titles"):
                _when_free(connection, f"DELETE FROM {table} WHERE session_id IS NULL")
            _when_free(connection, "VACUUM")

        await self._writer.run(rebuild)
        await self.scrub()

    async def close(self) -> None:
        self._closing.set()
        for threads in (self._watcher, self._slow, self._quick, self._writer):
            await threads.close()


class _Threads:
    """A few threads, each with a connection of its own."""

    def __init__(self, path: Path, purpose: str, count: int) -> None:
        self._path = path
        self._writes = purpose == "write"
        self._executor = ThreadPoolExecutor(count, thread_name_prefix=f"sqlite-{purpose}")
        self._connections: dict[int, sqlite3.Connection] = {}

    def run(self, job: Callable[[sqlite3.Connection], T]) -> asyncio.Future[T]:
        return asyncio.get_running_loop().run_in_executor(self._executor, self._run, job)

    def _run(self, job: Callable[[sqlite3.Connection], T]) -> T:
        try:
            thread = threading.get_ident()
            if thread not in self._connections:
                self._connections[thread] = self._connect()
            return job(self._connections[thread])
        except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
            raise  # Our bug, which sending again would not mend.
        except sqlite3.DatabaseError as error:
            raise StorageError(str(error)) from error

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA fullfsync = ON")  # On macOS a plain fsync stops at the disk's cache.
            connection.execute("PRAGMA secure_delete = ON")
            if self._writes:
                connection.execute("PRAGMA busy_timeout = 3")  # See _when_free.
                connection.execute("PRAGMA journal_size_limit = 67108864")
                # One commit of an import changes more pages than the defaults hold.
                connection.execute("PRAGMA cache_size = -8000")
                connection.execute("PRAGMA wal_autocheckpoint = 15000")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    async def close(self) -> None:
        def finish() -> None:
            if not self._writes:
                for connection in list(self._connections.values()):
                    connection.interrupt()
            self._executor.shutdown()
            while self._connections:
                self._connections.popitem()[1].close()

        await asyncio.to_thread(finish)


def _when_free(connection: sqlite3.Connection, statement: str) -> None:
    """Tries often for the write lock. SQLite's own waits grow so long that a busy import would starve us."""
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            connection.execute(statement).close()
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.001)


def _transact(connection: sqlite3.Connection, begin: str, work: WriteWork[T]) -> T:
    _when_free(connection, begin)
    with connection:
        return _complete(connection, work)


def _complete(connection: sqlite3.Connection, work: WriteWork[T]) -> T:
    """Runs async work with no event loop. `_SqliteSql` never suspends, so one step finishes it."""
    try:
        work(_SqliteSql(connection)).__await__().send(None)
    except StopIteration as finished:
        return cast(T, finished.value)
    raise RuntimeError("database work awaited something other than its Sql")


class _SqliteSql(WriteSql):
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    async def fetch(self, statement: str, *params: object) -> list[Row]:
        return self._connection.execute(statement, params).fetchall()

    async def fetch_page(self, query: str, params: Sequence[object], limit: int) -> tuple[list[Row], bool]:
        page = PageFiller(limit)
        with closing(self._connection.execute(f"{query} LIMIT ?", (*params, limit + 1))) as rows:
            return page.rows, not all(map(page.take, rows))

    async def given(self, columns: Columns, rows: Sequence[Row], statement: str) -> list[Row]:
        # One statement for many rows: each statement gives up the GIL and must win it back.
        found: list[Row] = []
        for start in range(0, len(rows), _MAX_GIVEN_ROWS):
            part = rows[start : start + _MAX_GIVEN_ROWS]
            padded = 1 << (len(part) - 1).bit_length()  # Few shapes, so that each is compiled once.
            params = [*chain.from_iterable(part), *[None] * (len(columns.names) * (padded - len(part)))]
            found += self._connection.execute(_with_given(columns, padded, statement), params)
        return found

    async def discard(self, table: str, session_id: str) -> None:
        names = await self.fetch("SELECT name FROM pragma_table_info(?)", table)
        blanks = ", ".join(f"{name} = NULL" for (name,) in names)
        await self.fetch(f"UPDATE {table} SET {blanks} WHERE session_id = ?", session_id)

    async def stored_format(self) -> int:
        [(owner, version, tables)] = await self.fetch(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        )
        if owner != APPLICATION_ID and (owner or version or tables):
            raise StoreUnusable("it is another program's database")
        return int(version)

    async def migrate(self, script: str, to_format: int) -> None:
        # executescript would commit first, and so give up the lock.
        statement = ""
        for line in script.splitlines(keepends=True):
            statement += line
            if sqlite3.complete_statement(statement):
                await self.fetch(statement)
                statement = ""
        await self.fetch(f"PRAGMA application_id = {APPLICATION_ID}")
        await self.fetch(f"PRAGMA user_version = {to_format}")


@lru_cache(maxsize=256)
def _with_given(columns: Columns, count: int, statement: str) -> str:
    values = ", ".join([f"({', '.join('?' * len(columns.names))})"] * count)
    rows = f"SELECT * FROM (VALUES {values}) WHERE column1 IS NOT NULL"
    return f"WITH given ({columns.listed}) AS ({rows}) {statement}"


class _SqlFromAfar(Sql):
    """Sends each statement to the thread that holds an open transaction."""

    def __init__(self, thread: _Threads) -> None:
        self._thread = thread

    async def _run(self, work: Work[T]) -> T:
        return await self._thread.run(lambda connection: _complete(connection, work))

    async def fetch(self, statement: str, *params: object) -> list[Row]:
        return await self._run(lambda sql: sql.fetch(statement, *params))

    async def fetch_page(self, query: str, params: Sequence[object], limit: int) -> tuple[list[Row], bool]:
        return await self._run(lambda sql: sql.fetch_page(query, params, limit))

    async def given(self, columns: Columns, rows: Sequence[Row], statement: str) -> list[Row]:
        return await self._run(lambda sql: sql.given(columns, rows, statement))
