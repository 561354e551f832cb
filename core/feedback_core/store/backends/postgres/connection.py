"""One connection: how it is set up, and what its errors mean."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import TYPE_CHECKING

import asyncpg

from feedback_core.model.errors import StorageError
from feedback_core.model.locations import MALFORMED_URL
from feedback_core.store.backends.postgres.url import Address

if TYPE_CHECKING:
    Driver = asyncpg.Connection[asyncpg.Record]

APPLICATION = "feedback-gateway"
SCHEMA = "feedback_gateway"
CONNECT_SECONDS = 3.0
WAKE_SECONDS = 15  # For the first connection: a hosted server may be asleep.
OLDEST_SERVER = 14
PLAN_SECONDS = 1.0
_STOP_SECONDS = 1.0

_FAILURES = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError)
_OUR_BUGS = (asyncpg.IntegrityConstraintViolationError, asyncpg.DataError, asyncpg.PostgresSyntaxError)
_SETTINGS = {
    "search_path": SCHEMA,
    # Keeps a firewall from forgetting an idle link, and frees the backends of a machine that has vanished.
    "tcp_keepalives_idle": "60",
    # Every query is written for an index, and names its tables in the order in which to join them.
    "join_collapse_limit": "1",
    "enable_seqscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "jit": "off",
}
# A server that is tuned to answer before its commits are on disk would lose votes.
_COMMIT_DURABLY = """SELECT set_config(
    'synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false)"""


class Deadlock(StorageError):
    """The server ended our transaction so that another could go on."""


class Connection:
    def __init__(self, driver: "Driver") -> None:
        self.pid = 0  # Of the server's process.
        self.announced_pid = driver.get_server_pid()  # A pooler makes this one up.
        self._driver = driver
        self._statement_sent_at: float | None = None
        self._plans_since = time.monotonic()

    @classmethod
    async def open_bare(cls, address: Address) -> "Connection":
        """With none of our settings."""
        return cls(await _connect(address))

    @classmethod
    async def open(
        cls, address: Address, settings: Mapping[str, str], seconds: float = CONNECT_SECONDS
    ) -> "Connection":
        async with deadline(address.connect_seconds or seconds):
            connection = await cls.open_bare(address)
            try:
                await connection._configure({**_SETTINGS, **settings})
            except BaseException:
                connection.close()
                raise
        return connection

    async def _configure(self, settings: Mapping[str, str]) -> None:
        with self.running_statement() as driver:
            if (version := driver.get_server_version().major) < OLDEST_SERVER:
                raise StorageError(f"it is PostgreSQL {version}, and must be {OLDEST_SERVER} or later")
            # Not as parameters of the handshake, which a pooler refuses or drops.
            assignments = "".join(f"SET {name} = '{value}';" for name, value in settings.items())
            await driver.execute(assignments + _COMMIT_DURABLY)
            self.pid = await driver.fetchval("SELECT pg_backend_pid()")

    async def drop_old_plans(self) -> None:
        """A plan made for a small table may read all of it, and the server keeps it while the table grows."""
        if time.monotonic() - self._plans_since >= PLAN_SECONDS:
            self._plans_since = time.monotonic()
            with self.running_statement() as driver:
                await driver.execute("DISCARD PLANS")

    @contextmanager
    def running_statement(self) -> Iterator["Driver"]:
        """Lends the driver for one statement, and turns its failures into StorageError."""
        self._statement_sent_at = time.monotonic()
        try:
            yield self._driver
        except _OUR_BUGS:
            raise  # A retry would not fix these.
        except _FAILURES as error:
            raise _storage_error(error) from None
        except AttributeError:
            if self.closed:  # How the driver fails when it is closed between two steps of a statement.
                raise StorageError("connection is closed") from None
            raise
        finally:
            self._statement_sent_at = None

    @property
    def seconds_unanswered(self) -> float:
        return 0 if self._statement_sent_at is None else time.monotonic() - self._statement_sent_at

    @property
    def closed(self) -> bool:
        return self._driver.is_closed()

    async def stop_and_close(self) -> None:
        """After a cancelled statement: lets the driver tell the server, which would otherwise finish it."""
        with suppress(*_FAILURES):
            await self._driver.close(timeout=_STOP_SECONDS)

    def close(self) -> None:
        """Does not wait. A statement that is running fails."""
        self._driver.terminate()


@asynccontextmanager
async def deadline(seconds: float | None) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise StorageError("PostgreSQL did not answer in time") from None


async def _connect(address: Address) -> "Driver":
    try:
        return await asyncpg.connect(
            address.url, ssl=address.tls, server_settings={"application_name": APPLICATION}
        )
    except _FAILURES as error:
        raise _storage_error(error) from None
    except (ValueError, OverflowError, IndexError):  # Their text may quote any part of the URL.
        raise StorageError(MALFORMED_URL) from None
    except Exception as error:  # The driver raises a plain one when a login goes astray.
        raise _storage_error(error) from None


def _storage_error(error: Exception) -> StorageError:
    # The first line only: a server's detail lines may quote a row.
    kind = Deadlock if isinstance(error, asyncpg.DeadlockDetectedError) else StorageError
    return kind(str(error).partition("\n")[0] or type(error).__name__)
