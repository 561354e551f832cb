"""One connected client: reads its frames, admits its calls and sends the responses."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

from feedback_core.model.changes import Audience, Cursor, UserGuard
from feedback_gateway.access.grants import Grant
from feedback_gateway.rpc.context import AfterResponse, Call, GatewayState
from feedback_gateway.rpc.dispatch import LOGIN, Order, dispatch, turn_away
from feedback_gateway.rpc.frames import Malformed, Member, RpcRequest, parse_frame
from feedback_gateway.rpc.responses import LARGE_BYTES, BatchResponse, Encoded, in_parts, size_of
from feedback_gateway.rpc.scheduler import CallScheduler, Job, job_of
from feedback_gateway.websocket.hub import Hub, Subscription
from feedback_gateway.websocket.reader import Reader
from feedback_gateway.websocket.socket import Close, Socket, text_frame
from feedback_gateway.websocket.subscriptions import Subscriptions

logger = logging.getLogger(__name__)

Deliver = Callable[[Encoded], Awaitable[None]]


class Connection:
    __slots__ = (
        "_deadline",
        "_hub",
        "_reader",
        "_scheduler",
        "_state",
        "_subscriptions",
        "grant",
        "opened_at",
        "socket",
    )

    def __init__(self, socket: Socket, state: GatewayState, hub: Hub, grant: Grant | None) -> None:
        self.socket = socket
        self.opened_at = time.monotonic()
        self._reader = Reader(socket, state.settings, state.budgets)
        self._state, self._hub = state, hub
        self._subscriptions = Subscriptions(hub, state.settings.max_subscriptions)
        self._scheduler = CallScheduler()
        self._deadline: asyncio.TimerHandle | None = None
        self.log_in(grant)

    def log_in(self, grant: Grant | None) -> None:
        """Sets what the connection may do, and until when."""
        settings = self._state.settings
        self.grant = grant
        self._subscriptions.hold_to(grant)
        self._reader.set_grant(grant)
        if self._deadline:
            self._deadline.cancel()
        if grant is None:
            self._close_after(settings.login_seconds, "no login in time")
        elif grant.expires_at is not None:
            self._close_after(grant.expires_at - time.time(), "the token has expired")

    def _close_after(self, seconds: float, reason: str) -> None:
        self._deadline = asyncio.get_running_loop().call_later(
            seconds, self.socket.start_closing, Close.LOG_IN, reason
        )

    def subscribe(self, call: Call, audience: Audience, cursor: Cursor, replay: bool) -> None:
        guard = UserGuard(call.required_user) if call.required_user else None
        subscription = Subscription(self.socket, audience, cursor, replay, guard)
        self._subscriptions.add(subscription, self.grant)  # A login may have replaced the call's grant.
        assert call.after_response is not None
        call.after_response.append(partial(self._hub.start, subscription))

    def unsubscribe(self, session_id: str | None) -> None:
        self._subscriptions.end(session_id)

    def abort(self) -> None:
        self.socket.transport.abort()

    async def serve(self) -> None:
        """Returns once the socket has closed and every admitted call has been carried out."""
        try:
            while (message := await self._reader.next_message()) is not None:
                await self._admit_frame(message)
                del message  # It may be large, and the next may be long in coming.
                # Not reading is what slows a caller that is faster than we are.
                while self._scheduler.is_full:
                    await self._scheduler.wait_for_a_call()
            self._reader.release()
            await self.finish_calls()
        except Exception:
            logger.exception("a connection failed")
            self.abort()
        finally:
            self._reader.release()
            self._subscriptions.hold_to(None)
            if self._deadline:
                self._deadline.cancel()

    async def finish_calls(self) -> None:
        await self._scheduler.finish()

    async def _admit_frame(self, data: bytes) -> None:
        members, is_batch = parse_frame(data, self._state.settings.max_batch)
        after: AfterResponse = []
        if not is_batch:
            await self._admit(members[0], len(data), partial(self._send, after), after)
            return
        batch = BatchResponse(len(members))
        send = partial(self._send_batch, after, batch, self._scheduler.submitted)
        self._scheduler.submit(Job((), Order.WRITE, 0, send))
        for index, member in enumerate(members):
            await self._admit(member, len(data) // len(members), partial(batch.add, index), after)

    async def _admit(self, member: Member, size: int, deliver: Deliver, after: AfterResponse) -> None:
        state, gone = self._state, self.socket.closed
        if isinstance(member, RpcRequest) and member.method == LOGIN and not state.stopping:
            # What follows a login waits for it. It is paid for afterwards, by the subject if it succeeded.
            await _run(Call(state, member, self.grant, None, gone, self), deliver)
            await self._reader.wait_to_call()
        elif not await self._reader.wait_to_call():
            await deliver(())
        elif isinstance(member, Malformed) or state.stopping:
            await deliver(turn_away(state, member))
        else:
            call = Call(state, member, self.grant, self._reader.budget, gone, self, after)
            self._scheduler.submit(job_of(member, size, partial(_run, call, deliver)))
            return
        await asyncio.sleep(0)  # A flood of these must not keep the event loop to itself.

    async def _send(self, after: AfterResponse, response: Encoded) -> None:
        """The call ends only once the socket has room, so we stop reading from a peer that does not read."""
        if len(response) == 1:
            self.socket.write(text_frame(response[0]))
        elif size_of(response) > LARGE_BYTES:
            await self.socket.write_in_parts(in_parts(response))
        elif response:
            await self.socket.wait_for_reader()  # Until its pieces are joined, it takes no memory of its own.
            self.socket.write(text_frame(b"".join(response)))
        for action in after:
            action()
        if self.socket.is_full:
            await self.socket.wait_for_reader()

    async def _send_batch(self, after: AfterResponse, batch: BatchResponse, number: int) -> None:
        await batch.wait_until_whole_or_large()
        if batch.is_large:
            # Its last calls may depend on earlier ones, which must not get stuck behind its first parts.
            await self._scheduler.finish(before=number)
            await self.socket.write_in_parts(batch.parts())
        else:
            await self.socket.wait_for_reader()
            if whole := batch.whole():
                self.socket.write(text_frame(whole))
        for action in after:
            action()


async def _run(call: Call, deliver: Deliver) -> None:
    await deliver(await dispatch(call))
