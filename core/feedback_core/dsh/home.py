"""A dsh home, attached to a store. The files are the authority, and the store mirrors them."""

import asyncio
import logging
import os
from pathlib import Path
from typing import Self

from feedback_core.dsh.host import Host
from feedback_core.dsh.indexer import Indexer
from feedback_core.dsh.locks import SessionLocks
from feedback_core.dsh.paths import LogFile
from feedback_core.dsh.sync import Syncer
from feedback_core.dsh.writes import LogWrites
from feedback_core.model.errors import FeedbackError
from feedback_core.model.rules import Decision, Request
from feedback_core.store.store import Store

logger = logging.getLogger(__name__)


class DshHome:
    def __init__(self, store: Store, path: Path, sidecar: bool, host: Host | None) -> None:
        self._host = host
        self._locks = SessionLocks()
        self._syncer = Syncer(store, path)
        self._writes = LogWrites(store, self._syncer, host, sidecar)
        self._indexer = Indexer(path, store.database, self._syncer.old_file, self._sync)

    @classmethod
    async def attach(cls, store: Store, path: Path, sidecar: bool, url: str | None) -> Self:
        real_path = await asyncio.to_thread(lambda: path.expanduser().resolve())
        if not await asyncio.to_thread(real_path.is_dir):
            raise FeedbackError(f"the dsh home {path} is not a directory")
        if not await asyncio.to_thread(os.path.isdir, real_path / "sessions"):
            logger.warning(
                "the dsh home %s has no `sessions` directory: either dsh has not used it yet, "
                "or this is not the home, which is the directory that holds `sessions`",
                path,
            )
        return cls(store, real_path, sidecar, Host(url) if url else None)

    @property
    def indexing(self) -> bool:
        return self._indexer.indexing

    async def catch_up(self, session_id: str) -> None:
        """Looks first where the log last was. The indexer finds a duplicate in another project."""
        if session_id in self._writes.waiting_for_host and self._syncer.cached(session_id):
            return  # That change has just caught up, and a stalled host would keep us waiting for its lock.
        async with self._locks.of(session_id):
            await self._syncer.sync(session_id, near=self._syncer.last_log(session_id))

    async def _sync(self, session_id: str, near: LogFile | None) -> None:
        async with self._locks.of(session_id):
            await self._syncer.sync(session_id, near=near)

    async def change(self, request: Request, actor: str | None) -> Decision | None:
        """None if the session is not a log of this home."""
        id, syncer = request.slot.session_id, self._syncer
        async with self._locks.of(id):
            synced = syncer.cached(id) or await syncer.sync(id, near=syncer.last_log(id))
            if synced is None:
                return None
            writing = asyncio.create_task(self._writes.change(synced, request, actor))
            try:
                return await asyncio.shield(writing)
            finally:
                # A caller that gives up must not make us drop dsh's lock while a thread still writes.
                if not writing.done():
                    await asyncio.wait([writing])

    def sync_soon(self, session_id: str) -> None:
        self._indexer.schedule(session_id)

    async def close(self) -> None:
        await self._indexer.close()
        if self._host:
            self._host.close()
