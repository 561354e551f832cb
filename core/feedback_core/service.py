"""The one way into the core. It validates, admits and routes; the rules and the SQL are elsewhere."""

import asyncio
import os
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, aclosing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TextIO, cast

from pydantic import ConfigDict, SkipValidation, TypeAdapter, validate_call

from feedback_core.delivery.observers import Observation, Observer
from feedback_core.delivery.otlp.backlog import Redactor
from feedback_core.delivery.otlp.options import sender_for
from feedback_core.formats.imports.files import read_entries
from feedback_core.formats.messages import IncomingMessage
from feedback_core.model.categories import Categories
from feedback_core.model.changes import ChangePage, Cursor, FeedListener, Listing
from feedback_core.model.errors import ServiceClosed
from feedback_core.model.filters import Filter
from feedback_core.model.items import Category, Item, Rating
from feedback_core.model.messages import MessagePage, SessionPage
from feedback_core.model.paging import DEFAULT_LIMIT, Limit
from feedback_core.model.results import (
    ExportedLine,
    ExportFormat,
    ExportPage,
    GroupBy,
    HistoryPage,
    Imported,
    RowPage,
    Stats,
)
from feedback_core.model.rules import Delete, Put, check_note
from feedback_core.model.values import Id, Text
from feedback_core.operations.conversations import append_messages, append_needs, fork_session
from feedback_core.operations.erasure import erase_if_idle, erase_session, idle_sessions
from feedback_core.operations.exports import export_all, export_page
from feedback_core.operations.feedback import change_item, needs_of
from feedback_core.operations.history import read_history
from feedback_core.operations.imports import import_some
from feedback_core.operations.queries import query_items
from feedback_core.operations.sessions import list_sessions, read_session
from feedback_core.operations.stats import count_items
from feedback_core.store.database import Args, T, Work
from feedback_core.store.opening import untouched_snapshot
from feedback_core.store.store import Store
from feedback_core.store.tables import SESSION_TABLES
from feedback_core.store.tables.changes import is_in_log, read_changes
from feedback_core.store.tables.head import read_head

if TYPE_CHECKING:
    from feedback_core.dsh.home import DshHome

Items = list[Item]  # Inside the class, `list` is a method.
SessionIds = list[str]

_EVERYTHING = Filter()
_MESSAGES = TypeAdapter(list[IncomingMessage])
_OBSERVER_GRACE_SECONDS = 2.0
_checked = validate_call(config=ConfigDict(strict=True, defer_build=True))


class _CallCounter:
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


class FeedbackService:
    """Feedback and conversations on one store. Use it with `async with`, or `open` and `close` it.

    Methods raise a `Refusal` when the rules say no, `StorageError` when storage fails, and ValueError for
    arguments of the wrong shape. Puts, deletes and appends take effect in the order in which they start.
    """

    _store: Store

    def __init__(
        self,
        store: str | os.PathLike[str],
        *,
        max_note_bytes: int,
        strict_versions: bool = False,
        create: bool = True,
        dsh_home: str | os.PathLike[str] | None = None,
        dsh_sidecar: bool = False,
        dsh_url: str | None = None,
        otlp_endpoint: str | None = None,
        otlp_redact: Redactor | None = None,
    ) -> None:
        if type(max_note_bytes) is not int or max_note_bytes < 1:
            raise ValueError("max_note_bytes must be a positive integer")
        if dsh_home is None and (dsh_sidecar or dsh_url):
            raise ValueError("dsh_sidecar and dsh_url need a dsh_home")
        self.max_note_bytes = max_note_bytes
        self.categories = Categories({}, {})
        self._strict = strict_versions
        self._location, self._create = os.fspath(store), create
        self._dsh_options = (Path(dsh_home), dsh_sidecar, dsh_url) if dsh_home is not None else None
        self._dsh: DshHome | None = None
        self._telemetry = sender_for(otlp_endpoint, otlp_redact)
        self._call = _CallCounter()
        self._observations: set[Observation] = set()
        self._parts = AsyncExitStack()
        self._closing: asyncio.Task[None] | None = None

    async def open(self) -> Self:
        async with AsyncExitStack() as parts:
            self._store = await Store.open(self._location, create=self._create)
            parts.push_async_callback(self._store.close)
            parts.push_async_callback(self._finish_observations)
            if self._telemetry:
                await self._telemetry.start(self._store)
                parts.push_async_callback(self._telemetry.close)
            parts.push_async_callback(self._store.writer.drain)
            if self._dsh_options:
                from feedback_core.dsh.home import DshHome

                self._dsh = await DshHome.attach(self._store, *self._dsh_options)
                parts.push_async_callback(self._dsh.close)
            self._parts = parts.pop_all()
        return self

    async def close(self) -> None:
        """Admits no further call, and finishes those under way."""
        self._closing = self._closing or asyncio.create_task(self._close_after(self._call.close()))
        await asyncio.shield(self._closing)

    async def _close_after(self, drained: asyncio.Event) -> None:
        await drained.wait()
        await self._parts.aclose()

    async def _finish_observations(self) -> None:
        await asyncio.gather(*(each.finish(_OBSERVER_GRACE_SECONDS) for each in self._observations))

    async def __aenter__(self) -> Self:
        return await self.open()

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def indexing(self) -> bool:
        """Whether answers across sessions may still lack some of the dsh home."""
        return self._dsh is not None and self._dsh.indexing

    def observe(self, observer: Observer) -> Callable[[], None]:
        """Calls a function or coroutine function with each later `Change`, after its commit and in order.

        An observer cannot delay, fail or undo a change. Returns the function that ends the observation.
        """
        if self._closing:
            raise ServiceClosed
        observation = Observation(self._store, observer)
        self._observations.add(observation)

        def stop() -> None:
            self._observations.discard(observation)
            observation.stop()

        return stop

    # Feedback

    async def list(self, session_id: str) -> Items:
        return (await self.listing(session_id)).items

    @_checked
    async def listing(self, session_id: Id) -> Listing:
        """The session's items, with the cursor at which they were true."""
        with self._call:
            await self._catch_up(session_id)
            return await self._store.lists.read(session_id)

    @_checked
    async def put(
        self,
        session_id: Id,
        message_id: Id,
        rating: Rating,
        *,
        if_version: Text | None,
        note: Text | None = None,
        category: Category | None = None,
        actor: Id | None = None,
    ) -> Item:
        check_note(note, self.max_note_bytes)
        request = Put(session_id, message_id, if_version, rating, note, category, self._strict)
        return cast(Item, await self._change(request, actor))

    @_checked
    async def delete(
        self, session_id: Id, message_id: Id, *, if_version: Text | None, actor: Id | None = None
    ) -> None:
        await self._change(Delete(session_id, message_id, if_version), actor)

    async def _change(self, request: Put | Delete, actor: str | None) -> Item | None:
        with self._call:
            if self._dsh and (decision := await self._dsh.change(request, actor)):
                return decision.item
            return await self._store.writer.submit(needs_of(request), change_item, request, actor)

    # Conversations

    @_checked
    async def append(
        self,
        session_id: Id,
        messages: SkipValidation[Sequence[IncomingMessage | Mapping[str, Any]]],
        *,
        title: Text | None = None,
    ) -> int:
        """Adds the messages that are new, creating the session if need be; returns how many there were."""
        drafts = _MESSAGES.validate_python(messages)
        with self._call:
            await self._catch_up(session_id)
            needs = append_needs(session_id, drafts)
            return await self._store.writer.submit(needs, append_messages, session_id, drafts, title)

    @_checked
    async def fork(self, session_id: Id, new_session_id: Id, *, through_message_id: Id | None = None) -> None:
        with self._call:
            await self._catch_up(session_id)
            await self._catch_up(new_session_id)
            await self._store.writer.submit_alone(
                fork_session, session_id, new_session_id, through_message_id
            )

    @_checked
    async def read(
        self, session_id: Id, *, limit: Limit = DEFAULT_LIMIT, page: str | None = None
    ) -> MessagePage:
        return await self._read(session_id, read_session, session_id, limit, page)

    @_checked
    async def sessions(self, *, limit: Limit = DEFAULT_LIMIT, page: str | None = None) -> SessionPage:
        return await self._read(None, list_sessions, limit, page)

    @_checked
    async def erase(self, session_id: Id) -> SessionIds:
        """Removes a session for good, and returns the ids of its direct forks, which remain."""
        with self._call:
            await self._catch_up(session_id)
            forks = await self._store.writer.submit_alone(erase_session, session_id)
            await self._store.database.scrub()
            if self._dsh:
                self._dsh.sync_soon(session_id)  # It may have hidden a log of the same id.
            return forks

    @_checked
    async def prune(self, idle_since: int, *, dry_run: bool = False) -> AsyncGenerator[str]:
        """Erases the sessions that have been idle since that Unix millisecond, and yields their ids."""
        after = ""
        while idle := await self._read(None, idle_sessions, idle_since, after):
            for after in idle:
                if dry_run or await self._erase_if_idle(after, idle_since):
                    yield after
        if not dry_run:
            with self._call:
                await self._store.database.scrub()

    async def _erase_if_idle(self, session_id: str, since: int) -> bool:
        with self._call:
            return await self._store.writer.submit_alone(erase_if_idle, session_id, since)

    async def import_file(self, file: TextIO) -> AsyncGenerator[Imported]:
        """Imports JSON Lines or a JSON array, and yields what became of each record."""
        entries = read_entries(file)
        while True:
            with self._call:  # For a step only, so that a loop that is left early does not hold up closing.
                step = await import_some(entries, self._store.writer, self.max_note_bytes)
            if not step:
                return
            for imported in step:
                yield imported

    # Review

    @_checked
    async def history(
        self,
        session_id: Id,
        message_id: Id | None = None,
        *,
        limit: Limit = DEFAULT_LIMIT,
        page: str | None = None,
    ) -> HistoryPage:
        return await self._read(session_id, read_history, session_id, message_id, limit, page)

    @_checked
    async def query(
        self, filter: Filter = _EVERYTHING, *, limit: Limit = DEFAULT_LIMIT, page: str | None = None
    ) -> RowPage:
        return await self._read(filter.session_id, query_items, filter, limit, page)

    @_checked
    async def stats(self, filter: Filter = _EVERYTHING, *, group_by: GroupBy | None = None) -> Stats:
        return await self._read(filter.session_id, count_items, filter, group_by)

    @_checked
    async def export(
        self,
        format: ExportFormat,
        filter: Filter = _EVERYTHING,
        *,
        limit: Limit = DEFAULT_LIMIT,
        page: str | None = None,
    ) -> ExportPage:
        return await self._read(filter.session_id, export_page, filter, format, limit, page)

    # For the gateway and its commands. Programs may not rely on these.

    @property
    def store_name(self) -> str:
        """Safe to print: it never holds a password."""
        return self._store.database.name

    async def head(self) -> Cursor:
        """The latest change's cursor, read from the store. Raises StorageError while that is unusable."""
        return (await self._store.database.look_up(read_head)).cursor

    async def can_resume(self, cursor: Cursor) -> bool:
        return await self._store.database.look_up(is_in_log, cursor)

    async def changes_after(self, cursor: Cursor, session_id: str | None) -> ChangePage | None:
        """The next changes of one session or of all; None if the cursor is not in this store's history."""
        return await self._store.database.read(read_changes, cursor, session_id)

    def listen(self, listener: FeedListener, on_commit: Callable[[int], None]) -> Cursor:
        """Announces every change after the returned cursor, and the number of writes in each commit."""
        self._store.feed.listeners.append(listener)
        self._store.writer.on_commit = on_commit
        return self._store.feed.cursor

    def stop_listening(self, listener: FeedListener) -> None:
        self._store.feed.listeners.remove(listener)

    async def export_all(self, format: ExportFormat, filter: Filter) -> AsyncGenerator[ExportedLine]:
        """Every row of an export, from one snapshot."""
        async with (
            self._store.database.snapshot() as sql,
            aclosing(export_all(sql, filter, format)) as lines,
        ):
            await read_head(sql)
            async for line in lines:
                yield line

    async def compact(self) -> None:
        """Gives back the space of erased sessions."""
        erased_from = [table.name for table in SESSION_TABLES if table.holds_text]
        with self._call:
            await self._store.database.compact(erased_from)

    async def _read(self, session_id: str | None, work: Work[*Args, T], *args: *Args) -> T:
        with self._call:
            await self._catch_up(session_id)
            return await self._store.read(work, *args, slow=True)

    async def _catch_up(self, session_id: str | None) -> None:
        """A call that names a dsh session sees its log as it is now."""
        if self._dsh and session_id is not None:
            await self._dsh.catch_up(session_id)


async def preview_prune(store: str, idle_since: int) -> AsyncGenerator[str]:
    """The ids that `prune` would erase. Unlike opening a service, this never migrates the store."""
    async with untouched_snapshot(store) as sql:
        after = ""
        while idle := await idle_sessions(sql, idle_since, after):
            for after in idle:
                yield after
