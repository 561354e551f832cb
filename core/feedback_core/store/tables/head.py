"""`head`: one row, whose lock every write transaction holds. So positions are in the order of commits."""

import secrets
from typing import NamedTuple

from feedback_core.model.changes import Cursor
from feedback_core.model.errors import StorageError
from feedback_core.store.database import Bulk, Sql
from feedback_core.store.schema import FORMAT
from feedback_core.store.table import Table


class HeadRow(NamedTuple):
    position: int  # Of the latest change.
    nonce: str  # Of the latest change.
    last_serial: int  # Of the latest session.
    copying: str | None  # Set until a copy into this store is whole.
    format: int

    @property
    def cursor(self) -> Cursor:
        return Cursor(self.position, self.nonce)


HEAD = Table("head", HeadRow, key=())
_SELECT = f"SELECT {HEAD.columns.listed} FROM head"
_UPDATE = f"UPDATE head SET ({HEAD.columns.listed}) = (SELECT * FROM input_rows)"


def new_nonce() -> str:
    return secrets.token_hex(8)


async def read_head(sql: Sql) -> HeadRow:
    """Raises StorageError once another release has migrated the store, since we would misread it."""
    [values] = await sql.fetch(_SELECT)
    head = HeadRow(*values)
    if head.format != FORMAT:
        raise StorageError(
            f"another release has migrated the store to format {head.format},"
            f" and this one uses format {FORMAT}; upgrade it"
        )
    return head


def save_head(head: HeadRow) -> Bulk:
    return Bulk(HEAD.columns, [head], _UPDATE)
