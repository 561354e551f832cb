"""Bringing the mirror of one session up to date with its log."""

import asyncio
from collections.abc import Set
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from feedback_core.dsh import mirror
from feedback_core.dsh.checkpoint import Place
from feedback_core.dsh.events import Identity
from feedback_core.dsh.header import Header, read_header
from feedback_core.dsh.locks import gateways_lock
from feedback_core.dsh.mirror import Authored, Mirrored, Raced
from feedback_core.dsh.old_file import OldFile, OldItems, OldRows
from feedback_core.dsh.old_items import mirror_old_items
from feedback_core.dsh.paths import LogFile, find_log, log_in
from feedback_core.dsh.reading import Diverged, Step, read_steps, start_of, survey_log
from feedback_core.model.errors import LogUnreadable, StorageError
from feedback_core.store.store import Store

_ATTEMPTS = 5


class Synced(NamedTuple):
    """A session of this home, mirrored to the end of its log."""

    session: Mirrored
    log: LogFile
    end: Place


class Syncer:
    """The caller holds the session's turn."""

    def __init__(self, store: Store, home: Path) -> None:
        self.old_file = OldFile(home)
        # Changes that are in a log but not yet in the store, by session.
        self.authored: dict[str, Authored] = {}
        self._store, self._home = store, home
        self._last: dict[str, Synced] = {}
        self._unreadable: dict[str, tuple[tuple[LogFile, int], str]] = {}

    def last_log(self, session_id: str) -> LogFile | None:
        last = self._last.get(session_id)
        return last.log if last else None

    def recall(self, session_id: str) -> Synced | None:
        """The last sync, if no file has changed since. The store may have, which the caller must check."""
        last, old_rows = self._last.get(session_id), self.old_file.loaded_rows()
        with suppress(OSError, LogUnreadable):
            if (
                last
                and old_rows is not None
                and not _old_news(last.session, old_rows)
                and last.log.is_current()
            ):
                return last
        return None

    async def sync(
        self, session_id: str, *, near: LogFile | None = None, locked: bool = False
    ) -> Synced | None:
        """None if the session is absent or not this home's. `near` saves searching every project.

        `locked` says that the caller holds the gateways' lock.
        """
        self._last.pop(session_id, None)
        for attempt in range(_ATTEMPTS):
            try:
                if synced := await self._sync(session_id, near, locked):
                    self._last[session_id] = synced
                return synced
            except (Raced, Diverged):
                await asyncio.sleep(0.01 * attempt)
            except OSError as error:
                if not isinstance(error, FileNotFoundError) or attempt:
                    raise StorageError(f"the dsh home cannot be read: {error}") from None
        raise StorageError("a dsh log keeps changing while it is read")

    async def _sync(self, session_id: str, near: LogFile | None, locked: bool) -> Synced | None:
        seen = await self._store.database.look_up(partial(mirror.find_mirrored, session_id))
        if seen and seen.home != str(self._home):
            return None
        log, old_rows = await asyncio.to_thread(self._look, session_id, near, seen is not None)
        if log is None:
            return await self._absent(seen)
        if seen and seen.place and seen.place.is_end_of(log) and not _old_news(seen, old_rows):
            self.authored.pop(session_id, None)
            return Synced(seen, log, seen.place)
        # A move can mend a log, and so can a rewrite that shows only in its ctime.
        state = log, log.path.stat().st_ctime_ns
        failed, reason = self._unreadable.pop(session_id, (None, ""))
        if failed == state:
            self._unreadable[session_id] = state, reason
            raise LogUnreadable(reason)
        if not locked:
            async with gateways_lock(log.directory):
                return await self._sync(session_id, log, locked=True)
        with log.path.open("rb") as file:
            log = log.as_opened(file)
            try:
                return await self._read(session_id, seen, file, log, old_rows)
            except LogUnreadable as error:
                if not log.is_current():
                    raise Raced from None  # We may have read across dsh's repair of a torn end.
                self._unreadable[session_id] = state, str(error)
                raise

    async def mirror_added(self, synced: Synced, steps: list[Step]) -> None:
        """A short cut for the steps that follow on from `synced`. The caller holds the gateways' lock."""
        seen, log, end = synced
        try:
            for step in steps:
                seen, end = await self._mirror_step(seen, step, frozenset()), step.place
        except Raced:
            await self.sync(seen.id, near=log, locked=True)
        else:
            self._last[seen.id] = Synced(seen, log._replace(stamp=end.stamp), end)
            self.authored.pop(seen.id, None)

    def _look(self, session_id: str, near: LogFile | None, expected: bool) -> tuple[LogFile | None, OldRows]:
        log = log_in(near.directory) if near else None
        return log or find_log(self._home, session_id, expected=expected), self.old_file.rows()

    async def _absent(self, seen: Mirrored | None) -> Synced | None:
        if seen:
            await self._store.writer.submit_alone(partial(mirror.drop_mirror, seen))
        return None

    async def _read(
        self, session_id: str, seen: Mirrored | None, file: BinaryIO, log: LogFile, old_rows: OldRows
    ) -> Synced | None:
        header = await asyncio.to_thread(read_header, file, log, session_id)
        if header is None:
            return await self._absent(seen)
        if seen and await _goes_on(seen, file, log, header):
            try:
                return await self._read_on(seen, file, log, old_rows)
            except Diverged:
                seen = await self._store.database.look_up(partial(mirror.find_mirrored, session_id))
        return await self._read_on(
            await self._start_over(session_id, seen, file, log, header), file, log, old_rows
        )

    async def _start_over(
        self, session_id: str, seen: Mirrored | None, file: BinaryIO, log: LogFile, header: Header
    ) -> Mirrored:
        if seen and seen.home != str(self._home):
            raise Raced
        earlier = seen.place if seen and seen.life == header.life else None
        survey = None
        if seen or await self._known_feedback(session_id, header.life):
            # Before anything is dropped, so that a corrupt file leaves the last good state in place.
            survey = await asyncio.to_thread(survey_log, file, log, session_id, header, earlier)
        converted = earlier is not None and earlier.format < log.format
        replaced = not (converted or (earlier and survey and survey.extends))
        start = await asyncio.to_thread(start_of, file, log, header)
        place = start._replace(reread_until=survey.events if survey else 0)
        fresh = Mirrored(session_id, str(self._home), header.life, place)
        await self._store.writer.submit_alone(
            partial(mirror.start_mirror, seen, fresh, header, survey, replaced)
        )
        return fresh

    async def _read_on(self, seen: Mirrored, file: BinaryIO, log: LogFile, old_rows: OldRows) -> Synced:
        place = seen.place
        assert place
        if old := _old_news(seen, old_rows):
            place = place._replace(old_items=old.digest)
            await self._store.writer.submit_alone(partial(mirror_old_items, seen, old, place))
            seen = seen._replace(place=place)
        rereading = place.next_seq < place.reread_until
        known = await self._known_feedback(seen.id, seen.life) if rereading else frozenset()
        steps = read_steps(file, log, seen.id, place)
        while True:
            step = await asyncio.to_thread(next, steps)
            seen = await self._mirror_step(seen, step, known)
            if step.place.is_end_of(log):
                self.authored.pop(seen.id, None)
                return Synced(seen, log, step.place)

    async def _mirror_step(self, seen: Mirrored, step: Step, known: Set[Identity]) -> Mirrored:
        authored = self.authored.get(seen.id)
        await self._store.writer.submit_alone(partial(mirror.mirror_step, seen, step, known, authored))
        return seen._replace(place=step.place)

    async def _known_feedback(self, session_id: str, life: str) -> Set[Identity]:
        logged = await self._store.database.look_up(partial(mirror.logged_changes, session_id, life))
        return {change.identity for change in logged if change.origin in mirror.IN_THE_LOG}


async def _goes_on(seen: Mirrored, file: BinaryIO, log: LogFile, header: Header) -> bool:
    """Whether the mirror can be kept. A file that was copied or touched is only checked."""
    if not seen.place or (seen.life, seen.place.format) != (header.life, log.format):
        return False
    if seen.place.is_in(log):
        return True
    return (await asyncio.to_thread(survey_log, file, log, seen.id, header, seen.place)).extends


def _old_news(session: Mirrored, old_rows: OldRows) -> OldItems | None:
    """The old file's items for the session, unless they have been mirrored as they are."""
    old = old_rows.get(session.id)
    is_news = old and session.place and old.life == session.life and old.digest != session.place.old_items
    return old if is_news else None
