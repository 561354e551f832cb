"""Appending to, forking, reading and erasing sessions."""

from typing import Literal

from typing_extensions import TypedDict

from feedback_core import (
    MessageConflict,
    MessagePage,
    ParentNotFound,
    SessionExists,
    SessionExternal,
    SessionNotFound,
    SessionPage,
    TargetNotFound,
)
from feedback_core.formats.messages import IncomingMessage
from feedback_core.model.values import Id, Text
from feedback_gateway.rpc.context import Call
from feedback_gateway.rpc.methods.params import SESSION_ID, OfSession, Paged
from feedback_gateway.rpc.table import Order, method


class AppendParams(OfSession):
    messages: list[IncomingMessage]
    title: Text | None = None


class ForkParams(OfSession):
    new_session_id: Id
    through_message_id: Id | None = None


class ReadParams(Paged, OfSession):
    pass


class Appended(TypedDict):
    appended: int


class Forked(TypedDict):
    sessionId: str


class Erased(TypedDict):
    absent: Literal[True]
    forks: list[str]


@method(
    "session.append",
    allow=("ingest",),
    sessions=SESSION_ID,
    order=Order.WRITE,
    limits={"messages": "max_append"},
    refusals=(MessageConflict, ParentNotFound, SessionExternal),
)
async def append(call: Call, params: AppendParams) -> Appended:
    """Adds the messages that are new, all or none, and creates the session on first use."""
    return {"appended": await call.service.append(params.session_id, params.messages, title=params.title)}


@method(
    "session.fork",
    allow=("ingest",),
    sessions=("sessionId", "newSessionId"),
    order=Order.EXCLUSIVE,
    refusals=(SessionNotFound, SessionExists, TargetNotFound),
)
async def fork(call: Call, params: ForkParams) -> Forked:
    """Copies a session's messages, but not its feedback, into a new session."""
    await call.service.fork(
        params.session_id, params.new_session_id, through_message_id=params.through_message_id
    )
    return {"sessionId": params.new_session_id}


@method("session.read", allow=("review",), sessions=SESSION_ID, refusals=(SessionNotFound,))
async def read(call: Call, params: ReadParams) -> MessagePage:
    """A session and a page of its messages, oldest first."""
    return await call.service.read(params.session_id, limit=params.page_size, page=params.page)


@method("session.list", allow=("review",), sessions=())
async def list_sessions(call: Call, params: Paged) -> SessionPage:
    """A page of sessions, newest first."""
    return await call.service.sessions(limit=params.page_size, page=params.page)


@method(
    "session.erase", allow=("erase",), sessions=SESSION_ID, order=Order.EXCLUSIVE, refusals=(SessionExternal,)
)
async def erase(call: Call, params: OfSession) -> Erased:
    """Removes a session's messages, feedback and history for good. Its forks remain."""
    return {"absent": True, "forks": await call.service.erase(params.session_id)}
