"""`POST /rpc`: one JSON-RPC request or batch, answered as a frame of a WebSocket would be."""

from functools import partial
from http import HTTPStatus

from starlette.requests import Request
from starlette.responses import Response

from feedback_gateway.access.grants import BadToken, Grant
from feedback_gateway.http.gate import CHALLENGE, Gate, header
from feedback_gateway.http.responses import plain, respond
from feedback_gateway.protocol import RpcError, over_limit, token_refused
from feedback_gateway.rpc import frames
from feedback_gateway.rpc.context import Call, GatewayState
from feedback_gateway.rpc.dispatch import dispatch, error_response, turn_away
from feedback_gateway.rpc.scheduler import CallScheduler, job_of

_JSON = "application/json"


async def answer_calls(state: GatewayState, gate: Gate, request: Request) -> Response:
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
    reply = await _reply_to(state, grant, body)
    return respond(HTTPStatus.OK, _JSON, reply) if reply else respond(HTTPStatus.NO_CONTENT)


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


async def _reply_to(state: GatewayState, grant: Grant, body: bytes) -> bytes | None:
    members, is_batch = frames.parse_frame(body, state.settings.max_batch)
    responses: list[bytes | None] = [None] * len(members)
    scheduler = CallScheduler()

    async def answer(index: int, call: Call) -> None:
        responses[index] = await dispatch(call)

    for index, member in enumerate(members):
        if isinstance(member, frames.Malformed) or state.stopping:
            responses[index] = turn_away(state, member)
        elif is_batch:
            call = Call(state, member, grant)
            scheduler.submit(job_of(member, 0, partial(answer, index, call)))
        else:
            return await dispatch(Call(state, member, grant))
    await scheduler.finish()
    joined = b",".join(filter(None, responses))
    return b"[%b]" % joined if is_batch and joined else joined
