"""The shape of a session: its messages without their text, from which any prompt can be put together."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

from feedback_core.model.paging import AFTER_ALL
from feedback_core.store.database import Sql
from feedback_core.store.table import IDS
from feedback_core.store.tables.messages import WITHOUT_TEXT, MessageRow


class Transcript:
    def __init__(self, rows: Iterable[MessageRow]) -> None:
        self.rows = sorted(rows, key=lambda row: row.seq)
        self._by_id: dict[str, list[MessageRow]] = {}
        for row in self.rows:
            self._by_id.setdefault(row.id, []).append(row)

    def revisions(self, message_id: str) -> list[MessageRow]:
        """Oldest first."""
        return self._by_id.get(message_id, [])

    def latest(self, message_id: str) -> MessageRow | None:
        return rows[-1] if (rows := self.revisions(message_id)) else None

    def ancestors(self, message: MessageRow) -> Iterator[MessageRow]:
        """Its prompt, nearest first: for an answer as it stood when that first came, or else as it is now."""
        as_of, parent_id = (
            (AFTER_ALL, message.parent_id)
            if message.prompt_seq is None
            else (message.prompt_seq, message.prompt_parent_id)
        )
        while parent_id is not None:
            rows = self._by_id[parent_id]
            parent = (
                rows[0] if len(rows) == 1 else rows[bisect_left(rows, as_of, key=lambda row: row.seq) - 1]
            )
            yield parent
            parent_id = parent.parent_id

    def prompt(self, message: MessageRow) -> list[MessageRow]:
        """Oldest first."""
        return list(self.ancestors(message))[::-1]


async def load_transcripts(sql: Sql, session_ids: Iterable[str]) -> dict[str, Transcript]:
    rows: dict[str, list[MessageRow]] = {session_id: [] for session_id in session_ids}
    query = f"SELECT {WITHOUT_TEXT} FROM input_rows CROSS JOIN messages WHERE session_id = wanted"
    for values in await sql.fetch_bulk(IDS, [(session_id,) for session_id in rows], query):
        row = MessageRow(*values)
        rows[row.session_id].append(row)
    return {session_id: Transcript(its_rows) for session_id, its_rows in rows.items()}
