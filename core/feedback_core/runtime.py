"""A running core: it admits calls, and routes each to the store or to a dsh log.

Its arguments have been validated already: by `FeedbackService` for a program, and by its method table for
the gateway. Only those two and the commands use it.
"""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import AsyncExitStack, aclosing
from typing import TYPE_CHECKING

from feedback_core.delivery.observers import Observation, Observer
from feedback_core.filters import Filter
from feedback_core.formats.messages.reading import SentList
from feedback_core.model.changes import Audience, ChangePage, Cursor, FeedListener, Listing
from feedback_core.model.context import Context
from feedback_core.model.errors import ServiceClosed
from feedback_core.model.items import Feedback
from feedback_core.model.messages import Draft
from feedback_core.model.options import ExportOptions
from feedback_core.model.results import ExportedLine, Synced, UserErased
from feedback_core.model.rules import Request
from feedback_core.model.syncing import SyncOptions, read_list
from feedback_core.operations.conversations import append_messages, append_needs
from feedback_core.operations.erasure import erase_session
from feedback_core.operations.exports import export_all
from feedback_core.operations.feedback import change_feedback, needs_of
from feedback_core.operations.history import read_replay
from feedback_core.operations.known_messages import sync_needs
from feedback_core.operations.sync import sync_messages
from feedback_core.operations.user_erasure import ErasureProgress, erase_user
from feedback_core.store.batch import Needs
from feedback_core.store.database import Args, Lane, T, Work
from feedback_core.store.store import Store
from feedback_core.store.tables import TABLES
from feedback_core.store.tables.changes import is_in_log, read_head
from feedback_core.store.tables.fork_ancestors import forks_of_erased_sessions
from feedback_core.store.writer import Operation
from feedback_core.wiring import Wiring

if TYPE_CHECKING:
    from feedback_core.dsh.home import DshHome

_OBSERVER_GRACE_SECONDS = 2.0


class CallCounter:
    """`with counter:` surrounds a call, so that closing can refuse new ones and wait for the others."""

    def __init__(self) -> None:
        self._calls = 0
        self._closed = False
        self._drained = asyncio.Event()

    def __enter__(self) -> None:
        if self._closed:
            raise ServiceClosed
        self._calls += 1

    def __exit__(self, *_: object) -> None:
        self._calls -= 1
        if self._closed and not self._calls:
            self._drained.set()

    def close(self) -> asyncio.Event:
        """The event is set once no call is under way."""
        self._closed = True
        if not self._calls:
            self._drained.set()
        return self._drained


class Runtime:
    store: Store

    def __init__(self, location: str, create: bool, wiring: Wiring) -> None:
        self.wiring = wiring
        self.dsh: DshHome | None = None
        self.open_call = CallCounter()
        self.searching = asyncio.Lock()  # One search for problems at a time, since each holds a sample.
        self._location, self._create = location, create
        # By user: what a call erased before it failed, for its retry.
        self._unreported: dict[str, ErasureProgress] = {}
        self._observations: set[Observation] = set()
        self._parts = AsyncExitStack()
        self._closing: asyncio.Task[None] | None = None

    async def open(self) -> None:
        async with AsyncExitStack() as parts:
            self.store = await Store.open(self._location, create=self._create)
            parts.push_async_callback(self.store.close)
            parts.push_async_callback(self._finish_observations)
            self.dsh = await self.wiring.start(self.store, parts)
            self._parts = parts.pop_all()

    async def close(self) -> None:
        self._closing = self._closing or asyncio.create_task(self._close_after(self.open_call.close()))
        await asyncio.shield(self._closing)

    async def _close_after(self, drained: asyncio.Event) -> None:
        await drained.wait()
        await self._parts.aclose()

    async def _finish_observations(self) -> None:
        await asyncio.gather(*(each.finish(_OBSERVER_GRACE_SECONDS) for each in self._observations))

    def observe(self, observer: Observer, audience: Audience) -> Callable[[], None]:
        if self._closing:
            raise ServiceClosed
        observation = Observation(self.store, observer, audience)
        self._observations.add(observation)

        def stop() -> None:
            self._observations.discard(observation)
            observation.stop()

        return stop

    # Calls. With a `required_user`, a session that has any other `userId` is not found. A dsh log has no
    # user, so it is then not even opened: an error in reading it would show that it exists.

    async def listing(
        self, session_id: str, rater: str | None = None, required_user: str | None = None
    ) -> Listing:
        """The session's shared items, or one rater's, with the cursor at which they were true."""
        with self.open_call:
            if self.dsh and required_user is None:
                await self.dsh.catch_up(session_id)
            return await self.store.lists.read(session_id, rater, required_user)

    async def change(
        self, request: Request, actor: str | None, required_user: str | None = None
    ) -> Feedback | None:
        """Puts or deletes an item or a review, and returns what its slot holds afterwards."""
        with self.open_call:
            if self.dsh and required_user is None and (decision := await self.dsh.change(request, actor)):
                return decision.feedback
            return await self.store.writer.submit(
                needs_of(request.slot), change_feedback, request, actor, required_user
            )

    async def sync(self, session_id: str, sent: SentList, options: SyncOptions, context: Context) -> Synced:
        messages = read_list(sent.drafts, options.answer_id)
        needs = sync_needs(session_id, messages)
        synced = await self.write([session_id], needs, sync_messages, session_id, messages, options, context)
        synced["ids"] = [synced["ids"][index] for index in sent.id_indexes]
        return synced

    async def append(self, session_id: str, drafts: Sequence[Draft], context: Context) -> int:
        needs = append_needs(session_id, drafts)
        return await self.write([session_id], needs, append_messages, session_id, drafts, context)

    async def erase(self, session_id: str) -> list[str]:
        with self.open_call:
            await self._catch_up([session_id])
            forks = await self.store.writer.submit_alone(erase_session, session_id)
            await self._finish_erasing([session_id])
            return forks

    async def erase_user(self, user_id: str) -> UserErased:
        with self.open_call:
            erased = self._unreported.setdefault(user_id, ErasureProgress())
            await erase_user(self.store, user_id, erased)
            await self._finish_erasing(erased.own)
            forks = await self.store.read(forks_of_erased_sessions, user_id)
            self._unreported.pop(user_id, None)
            return {"sessions": len(erased.own), "forks": forks, "external": erased.external}

    async def _finish_erasing(self, session_ids: Sequence[str]) -> None:
        await self.store.database.scrub()
        if self.dsh:
            for session_id in session_ids:
                self.dsh.catch_up_soon(session_id)  # The erased session may have hidden a log of the same id.

    async def write(
        self, session_ids: Sequence[str], needs: Needs | None, operation: Operation[*Args, T], *args: *Args
    ) -> T:
        """With no `needs`, the operation has a transaction to itself."""
        with self.open_call:
            await self._catch_up(session_ids)
            return await self.store.writer.submit(needs, operation, *args)

    async def read(
        self, session_id: str | None, work: Work[*Args, T], *args: *Args, lane: Lane = Lane.BOUNDED
    ) -> T:
        with self.open_call:
            await self._catch_up([session_id] if session_id else [])
            return await self.store.read(work, *args, lane=lane)

    async def _catch_up(self, session_ids: Sequence[str]) -> None:
        """A call that names a dsh session sees its log as it is now."""
        if self.dsh:
            for session_id in session_ids:
                await self.dsh.catch_up(session_id)

    # For the gateway's feeds, its health check and its commands

    async def head(self) -> Cursor:
        """The latest change's cursor, read from the store. Raises StorageError while that is unusable."""
        return (await self.store.database.look_up(read_head)).cursor

    async def can_resume(self, cursor: Cursor) -> bool:
        return await self.store.database.look_up(is_in_log, cursor)

    async def replay(
        self, cursor: Cursor, audience: Audience, author: str | None = None
    ) -> ChangePage | None:
        """The next changes that the audience sees; None if the cursor is not in this store's history.

        With an `author`, it leaves out anyone else's note that has since been changed or retracted.
        """
        return await self.store.database.read(read_replay, cursor, audience, author)

    def listen(self, listener: FeedListener, on_commit: Callable[[int], None]) -> Cursor:
        """Announces every change after the returned cursor, and the number of writes in each commit."""
        self.store.feed.listeners.append(listener)
        self.store.writer.on_commit = on_commit
        return self.store.feed.cursor

    def stop_listening(self, listener: FeedListener) -> None:
        self.store.feed.listeners.remove(listener)

    def count_skipped_alerts(self) -> int:
        return sum(sender.skipped for sender in self.wiring.senders)

    async def export_all(self, filter: Filter, options: ExportOptions) -> AsyncGenerator[ExportedLine]:
        """Every row of an export, from one snapshot."""
        async with self.store.database.snapshot() as sql, aclosing(export_all(sql, filter, options)) as lines:
            await read_head(sql)  # Fails if another release has migrated the store.
            async for line in lines:
                yield line

    async def compact(self) -> None:
        """Gives back the space of erased sessions."""
        with self.open_call:
            await self.store.database.compact(
                {each.name: each.key[0] for each in TABLES if each.holds_text and not each.outlives_sessions}
            )
