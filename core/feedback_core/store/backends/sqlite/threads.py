"""Threads that each hold a connection, so that no call into SQLite blocks the event loop."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import apsw

from feedback_core.model.errors import StorageError
from feedback_core.store.backends.sqlite.files import StoreFiles
from feedback_core.store.database import Args, T

# SQLite's own waits for the write lock grow so long that a busy import would starve us. We retry instead.
WRITER_WAIT_MS = 3
_WRITER_SETTINGS = f"""
    PRAGMA synchronous = FULL;
    PRAGMA secure_delete = ON;
    -- Or a statement with many rows would write the pages that it changes to a temporary file as well.
    PRAGMA temp_store = MEMORY;
    PRAGMA journal_size_limit = 67108864;
    -- One commit of an import changes more pages than the defaults hold.
    PRAGMA cache_size = -8000;
    PRAGMA wal_autocheckpoint = 15000;
    PRAGMA busy_timeout = {WRITER_WAIT_MS};
"""


class ConnectionThreads:
    def __init__(self, files: StoreFiles, purpose: str, count: int = 1, *, writes: bool = False) -> None:
        self._files = files
        self._writes = writes
        self._executor = ThreadPoolExecutor(count, thread_name_prefix=f"sqlite-{purpose}")
        self._connections: dict[int, apsw.Connection] = {}

    def run(self, job: Callable[[apsw.Connection, *Args], T], *args: *Args) -> asyncio.Future[T]:
        return asyncio.get_running_loop().run_in_executor(self._executor, self._run, job, *args)

    def _run(self, job: Callable[[apsw.Connection, *Args], T], *args: *Args) -> T:
        with as_storage_errors():
            self._files.check()
            return job(self._connections.get(threading.get_ident()) or self._connect(), *args)

    def _connect(self) -> apsw.Connection:
        connection = self._files.connect()
        try:
            if self._writes:
                connection.execute(_WRITER_SETTINGS).fetchall()
        except apsw.Error:
            connection.close()
            raise
        self._connections[threading.get_ident()] = connection
        return connection

    async def close(self, *, interrupt: bool = True) -> None:
        def finish() -> None:
            if interrupt:
                for connection in list(self._connections.values()):
                    connection.interrupt()
            self._executor.shutdown()
            while self._connections:
                self._connections.popitem()[1].close()

        await asyncio.to_thread(finish)


@contextmanager
def as_storage_errors() -> Iterator[None]:
    try:
        yield
    except (apsw.BindingsError, apsw.ConstraintError, apsw.MisuseError):
        raise  # Our bug, which a retry would not fix.
    except (apsw.Error, OSError) as error:
        raise StorageError(str(error)) from error
