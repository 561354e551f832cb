"""`POST /rpc`: one JSON-RPC request or batch, answered as a frame of a WebSocket would be."""

from functools import partial
from http import HTTPStatus

from starlette.requests import Request
from starlette.responses import Response

from feedback_gateway.access.grants import BadToken, Grant, is_backend
from feedback_gateway.access.rate import Pace
from feedback_gateway.http.gate import CHALLENGE, Gate, header
from feedback_gateway.http.responses import Streamed, plain, respond
from feedback_gateway.protocol import RpcError, over_limit, token_refused
from feedback_gateway.rpc import frames
from feedback_gateway.rpc.context import Call, GatewayState
from feedback_gateway.rpc.dispatch import dispatch, error_response, turn_away
from feedback_gateway.rpc.replies import BatchReply, Encoded, in_parts
from feedback_gateway.rpc.scheduler import CallScheduler, job_of

_JSON = "application/json"


class HttpCaller:
    def __init__(self, request: Request, pace: Pace) -> None:
        self.request, self.pace = request, pace
        self.is_admitted = False  # Whether it came with calls and a good token.

    async def wait_until_gone(self) -> None:
        await self.request.receive()  # After the body, there is nothing else to receive.


async def answer_calls(state: GatewayState, gate: Gate, caller: HttpCaller) -> Response:
    request = caller.request
    if request.method == "OPTIONS":
        return _preflight(request)
    if request.method != "POST":
        return plain(HTTPStatus.METHOD_NOT_ALLOWED, "Send calls with POST.", {"Allow": "POST, OPTIONS"})
    try:
        grant = await gate.grant_of(request)  # First, so that no stranger's body is kept.
    except BadToken as error:
        return _error(HTTPStatus.UNAUTHORIZED, token_refused(str(error)), CHALLENGE)
    if header(request, "Content-Type").partition(";")[0].strip().lower() != _JSON:
        return plain(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"The Content-Type must be {_JSON}.")
    body = await _read_body(request, state.settings.max_frame_bytes)
    if body is None:
        return _error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, over_limit("max-frame-bytes"))
    caller.is_admitted = True
    if not is_backend(grant):
        caller.pace.count_bytes(len(body))
    members, is_batch = frames.parse_frame(body, state.settings.max_batch)
    if is_batch:
        return await _answer_batch(state, grant, caller, members)
    response = await _answer(state, grant, caller, members[0])
    return Streamed(_JSON, in_parts(response)) if len(response) > 1 else _whole(b"".join(response))


def _preflight(request: Request) -> Response:
    headers = {
        "Access-Control-Allow-Methods": "POST",
        # Whichever it asks for, since tracing libraries add their own to every request of a page.
        "Access-Control-Allow-Headers": header(request, "Access-Control-Request-Headers"),
        "Access-Control-Max-Age": "7200",
    }
    return respond(HTTPStatus.NO_CONTENT, headers=headers)


def _error(status: HTTPStatus, error: RpcError, headers: dict[str, str] | None = None) -> Response:
    return respond(status, _JSON, error_response(None, error), headers or {})


async def _read_body(request: Request, max_bytes: int) -> bytes | None:
    """None if it is too large."""
    if int(request.headers.get("Content-Length", 0)) > max_bytes:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > max_bytes:
            return None
    return bytes(body)


async def _answer(state: GatewayState, grant: Grant, caller: HttpCaller, member: frames.Member) -> Encoded:
    if isinstance(member, frames.Malformed) or state.stopping:
        if not is_backend(grant):
            caller.pace.count()
        return turn_away(state, member)
    return await dispatch(Call(state, member, grant, caller))


async def _answer_batch(
    state: GatewayState, grant: Grant, caller: HttpCaller, members: list[frames.Member]
) -> Response:
    reply, scheduler = BatchReply(len(members)), CallScheduler()

    async def answer(index: int, member: frames.Member) -> None:
        await reply.add(index, await _answer(state, grant, caller, member))

    for index, member in enumerate(members):
        scheduler.submit(job_of(member, 0, partial(answer, index, member)))
    await reply.wait_until_whole_or_large()
    return Streamed(_JSON, reply.parts()) if reply.is_large else _whole(reply.whole())


def _whole(reply: bytes) -> Response:
    return respond(HTTPStatus.OK, _JSON, reply) if reply else respond(HTTPStatus.NO_CONTENT)
