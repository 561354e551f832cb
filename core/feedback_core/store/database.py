"""The little that differs between SQLite and PostgreSQL. All queries are written once, against this."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from feedback_core.model.paging import PAGE_BYTES

T = TypeVar("T")
Row = Any  # A sequence of column values.

_ROW_OVERHEAD = 120  # Roughly the bytes that a row's keys and numbers add in a reply.


class Columns:
    """Names and types of rows that are sent to the database, such as `Columns("id TEXT, seq INTEGER")`."""

    def __init__(self, declaration: str) -> None:
        pairs = [column.split() for column in declaration.split(",")]
        self.names = [name for name, _ in pairs]
        self.types = [kind for _, kind in pairs]
        self.listed = ", ".join(self.names)


class Bulk(NamedTuple):
    """A statement with the rows that it reads as `given`."""

    columns: Columns
    rows: Sequence[Row]
    statement: str


def insertion(table: str, columns: Columns, rows: Sequence[Row], on_conflict: str = "") -> Bulk:
    # Without a WHERE, SQLite would read the ON of an upsert as that of a join.
    statement = f"INSERT INTO {table} ({columns.listed}) SELECT * FROM given WHERE true {on_conflict}"
    return Bulk(columns, rows, statement)


@dataclass
class PageFiller:
    """Takes rows until there are `limit` of them or they pass the size of a page."""

    limit: int
    rows: list[Row] = field(default_factory=list)
    size: int = 0

    def take(self, row: Row) -> bool:
        if len(self.rows) == self.limit or self.size > PAGE_BYTES:
            return False
        self.rows.append(row)
        self.size += _ROW_OVERHEAD + sum([len(cell) for cell in row if isinstance(cell, bytes | str)])
        return True


class Sql(ABC):
    """Runs statements, with `?` for each parameter, inside one transaction."""

    @abstractmethod
    async def fetch(self, statement: str, *params: object) -> list[Row]: ...

    @abstractmethod
    async def fetch_page(self, query: str, params: Sequence[object], limit: int) -> tuple[list[Row], bool]:
        """One page of the query's rows, and whether there are more. The rest is never loaded."""

    @abstractmethod
    async def given(self, columns: Columns, rows: Sequence[Row], statement: str) -> list[Row]:
        """Runs a statement that reads `rows` as the table `given`, whose first column is never NULL.

        Many rows may be sent in several parts, each with a run of the statement.
        """


class WriteSql(Sql):
    """A transaction that may write."""

    async def insert(self, table: str, columns: Columns, rows: Sequence[Row], on_conflict: str = "") -> None:
        await self.given(*insertion(table, columns, rows, on_conflict))

    async def together(self, *writes: Bulk) -> None:
        """Runs statements that each change another table, in any order, so that they may share a trip."""
        for write in writes:
            await self.given(*write)

    @abstractmethod
    async def discard(self, table: str, session_id: str) -> None:
        """Takes a session's rows out of a table that holds users' text."""

    @abstractmethod
    async def stored_format(self) -> int:
        """The number of migrations applied. Raises StoreUnusable for another program's database."""

    @abstractmethod
    async def migrate(self, script: str, to_format: int) -> None: ...


Work = Callable[[Sql], Awaitable[T]]
WriteWork = Callable[[WriteSql], Awaitable[T]]


class Database(ABC):
    """Runs work in transactions, and raises StorageError when the database fails.

    Work must await nothing but its `Sql`: on SQLite it runs on another thread, from start to end.
    """

    name: str  # Fit to print: it never holds a password.

    @abstractmethod
    async def write(self, work: WriteWork[T]) -> T:
        """Runs `work` while no other process writes, and returns once the commit is on disk."""

    @abstractmethod
    async def set_up(self, work: WriteWork[T]) -> T:
        """Like `write`, on a database that may have no tables yet."""

    @abstractmethod
    async def read(self, work: Work[T], *, slow: bool = False) -> T:
        """Runs `work` on one snapshot. Slow reads wait only for each other."""

    async def look_up(self, work: Work[T]) -> T:
        """Like `read`, for work whose statements need not share a snapshot."""
        return await self.read(work)

    @abstractmethod
    def snapshot(self) -> AbstractAsyncContextManager[Sql]:
        """One snapshot for as long as it takes, for a reader that awaits other things too."""

    @abstractmethod
    async def await_news(self) -> None:
        """Returns when another process may have committed."""

    @abstractmethod
    async def scrub(self) -> None:
        """Drops the old copies of discarded text that the database keeps within our reach."""

    @abstractmethod
    async def compact(self) -> None:
        """Makes the space of erased sessions usable again."""

    @abstractmethod
    async def close(self) -> None: ...
