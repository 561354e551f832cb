"""Finding a store's database, and bringing its schema up to date."""

from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from feedback_core.model.errors import StorageError, StoreUnusable
from feedback_core.model.locations import is_postgres, printable
from feedback_core.store.changes import new_nonce
from feedback_core.store.database import Database, T, WriteSql, WriteWork
from feedback_core.store.sqlite import SqliteDatabase

# A released script never changes. A new format is one more script.
MIGRATIONS = [
    script.read_text("utf-8")
    for script in sorted(
        files("feedback_core.store").joinpath("schema").iterdir(), key=lambda file: file.name
    )
]


async def open_database(
    location: str, check: WriteWork[T], *, create: bool = True, private: bool = False
) -> tuple[Database, T]:
    """Opens and migrates a store, and runs `check` in the same transaction.

    With `private`, a new SQLite file is for its owner alone.
    """

    async def prepare(sql: WriteSql) -> T:
        await _migrate(sql, create)
        return await check(sql)

    try:
        database = _database_at(location, create, private)
        try:
            return database, await database.set_up(prepare)
        except BaseException:
            await database.close()
            raise
    except (StorageError, StoreUnusable) as error:
        raise StoreUnusable(f"cannot open the store {printable(location)}: {error}") from None


def _database_at(location: str, create: bool, private: bool) -> Database:
    if is_postgres(location):
        try:
            from feedback_core.store.backends.postgres import PostgresDatabase
        except ModuleNotFoundError:
            raise StoreUnusable("PostgreSQL needs feedback-gateway's extra `postgres` installed") from None
        return PostgresDatabase(location)
    if "://" in location or location in ("", ":memory:"):
        raise StoreUnusable("a store is the path of a SQLite file or a postgresql:// URL")
    try:
        path = Path(location).expanduser()
    except RuntimeError:
        raise StoreUnusable("there is no such home folder") from None
    if not path.parent.is_dir():
        raise StoreUnusable("its folder does not exist")
    if not create and not path.exists():
        raise StoreUnusable("there is no such file")
    if private:
        with suppress(OSError):  # It exists, or opening it will say what is wrong.
            path.touch(mode=0o600, exist_ok=False)
    return SqliteDatabase(path)


async def _migrate(sql: WriteSql, create: bool) -> None:
    stored = await sql.stored_format()
    if stored > len(MIGRATIONS):
        raise StoreUnusable(
            f"a newer release wrote it (format {stored}; this one reads up to {len(MIGRATIONS)}), so upgrade"
        )
    if stored == 0 and not create:
        raise StoreUnusable("it holds no store")
    for number, script in enumerate(MIGRATIONS[stored:], start=stored + 1):
        await sql.migrate(script, number)
    if stored == 0:
        nonce = new_nonce()
        await sql.fetch("INSERT INTO head (position, nonce, last_serial) VALUES (0, ?, 0)", nonce)
        await sql.fetch("INSERT INTO changes (position, nonce) VALUES (0, ?)", nonce)


async def refuse_unfinished_copy(sql: WriteSql) -> None:
    if await sql.fetch("SELECT 1 FROM head WHERE copying IS NOT NULL"):
        raise StoreUnusable("it is a copy that has not finished; run the copy again")
