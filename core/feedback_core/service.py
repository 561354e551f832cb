"""The library's front door. It validates, admits and routes; the rules and the SQL are elsewhere."""

import asyncio
import os
from collections.abc import AsyncGenerator, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TextIO, cast

from pydantic import ConfigDict, SkipValidation, TypeAdapter, validate_call

from feedback_core.admission import Admission
from feedback_core.delivery.observers import Observation, Observer
from feedback_core.delivery.otlp.backlog import Redactor
from feedback_core.delivery.otlp.options import sender_for
from feedback_core.formats.exports.lines import ExportFormat
from feedback_core.formats.imports.files import Entry, read_entries
from feedback_core.formats.messages import IncomingMessage
from feedback_core.model.errors import ServiceClosed
from feedback_core.model.items import Category, Item, Rating
from feedback_core.model.messages import MessagePage, SessionPage
from feedback_core.model.paging import DEFAULT_LIMIT, Limit
from feedback_core.model.rules import Delete, Put, check_note
from feedback_core.model.values import Id, Text
from feedback_core.operations.conversations import (
    append_messages,
    erase_if_idle,
    erase_session,
    fork_session,
    ids_named_by,
)
from feedback_core.operations.exports import ExportPage, export_page
from feedback_core.operations.feedback import change_feedback
from feedback_core.operations.filters import Filter
from feedback_core.operations.history import HistoryPage, read_history
from feedback_core.operations.imports import Imported, import_some
from feedback_core.operations.queries import RowPage, query_items
from feedback_core.operations.sessions import idle_sessions, list_sessions, read_session
from feedback_core.operations.stats import GroupBy, Stats, count_items
from feedback_core.store.changes import Origin
from feedback_core.store.database import T, Work
from feedback_core.store.lists import Listing
from feedback_core.store.store import Store

if TYPE_CHECKING:
    from feedback_core.dsh.home import DshHome

Items = list[Item]  # Inside the class, `list` is a method.
SessionIds = list[str]

_EVERYTHING = Filter()
_MESSAGES = TypeAdapter(list[IncomingMessage])
_OBSERVER_GRACE_SECONDS = 2.0
_checked = validate_call(config=ConfigDict(strict=True, defer_build=True))


class FeedbackService:
    """Feedback and conversations on one store. Use it with `async with`, or `open` and `close` it.

    Methods raise a `Refusal` when the rules say no, `StorageError` when storage fails, and ValueError for
    arguments of the wrong shape. Puts, deletes and appends take effect in the order in which they start.
    """

    store: Store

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
        self._strict = strict_versions
        self._open_store = partial(Store.open, os.fspath(store), create=create)
        self._dsh_options = (Path(dsh_home), dsh_sidecar, dsh_url) if dsh_home is not None else None
        self._dsh: DshHome | None = None
        self._telemetry = sender_for(otlp_endpoint, otlp_redact)
        self._admission = Admission()
        self._observations: set[Observation] = set()
        self._closing: asyncio.Task[None] | None = None

    async def open(self) -> Self:
        self.store = await self._open_store()
        async with AsyncExitStack() as on_failure:
            on_failure.push_async_callback(self.store.close)
            if self._telemetry:
                await self._telemetry.start(self.store)
                on_failure.push_async_callback(self._telemetry.close)
            if self._dsh_options:
                from feedback_core.dsh.home import DshHome

                self._dsh = await DshHome.attach(self.store, *self._dsh_options)
            on_failure.pop_all()
        return self

    async def close(self) -> None:
        """Admits no further call, and finishes those under way."""
        self._closing = self._closing or asyncio.create_task(self._drain(self._admission.close()))
        await asyncio.shield(self._closing)

    async def _drain(self, drained: asyncio.Event) -> None:
        await drained.wait()
        if self._dsh:
            await self._dsh.close()
        await self.store.writer.drain()
        if self._telemetry:
            await self._telemetry.close()
        await asyncio.gather(*(each.finish(_OBSERVER_GRACE_SECONDS) for each in self._observations))
        await self.store.close()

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
        observation = Observation(self.store, observer)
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
        with self._admission:
            await self._catch_up(session_id)
            return await self.store.lists.read(session_id)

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
        with self._admission:
            if self._dsh and (decision := await self._dsh.change(request, actor)):
                return decision.item
            apply = partial(change_feedback, request, actor, Origin.CALL)
            return await self.store.writer.submit(request.session_id, (request.message_id,), apply)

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
        with self._admission:
            await self._catch_up(session_id)
            apply = partial(append_messages, session_id, drafts, title)
            return await self.store.writer.submit(session_id, ids_named_by(drafts), apply)

    @_checked
    async def fork(self, session_id: Id, new_session_id: Id, *, through_message_id: Id | None = None) -> None:
        with self._admission:
            await self._catch_up(session_id)
            await self._catch_up(new_session_id)
            await self.store.writer.submit_alone(
                partial(fork_session, session_id, new_session_id, through_message_id)
            )

    @_checked
    async def read(
        self, session_id: Id, *, limit: Limit = DEFAULT_LIMIT, page: str | None = None
    ) -> MessagePage:
        return await self._review(session_id, partial(read_session, session_id, limit, page))

    @_checked
    async def sessions(self, *, limit: Limit = DEFAULT_LIMIT, page: str | None = None) -> SessionPage:
        return await self._review(None, partial(list_sessions, limit, page))

    @_checked
    async def erase(self, session_id: Id) -> SessionIds:
        """Removes a session for good, and returns the ids of its direct forks, which remain."""
        with self._admission:
            await self._catch_up(session_id)
            forks = await self.store.writer.submit_alone(partial(erase_session, session_id))
            await self.store.database.scrub()
            if self._dsh:
                self._dsh.look_again(session_id)  # It may have hidden a log of the same id.
            return forks

    @_checked
    async def prune(self, idle_since: int, *, dry_run: bool = False) -> AsyncGenerator[str]:
        """Erases the sessions that have been idle since that Unix millisecond, and yields their ids."""
        after = ""
        while idle := await self._review(None, partial(idle_sessions, idle_since, after)):
            for after in idle:
                if dry_run or await self._erase_if_idle(after, idle_since):
                    yield after
        if not dry_run:
            with self._admission:
                await self.store.database.scrub()

    async def _erase_if_idle(self, session_id: str, since: int) -> bool:
        with self._admission:
            return await self.store.writer.submit_alone(partial(erase_if_idle, session_id, since))

    async def import_file(self, file: TextIO) -> AsyncGenerator[Imported]:
        """Imports JSON Lines or a JSON array, and yields what became of each record."""
        entries = read_entries(file)
        while step := await self._import_some(entries):
            for imported in step:
                yield imported

    async def _import_some(self, entries: Iterator[Entry]) -> Sequence[Imported]:
        with self._admission:  # For a step only, so that a loop that is left early does not hold up closing.
            return await import_some(entries, self.store.writer, self.max_note_bytes)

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
        return await self._review(session_id, partial(read_history, session_id, message_id, limit, page))

    @_checked
    async def query(
        self, filter: Filter = _EVERYTHING, *, limit: Limit = DEFAULT_LIMIT, page: str | None = None
    ) -> RowPage:
        return await self._review(filter.session_id, partial(query_items, filter, limit, page))

    @_checked
    async def stats(self, filter: Filter = _EVERYTHING, *, group_by: GroupBy | None = None) -> Stats:
        return await self._review(filter.session_id, partial(count_items, filter, group_by))

    @_checked
    async def export(
        self,
        format: ExportFormat,
        filter: Filter = _EVERYTHING,
        *,
        limit: Limit = DEFAULT_LIMIT,
        page: str | None = None,
    ) -> ExportPage:
        return await self._review(filter.session_id, partial(export_page, filter, format, limit, page))

    async def _review(self, session_id: str | None, work: Work[T]) -> T:
        with self._admission:
            await self._catch_up(session_id)
            return await self.store.database.read(work, slow=True)

    async def _catch_up(self, session_id: str | None) -> None:
        """A call that names a dsh session sees its log as it is now."""
        if self._dsh and session_id is not None:
            await self._dsh.catch_up(session_id)
