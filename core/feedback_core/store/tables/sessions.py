"""`sessions`, and `titles`, which is apart because it holds users' text."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import orjson

from feedback_core.model.messages import digest_of
from feedback_core.store.database import Bulk, WriteSql
from feedback_core.store.table import IDS, Table


@dataclass(slots=True)
class SessionRow:
    id: str
    serial: int  # Tells this session from an erased one that had its id.
    created_at: int
    active_at: int
    parent_id: str | None = None
    next_seq: int = 0
    latest_id: str | None = None  # Its latest message of origin `append`.
    latest_question_id: str | None = None
    title_digest: bytes | None = None
    items_stamp: str = ""  # Changes whenever its items do.
    # Set only for the mirror of an external log. See `mirrors.py`.
    home: str | None = None
    incarnation: str = ""
    checkpoint: bytes | None = None


class TitleRow(NamedTuple):
    session_id: str
    title: bytes  # JSON, since PostgreSQL's TEXT refuses NUL.


SESSIONS = Table(
    "sessions",
    SessionRow,
    key=("id",),
    mutable=(
        *("active_at", "next_seq", "latest_id", "latest_question_id"),
        *("title_digest", "items_stamp", "checkpoint"),
    ),
)
TITLES = Table("titles", TitleRow, key=("session_id",), holds_text=True)
_SELECT = f"SELECT {SESSIONS.columns.listed} FROM input_rows CROSS JOIN sessions WHERE id = wanted"


class SessionWriter:
    def __init__(self, sql: WriteSql, now: int, nonce: str, last_serial: int) -> None:
        self.last_serial = last_serial
        self._sql, self._now, self._nonce = sql, now, nonce
        self._loaded: dict[str, SessionRow | None] = {}
        self._unsaved: dict[str, SessionRow] = {}
        self._new_titles: dict[str, TitleRow] = {}
        self._replaced_titles: set[str] = set()

    async def load(self, session_ids: Iterable[str]) -> None:
        missing = dict.fromkeys(id for id in session_ids if id not in self._loaded)
        self._loaded |= missing
        for values in await self._sql.fetch_bulk(IDS, [(id,) for id in missing], _SELECT):
            session = SessionRow(*values)
            self._loaded[session.id] = session

    async def fetch(self, session_id: str) -> SessionRow | None:
        await self.load([session_id])
        return self.get(session_id)

    def get(self, session_id: str) -> SessionRow | None:
        """A session that has been loaded; None if it does not exist."""
        return self._loaded[session_id]

    def add(self, session_id: str, created_at: int, parent_id: str | None = None) -> SessionRow:
        self.last_serial += 1
        session = SessionRow(session_id, self.last_serial, created_at, self._now, parent_id)
        self._loaded[session_id] = session
        self.note_items_changed(session)
        return session

    def save(self, session: SessionRow) -> None:
        """Marks the session to be saved on flush."""
        session.active_at = self._now
        self._unsaved[session.id] = session

    def note_items_changed(self, session: SessionRow) -> None:
        session.items_stamp = self._nonce
        self.save(session)

    def set_title(self, session: SessionRow, title: str) -> None:
        digest = digest_of(title)
        if digest != session.title_digest:
            if session.title_digest:
                self._replaced_titles.add(session.id)
            session.title_digest = digest
            self._new_titles[session.id] = TitleRow(session.id, orjson.dumps(title))
            self.save(session)

    def forget(self, session_id: str) -> None:
        self._loaded[session_id] = None

    async def take_writes(self) -> list[Bulk]:
        while self._replaced_titles:
            await TITLES.remove(self._sql, "session_id = ?", self._replaced_titles.pop())
        writes = [SESSIONS.save(self._unsaved.values()), TITLES.save(self._new_titles.values())]
        self._unsaved, self._new_titles = {}, {}
        return writes
