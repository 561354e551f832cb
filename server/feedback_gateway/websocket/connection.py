"""One connected client: reads its frames, admits its calls and sends the replies."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from websockets.exceptions import ConnectionClosed

from feedback_core import ServiceClosed
from feedback_gateway.access.grants import Grant
from feedback_gateway.rpc.context import Call
from feedback_gateway.rpc.dispatch import dispatch, error_response
from feedback_gateway.rpc.errors import as_rpc_error
from feedback_gateway.rpc.frames import NO_ID, Malformed, Request, parse_frame
from feedback_gateway.rpc.table import METHODS
from feedback_gateway.shared import Shared
from feedback_gateway.websocket.scheduler import Job, Turn, Turns
from feedback_gateway.websocket.socket import Close, Link, text_frame
from feedback_gateway.websocket.subscriptions import Feeds


class Reply:
    """The answer to one frame, sent once each of its members is done."""

    __slots__ = ("_afterwards", "_awaited", "_is_batch", "_link", "_responses")

    def __init__(self, link: Link, members: int, is_batch: bool) -> None:
        self._link = link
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
            self._link.write(text_frame(payload))
        for action in self._afterwards:
            action()


class Peer:
    __slots__ = ("_deadline", "_turns", "feeds", "grant", "link", "shared")

    def __init__(self, link: Link, shared: Shared, grant: Grant | None) -> None:
        self.link = link
        self.shared = shared
        self.feeds = Feeds(shared.hub, shared.settings.max_subscriptions)
        self._turns = Turns()
        self._deadline: asyncio.TimerHandle | None = None
        self.admit_as(grant)

    def admit_as(self, grant: Grant | None) -> None:
        """Sets what the connection may do, and until when."""
        settings = self.shared.settings
        self.grant = grant
        self.feeds.keep_allowed(grant)
        self.link.frame_cap = None if grant else settings.max_login_frame_bytes
        if self._deadline:
            self._deadline.cancel()
        if grant is None:
            self._close_after(settings.login_seconds, "no login in time")
        elif grant.expires_at is not None:
            self._close_after(grant.expires_at - time.time(), "the token has expired")

    def _close_after(self, seconds: float, reason: str) -> None:
        self._deadline = asyncio.get_running_loop().call_later(
            seconds, self.link.hang_up, Close.LOG_IN, reason
        )

    async def serve(self) -> None:
        """Returns once the link has closed and every admitted call has been carried out."""
        try:
            while True:
                # Not reading is what slows a caller that is faster than we are.
                while self._turns.is_full:
                    await self._turns.progress()
                await self._admit_frame(await self.link.next_frame())
        except ConnectionClosed:
            await self.finish_calls()
        finally:
            self.feeds.keep_allowed(None)
            if self._deadline:
                self._deadline.cancel()

    async def finish_calls(self) -> None:
        while not self._turns.is_idle:
            await self._turns.progress()

    async def _admit_frame(self, data: bytes) -> None:
        if self.link.hung_up:
            return  # No reply could be sent, so nothing may be done.
        members, is_batch = parse_frame(data, self.shared.settings.max_batch)
        reply, size = Reply(self.link, len(members), is_batch), len(data) // len(members)
        for member in members:
            if isinstance(member, Malformed):
                self.shared.metrics.count_call("unknown", str(member.error.code), 0)
                await self._turn_away(reply, error_response(member.id, member.error))
            elif self.shared.stopping:
                stopping = as_rpc_error(ServiceClosed())
                await self._turn_away(
                    reply, None if member.id is NO_ID else error_response(member.id, stopping)
                )
            elif member.method == "auth.login":
                await self._answer(self._call(member), reply)  # What follows a login waits for it.
            else:
                call, method = self._call(member), METHODS.get(member.method)
                turn = method.turn if method else Turn.READ
                # The feed of all sessions has a lane of its own.
                lanes = call.session_ids or ((None,) if turn is Turn.ALONE else ())
                self._turns.submit(Job(lanes, turn, size, partial(self._answer, call, reply)))

    def _call(self, request: Request) -> Call:
        method, params = METHODS.get(request.method), request.params
        named = (
            [params.get(name) for name in method.session_params] if method and type(params) is dict else []
        )
        session_ids = tuple([each for each in named if type(each) is str])
        return Call(self, request, session_ids, self.grant, time.monotonic())

    async def _answer(self, call: Call, reply: Reply) -> None:
        reply.add(await dispatch(call), call.after_reply)
        if self.link.is_full:
            await self.link.wait_for_reader()

    async def _turn_away(self, reply: Reply, response: bytes | None) -> None:
        reply.add(response)
        await asyncio.sleep(0)  # A flood of bad frames must not keep the event loop to itself.
        await self.link.wait_for_reader()
