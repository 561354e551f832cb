"""The migrations that lead from an empty database to the current format. A released one never changes."""

from collections.abc import Awaitable, Callable
from importlib.resources import files

from feedback_core.store.database import WriteSql

Step = Callable[[WriteSql], Awaitable[None]]


def script(name: str) -> Step:
    return lambda sql: sql.run_script(files(__name__).joinpath(name).read_text("utf-8"))


# The steps of format 1, of format 2, and so on.
MIGRATIONS: list[list[Step]] = [
    [script("0001_log.sql")],
    [script("0002_telemetry.sql")],
    [script("0003_log.sql")],
]
FORMAT = len(MIGRATIONS)
