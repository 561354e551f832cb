"""SQLite through apsw, which brings a current SQLite to every machine.

Python's own module uses the system's, and up to 3.51.2 a checkpoint that races another connection's
write can corrupt the file (https://sqlite.org/wal.html, "The WAL-Reset Bug").
"""

from feedback_core.store.backends.sqlite.database import SqliteDatabase

__all__ = ["SqliteDatabase"]
