"""The three ways to change a dsh session's feedback: in the log, through dsh, and beside the log."""

import asyncio

from feedback_core.dsh.appending import append_event, make_durable
from feedback_core.dsh.catch_up import MirrorState, MirrorUpdater
from feedback_core.dsh.events import feedback_row, is_item
from feedback_core.dsh.host import Host
from feedback_core.dsh.locks import CAN_LOCK, dsh_lock, gateways_lock
from feedback_core.dsh.mirror import IN_THE_LOG, OwnChange
from feedback_core.dsh.paths import open_regular
from feedback_core.dsh.reading import Diverged, Step, read_steps
from feedback_core.model.changes import Source
from feedback_core.model.errors import SessionLocked, SessionNotFound, StorageError, VersionConflict
from feedback_core.model.items import CATEGORIES, Feedback, Item
from feedback_core.model.rules import ANY_VERSION, Decision, Request, decide
from feedback_core.model.values import Json, new_version, now_ms
from feedback_core.operations.feedback import decide_request, needs_of, record_feedback
from feedback_core.store.batch import WriteBatch
from feedback_core.store.database import Sql
from feedback_core.store.mirrors import Mirror, MirrorChanged, load_mirror, logged_changes, read_target
from feedback_core.store.store import Store

FIRST_WRITABLE_FORMAT = 3
_ATTEMPTS = 5
_LOCK_WAIT_SECONDS = 0.05  # dsh holds a closed session's lock only for one call of its own.


class LogWrites:
    """Callers hold this process's lock on the session. With a stale `state`, a write is retried."""

    def __init__(self, store: Store, updater: MirrorUpdater, host: Host | None, sidecar: bool) -> None:
        self._store, self._updater, self._host = store, updater, host
        self._sidecar = sidecar or not CAN_LOCK
        self.waiting_for_host: set[str] = set()

    async def change(self, state: MirrorState, request: Request, actor: str | None) -> Decision:
        try:
            async with gateways_lock(state.log.directory):
                for _ in range(_ATTEMPTS):
                    try:
                        return await self._change(state, request, actor)
                    except (MirrorChanged, Diverged):
                        state = await self._catch_up(state)
        except OSError as error:
            raise StorageError(f"the dsh log cannot be written: {error}") from None
        raise SessionLocked("another program keeps changing this session")

    async def _change(self, state: MirrorState, request: Request, actor: str | None) -> Decision:
        if self._sidecar or state.log.format < FIRST_WRITABLE_FORMAT or not _dsh_can_hold(request):
            return await self._keep_beside(state, request, actor)
        async with dsh_lock(state.log.directory, 0 if self._host else _LOCK_WAIT_SECONDS) as held:
            if held:
                # Until we held the lock, dsh could still append to the log or convert it.
                state = state if state.log.is_current() else await self._catch_up(state)
                decision, steps = await self._append(state, request, actor)
        if held:
            await self._updater.mirror_added(state, steps)
            return decision
        if self._host is None:
            raise SessionLocked("another program holds the log's lock; if it is dsh, see --dsh-url")
        return await self._forward(self._host, await self._catch_up(state), request, actor)

    async def _append(
        self, state: MirrorState, request: Request, actor: str | None
    ) -> tuple[Decision, list[Step]]:
        if state.log.format < FIRST_WRITABLE_FORMAT:
            raise MirrorChanged
        slot = request.slot
        target, now = await self._store.read(read_target, state.mirror, slot.message_id), now_ms()
        decision = decide(request, target.rateable, target.item, now, new_version())
        if not decision.changed:
            await asyncio.to_thread(make_durable, state.log.path)
            return decision, []
        event = feedback_row(slot, decision.feedback, state.end.next_seq, now)
        steps = await asyncio.to_thread(_append_and_read_back, state, event)
        self._updater.own_changes[slot.session_id] = OwnChange(slot.message_id, decision.feedback, actor)
        return decision, steps

    async def _keep_beside(self, state: MirrorState, request: Request, actor: str | None) -> Decision:
        await asyncio.to_thread(make_durable, state.log.path)  # Or a crash could lose the rated message.
        return await self._store.writer.submit_alone(_record_beside, state.mirror, request, actor)

    async def _forward(self, host: Host, state: MirrorState, request: Request, actor: str | None) -> Decision:
        """Our rules decide. dsh is then asked to make that change, against the version that it knows."""
        rateable, current = await self._store.read(read_target, state.mirror, request.slot.message_id)
        # A live session's newest answer may not be in its file yet, so let dsh judge a first rating.
        is_first = current is None and request.if_version in (None, ANY_VERSION)
        decision = decide(request, rateable or is_first, current, now_ms(), "")
        if not decision.changed:
            await asyncio.to_thread(make_durable, state.log.path)
            return decision

        database = self._store.database
        position, logged = await database.look_up(_last_in_log, state.mirror, request.slot.message_id)
        if logged is None and request.value is None:
            return await self._keep_beside(state, request, actor)  # dsh would see nothing to delete.
        self.waiting_for_host.add(request.slot.session_id)
        try:
            value = await host.call("put" if request.value else "delete", _host_params(request, logged))
        except VersionConflict:
            raise MirrorChanged from None
        finally:
            self.waiting_for_host.remove(request.slot.session_id)
        item: Item | None = None
        if request.value:
            if not is_item(value):
                raise StorageError("the dsh host answered with an invalid item")
            if logged and value["version"] == logged["version"]:
                return await self._keep_beside(state, request, actor)  # The log has this value already.
            item = value  # Correct its times: dsh does not know of an earlier item kept beside the log.
            item["createdAt"] = current["createdAt"] if current else item["updatedAt"]
            item["updatedAt"] = max(item["updatedAt"], current["updatedAt"] if current else 0)
        self._updater.own_changes[request.slot.session_id] = OwnChange(request.slot.message_id, item, actor)
        await self._catch_up(state)
        if (await database.look_up(_last_in_log, state.mirror, request.slot.message_id))[0] == position:
            raise SessionLocked(
                "the dsh host (--dsh-url) wrote to another log; does it use a copy of this home?"
            )
        return Decision(item, changed=True)

    async def _catch_up(self, earlier: MirrorState) -> MirrorState:
        state = await self._updater.catch_up(earlier.mirror.id, near=earlier.log, locked=True)
        if state is None:
            raise SessionNotFound(sessionId=earlier.mirror.id)
        if state.log.directory != earlier.log.directory:
            raise StorageError("the dsh log has moved")  # Our locks are on its old directory.
        return state


def _append_and_read_back(state: MirrorState, event: Json) -> list[Step]:
    append_event(state.log, state.end, event)
    with open_regular(state.log.path) as file:
        return list(read_steps(file, state.log.as_opened(file), state.mirror.id, state.end))


def _dsh_can_hold(request: Request) -> bool:
    """dsh has no raters or reviews, and it treats a log with an unknown category as corrupt."""
    return request.slot.is_shared and (request.value or {}).get("category") in (None, *CATEGORIES)


def _host_params(request: Request, logged: Feedback | None) -> Json:
    params: Json = {"sessionId": request.slot.session_id, "messageId": request.slot.message_id}
    params |= {name: each for name, each in (request.value or {}).items() if each is not None}
    return params | {"ifVersion": logged["version"] if logged else None}


async def _last_in_log(sql: Sql, mirror: Mirror, message_id: str) -> tuple[int, Feedback | None]:
    """The message's last change in the log, which is all that dsh sees: its position, and the item."""
    changes = await logged_changes(sql, mirror, [message_id])
    in_log = [change for change in changes if change.source in IN_THE_LOG and not change.withdrawn]
    return (in_log[-1].position, in_log[-1].value) if in_log else (0, None)


async def _record_beside(batch: WriteBatch, mirror: Mirror, request: Request, actor: str | None) -> Decision:
    session = await load_mirror(batch, mirror)
    await batch.load(needs_of(request.slot))
    decision = await decide_request(batch, request)
    if decision.changed:
        source = Source.SIDECAR if request.slot.is_shared else Source.CALL
        await record_feedback(batch, session, request.slot, decision.feedback, source, actor)
    return decision
