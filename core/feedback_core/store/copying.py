"""Copying one store into another, of either kind."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack
from functools import partial

from feedback_core.delivery.otlp.progress import skip_unwatched
from feedback_core.model.errors import StoreUnusable
from feedback_core.store import tables
from feedback_core.store.changes import new_nonce
from feedback_core.store.database import Columns, Row, Sql, WriteSql
from feedback_core.store.opening import open_database, refuse_unfinished_copy

# Each table, with the columns of a unique key to read it by. A row whose key is NULL has been blanked.
COPIED = {
    "changes": (tables.CHANGES, ["position"]),
    "sessions": (tables.SESSIONS, ["id"]),
    "titles": (tables.TITLES, ["session_id"]),
    "messages": (tables.MESSAGES, ["session_id", "seq"]),
    "items": (tables.ITEMS, ["first_position"]),
    "counts": (tables.COUNTS, ["day", "model", "kind"]),
    "telemetry_gaps": (Columns("first_position INTEGER, last_position INTEGER"), ["first_position"]),
    "telemetry_sessions": (Columns("session_id TEXT, seq INTEGER, position INTEGER"), ["session_id"]),
}
_ROWS_A_COMMIT = 5000


async def copy_store(
    source: str | os.PathLike[str],
    target: str | os.PathLike[str],
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> int:
    """Copies one snapshot of `source` into the empty store `target`; returns the number of sessions.

    Until its last commit the target is marked, and nothing but another copy will open it.
    """
    nonce = new_nonce()  # The mark; and every cursor's new nonce, since the copy is another store.
    async with AsyncExitStack() as stack:
        origin, _ = await open_database(os.fspath(source), refuse_unfinished_copy, create=False)
        stack.push_async_callback(origin.close)
        copy, _ = await open_database(os.fspath(target), partial(_claim, nonce), private=True)
        stack.push_async_callback(copy.close)
        snapshot = await stack.enter_async_context(origin.snapshot())

        [head] = await snapshot.fetch("SELECT position, last_serial FROM head")
        [telemetry] = await snapshot.fetch("SELECT position, watched FROM telemetry")
        sizes = {
            table: (await snapshot.fetch(f"SELECT count({key[0]}) FROM {table}"))[0][0]
            for table, (_, key) in COPIED.items()
        }
        done = 0
        for table, (columns, key) in COPIED.items():
            async for rows in _read_table(snapshot, table, columns, key):
                if table == "changes":
                    rows = [(row[0], nonce, *row[2:]) for row in rows]
                await copy.write(partial(_add_rows, nonce, table, columns, rows))
                done += len(rows)
                progress(done, sum(sizes.values()))
        await copy.write(partial(_finish, nonce, head, telemetry))
        return int(sizes["sessions"])


async def _read_table(sql: Sql, table: str, columns: Columns, key: list[str]) -> AsyncIterator[list[Row]]:
    listed = ", ".join(key)
    after: list[object] = []
    more = True
    while more:
        where = f"({listed}) > ({', '.join('?' * len(key))})" if after else f"{key[0]} IS NOT NULL"
        query = f"SELECT {columns.listed} FROM {table} WHERE {where} ORDER BY {listed}"
        rows, more = await sql.fetch_page(query, after, _ROWS_A_COMMIT)
        if rows:
            after = [rows[-1][columns.names.index(name)] for name in key]
            yield rows


async def _claim(nonce: str, sql: WriteSql) -> None:
    # An UPDATE first, because it waits for any gateway that is writing here.
    await sql.fetch("UPDATE head SET copying = copying")
    [(position, last_serial, unfinished)] = await sql.fetch("SELECT position, last_serial, copying FROM head")
    if (position or last_serial) and not unfinished:
        raise StoreUnusable("it is not empty, and a copy needs an empty store")
    await sql.fetch("UPDATE head SET copying = ?", nonce)
    for table in COPIED:
        await sql.fetch(f"DELETE FROM {table}")


async def _check_claim(nonce: str, sql: WriteSql) -> None:
    if not await sql.fetch("SELECT 1 FROM head WHERE copying = ?", nonce):
        raise StoreUnusable("another copy has taken over the target")


async def _add_rows(nonce: str, table: str, columns: Columns, rows: list[Row], sql: WriteSql) -> None:
    await _check_claim(nonce, sql)
    await sql.insert(table, columns, rows)


async def _finish(nonce: str, head: Row, telemetry: Row, sql: WriteSql) -> None:
    await _check_claim(nonce, sql)
    await sql.fetch("UPDATE head SET position = ?, last_serial = ?, nonce = ?, copying = NULL", *head, nonce)
    await sql.fetch("UPDATE telemetry SET position = ?, watched = ?", *telemetry)
    await skip_unwatched(sql)  # A gateway with telemetry on may be running here already.
