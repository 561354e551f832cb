"""`feedback_metadata`: an index of `feedback` by the entries of each answer's metadata."""

from hashlib import blake2b
from typing import NamedTuple

from feedback_core.store.database import Bulk, Columns, WriteSql
from feedback_core.store.table import Table
from feedback_core.store.tables.messages import entries_of


class EntryRow(NamedTuple):
    session_id: str
    first_position: int
    digest: int  # Of the entry. Two entries may share one, so a query still checks the metadata.
    # As in the row of `feedback`.
    kind: int
    updated_at: int
    position: int


FEEDBACK_METADATA = Table("feedback_metadata", EntryRow, key=("session_id", "first_position", "digest"))
_KEYS = Columns(wanted_session=str, wanted_position=int)
_DELETE = "DELETE FROM feedback_metadata WHERE (session_id, first_position) IN (SELECT * FROM input_rows)"


def short_digest(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)


class EntryWriter:
    def __init__(self, sql: WriteSql) -> None:
        self._sql = sql
        self._outdated: set[tuple[str, int]] = set()
        self._unsaved: dict[int, list[EntryRow]] = {}

    def remove(self, session_id: str, first_position: int) -> None:
        self._outdated.add((session_id, first_position))
        self._unsaved.pop(first_position, None)

    def add(
        self, metadata: bytes, session_id: str, first_position: int, kind: int, updated_at: int, position: int
    ) -> None:
        self._unsaved[first_position] = [
            EntryRow(session_id, first_position, digest, kind, updated_at, position)
            for digest in set(map(short_digest, entries_of(metadata)))
        ]

    async def take_writes(self) -> Bulk:
        outdated, unsaved, self._outdated, self._unsaved = self._outdated, self._unsaved, set(), {}
        await self._sql.fetch_bulk(_KEYS, list(outdated), _DELETE)
        return FEEDBACK_METADATA.save(row for rows in unsaved.values() for row in rows)
