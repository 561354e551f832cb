"""The store's statements, in PostgreSQL's dialect."""

import itertools
import re
from collections.abc import Sequence
from functools import lru_cache

from feedback_core.model.errors import StoreUnusable
from feedback_core.store.backends.postgres.connection import SCHEMA, Connection
from feedback_core.store.database import Bulk, Columns, PageFiller, Row, WriteSql

_ROWS_A_TRIP = 64
_TYPES = {"INTEGER": "BIGINT", "BLOB": "BYTEA", "TEXT": 'TEXT COLLATE "C"'}


class PostgresSql(WriteSql):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._has_cursor = False

    async def script(self, statements: str) -> str:
        """Returns the status of the last statement."""
        with self._connection.asking() as driver:
            return await driver.execute(statements)

    async def fetch(self, statement: str, *params: object) -> list[Row]:
        with self._connection.asking() as driver:
            return await driver.fetch(_numbered(statement), *params)

    async def fetch_page(self, query: str, params: Sequence[object], limit: int) -> tuple[list[Row], bool]:
        if self._has_cursor:  # The server would keep every page's until the end of a long copy or export.
            await self.script("CLOSE ALL")
        self._has_cursor = True
        page = PageFiller(limit)
        with self._connection.asking() as driver:
            cursor = await driver.cursor(_numbered(f"{query} LIMIT ?"), *params, limit + 1)
            while True:
                rows = await cursor.fetch(_ROWS_A_TRIP)
                if not all(map(page.take, rows)):
                    return page.rows, True
                if len(rows) < _ROWS_A_TRIP:
                    return page.rows, False

    async def given(self, columns: Columns, rows: Sequence[Row], statement: str) -> list[Row]:
        return await self.fetch(_with_given(columns, statement), *zip(*rows, strict=True)) if rows else []

    async def together(self, *writes: Bulk) -> None:
        if due := [write for write in writes if write.rows]:
            statement = _as_one(*[_with_given(write.columns, write.statement) for write in due])
            await self.fetch(statement, *[array for write in due for array in zip(*write.rows, strict=True)])

    async def discard(self, table: str, session_id: str) -> None:
        await self.fetch(f"DELETE FROM {table} WHERE session_id = ?", session_id)

    async def stored_format(self) -> int:
        [(encoding,)] = await self.fetch("SHOW server_encoding")
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise StoreUnusable(f"its encoding is {encoding}, and must be UTF8")
        tables = await self.fetch("SELECT tablename FROM pg_tables WHERE schemaname = ?", SCHEMA)
        if not tables:
            return 0
        if "store_format" not in [name for (name,) in tables]:
            raise StoreUnusable(f"its schema {SCHEMA} holds another program's tables")
        # Named in full, so that a role without rights is told so, and not that there is no such table.
        [(version,)] = await self.fetch(f"SELECT version FROM {SCHEMA}.store_format")
        return int(version)

    async def migrate(self, script: str, to_format: int) -> None:
        if to_format == 1:
            # IF NOT EXISTS would need the right to create schemas even when an operator has made it.
            if not await self.fetch("SELECT FROM pg_namespace WHERE nspname = ?", SCHEMA):
                await self.script(f"CREATE SCHEMA {SCHEMA}")
            await self.script(
                f"""CREATE TABLE {SCHEMA}.store_format AS SELECT 0 AS version;
                    CREATE OR REPLACE FUNCTION instr(whole bytea, part bytea) RETURNS int
                        IMMUTABLE LANGUAGE sql AS 'SELECT position(part IN whole)'"""
            )
        await self.script(re.sub(r"\b(INTEGER|BLOB|TEXT)\b", lambda kind: _TYPES[kind[0]], script))
        await self.fetch("UPDATE store_format SET version = ?", to_format)


@lru_cache(maxsize=512)
def _numbered(statement: str) -> str:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", statement)


@lru_cache(maxsize=128)
def _with_given(columns: Columns, statement: str) -> str:
    arrays = ", ".join(f"?::{_TYPES[kind].split()[0]}[]" for kind in columns.types)
    return f"WITH given ({columns.listed}) AS (SELECT * FROM unnest({arrays})) {statement}"


@lru_cache(maxsize=128)
def _as_one(*statements: str) -> str:
    parts = ", ".join(f"part{number} AS ({statement})" for number, statement in enumerate(statements))
    return f"WITH {parts} SELECT"
