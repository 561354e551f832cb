"""One connected client: reads its frames, admits its calls and sends the replies."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from websockets.exceptions import ConnectionClosed

from feedback_core.model.changes import Audience, Cursor, OwnerFilter
from feedback_gateway.access.grants import Grant
from feedback_gateway.rpc.context import Call, GatewayState
from feedback_gateway.rpc.dispatch import dispatch, turn_away
from feedback_gateway.rpc.frames import Malformed, parse_frame
from feedback_gateway.rpc.scheduler import CallScheduler, job_of
from feedback_gateway.rpc.table import LOGIN
from feedback_gateway.websocket.hub import Hub, Subscription
from feedback_gateway.websocket.socket import Close, Socket, text_frame
from feedback_gateway.websocket.subscriptions import Subscriptions


class Reply:
    """The answer to one frame, sent once each of its members is done."""

    __slots__ = ("_afterwards", "_awaited", "_is_batch", "_responses", "_socket")

    def __init__(self, socket: Socket, members: int, is_batch: bool) -> None:
        self._socket = socket
        self._awaited = members
        self._is_batch = is_batch
        self._responses: list[bytes] = []
        self._afterwards: list[Callable[[], None]] = []

    def add(self, response: bytes | None, afterwards: Callable[[], None] | None = None) -> None:
        if response:
            self._responses.append(response)
        if afterwards:
            self._afterwards.append(afterwards)
        self._awaited -= 1
        if self._awaited:
            return
        if self._responses:
            payload = b"[%b]" % b",".join(self._responses) if self._is_batch else self._responses[0]
            self._socket.write(text_frame(payload))
        for action in self._afterwards:
            action()


class Connection:
    __slots__ = ("_deadline", "_grant", "_hub", "_scheduler", "_state", "_subscriptions", "socket")

    def __init__(self, socket: Socket, state: GatewayState, hub: Hub, grant: Grant | None) -> None:
        self.socket = socket
        self._state, self._hub = state, hub
        self._subscriptions = Subscriptions(hub, state.settings.max_subscriptions)
        self._scheduler = CallScheduler()
        self._deadline: asyncio.TimerHandle | None = None
        self.log_in(grant)

    def log_in(self, grant: Grant | None) -> None:
        """Sets what the connection may do, and until when."""
        settings = self._state.settings
        self._grant = grant
        self._subscriptions.hold_to(grant)
        self.socket.frame_cap = None if grant else settings.max_login_frame_bytes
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

    def subscribe(
        self, audience: Audience, cursor: Cursor, replay: bool, owner: str | None
    ) -> Callable[[], None]:
        subscription = Subscription(
            self.socket, audience, cursor, replay, OwnerFilter(owner) if owner else None
        )
        self._subscriptions.add(subscription, self._grant)  # A login may have come since the call.
        return partial(self._hub.start, subscription)

    def unsubscribe(self, session_id: str | None) -> None:
        self._subscriptions.end(session_id)

    async def serve(self) -> None:
        """Returns once the socket has closed and every admitted call has been carried out."""
        try:
            while True:
                # Not reading is what slows a caller that is faster than we are.
                while self._scheduler.is_full:
                    await self._scheduler.wait_for_a_call()
                await self._admit_frame(await self.socket.next_frame())
        except ConnectionClosed:
            await self.finish_calls()
        finally:
            self._subscriptions.hold_to(None)
            if self._deadline:
                self._deadline.cancel()

    async def finish_calls(self) -> None:
        await self._scheduler.finish()

    async def _admit_frame(self, data: bytes) -> None:
        if self.socket.is_closing:
            return  # No reply could be sent, so nothing may be done.
        members, is_batch = parse_frame(data, self._state.settings.max_batch)
        reply, size = Reply(self.socket, len(members), is_batch), len(data) // len(members)
        for member in members:
            if isinstance(member, Malformed) or self._state.stopping:
                await self._reject(reply, turn_away(self._state, member))
            elif member.method == LOGIN:  # What follows a login waits for it.
                await self._answer(Call(self._state, member, self._grant, self), reply)
            else:
                call = Call(self._state, member, self._grant, self)
                self._scheduler.submit(job_of(member, size, partial(self._answer, call, reply)))

    async def _answer(self, call: Call, reply: Reply) -> None:
        reply.add(await dispatch(call), call.after_reply)
        if self.socket.is_full:
            await self.socket.wait_for_reader()

    async def _reject(self, reply: Reply, response: bytes | None) -> None:
        reply.add(response)
        await asyncio.sleep(0)  # A flood of bad frames must not keep the event loop to itself.
        await self.socket.wait_for_reader()
