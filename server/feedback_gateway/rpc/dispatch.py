"""The method table, and the way of a call through it: login, rate, permission, params, and the handler.

The table is the one source of dispatch, validation, permissions, ordering and OpenRPC. jsonrpcserver calls
each handler and makes its response. It is given one parsed request at a time, since it would fail a whole
batch for one bad member, and knows nothing of the order that calls on one session must keep.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import wraps
from typing import Any, TypeVar, cast, get_type_hints

import orjson
from jsonrpcserver import Error, Result, Success
from jsonrpcserver.async_dispatcher import call as call_handler
from jsonrpcserver.dispatcher import to_response
from jsonrpcserver.request import Request
from jsonrpcserver.response import MethodNotFoundResponse, serialize_error, to_serializable_one
from pydantic import ValidationError

from feedback_core import LogUnreadable, Refusal, SessionLocked, StorageError
from feedback_core.model.errors import InvalidParam
from feedback_core.model.values import Json, Params, problems_of
from feedback_gateway.access.grants import SCOPES, Scope
from feedback_gateway.protocol import (
    Code,
    RpcError,
    forbidden,
    invalid_param,
    invalid_params,
    not_logged_in,
    over_limit,
    unavailable,
)
from feedback_gateway.rpc.context import Call, GatewayState
from feedback_gateway.rpc.frames import NO_ID, Malformed, Member, check_encodable
from feedback_gateway.rpc.responses import Encoded, encode, size_of

logger = logging.getLogger(__name__)

Handler = Callable[[Call, Any], Awaitable[Any]]
H = TypeVar("H", bound=Handler)

LOGIN = "auth.login"
_MAX_PARAMS = 64  # Far more than any method has. Validation would name each unknown one.


class Open(Enum):
    """For the few methods that need no scope."""

    TO_ANYONE = auto()
    TO_ANY_TOKEN = auto()


class Order(Enum):
    """What may run at the same time as a call, among a connection's calls on the same session."""

    READ = auto()  # Other reads.
    WRITE = auto()  # Other writes, which the service applies in the order in which they start.
    EXCLUSIVE = auto()  # Nothing.


@dataclass(frozen=True)
class Method:
    """An entry of the table. As a decorator, it registers `async def handler(call, params)`.

    The handler's annotations give the params and the result, and its docstring the summary.
    """

    name: str
    # The caller needs one of these scopes, and the one that it `also_needs`, on each session that the call
    # names. A call that names none needs them on all sessions.
    allow: tuple[Scope, ...] | Open
    sessions: tuple[str, ...]  # The params that hold a session's id, or a list of them.
    also_needs: Scope | None = None
    order: Order = Order.READ
    limits: Mapping[str, str] | None = None  # For a param that is a list, the setting that caps its length.
    mended: str | None = None  # A param in which the handler reads half an emoji as U+FFFD.
    refusals: tuple[type[Refusal], ...] = ()
    enveloped: bool = True
    needs_socket: bool = False
    is_slow_query: bool = False  # It changes nothing, and stops at `--query-seconds` or if its caller goes.

    def __post_init__(self) -> None:
        if not (isinstance(self.allow, Open) or (self.allow and set(self.allow) <= set(SCOPES))):
            raise TypeError(f"{self.name} must declare the scopes that allow it")

    def __call__(self, handler: H) -> H:
        params: type[Params] = get_type_hints(handler)["params"]
        aliases = {field.alias for field in params.model_fields.values()}
        if unknown := {*self.sessions, *(self.limits or ())} - aliases:
            raise TypeError(f"{self.name} has no param {unknown.pop()}")

        @wraps(handler)
        async def checked(call: Call, raw_params: object) -> Result:
            try:
                work = handler(call, self._check(call, params, raw_params))
                value = await (_while_wanted(call, work) if self.is_slow_query else work)
            except Refusal as refusal:
                return Success({"ok": False, "error": refusal.to_json()})
            except Exception as error:  # jsonrpcserver would send its text to the caller.
                return Error(**_as_rpc_error(call, error).to_json())
            return Success({"ok": True, "value": value} if self.enveloped else value)

        METHODS[self.name], HANDLERS[self.name] = self, checked
        return handler

    def sessions_in(self, params: object) -> list[str]:
        """The session ids in params that have not been validated yet."""
        ids: list[object] = []
        if type(params) is dict:
            for name in self.sessions:
                value = params.get(name)
                ids += value if type(value) is list else [value]
        return [id for id in ids if type(id) is str]

    def _check(self, call: Call, shape: type[Params], raw: object) -> Params:
        """The call's validated params. Raises the RpcError that stops it."""
        if self.needs_socket and call.connection is None:
            raise RpcError(Code.METHOD_NOT_FOUND, "Method not found: it needs a WebSocket")
        grant = call.grant
        if grant is None:
            if self.allow is not Open.TO_ANYONE:
                raise not_logged_in()
        elif call.budget and (wait := call.budget.take_from_rate_limit()):
            raise over_limit("rate-limit", retryAfterMs=wait)
        if grant is None or isinstance(self.allow, Open):
            return self._validate(call, shape, raw)
        if grant.scopes.isdisjoint(self.allow) or (self.also_needs and self.also_needs not in grant.scopes):
            raise forbidden()
        params = self._validate(call, shape, raw)
        if not grant.reaches(self.sessions_in(raw)):
            raise forbidden()
        return params

    def _validate(self, call: Call, shape: type[Params], raw: object) -> Params:
        if not isinstance(raw, dict):
            raise invalid_param("", "params go by name, in an object")
        if len(raw) > _MAX_PARAMS:
            raise invalid_param("", "too many params")
        for name, setting in (self.limits or {}).items():
            if isinstance(raw.get(name), list) and len(raw[name]) > getattr(call.state.settings, setting):
                raise over_limit(setting.replace("_", "-"))
        try:
            params = shape.model_validate(raw, by_name=False)
        except ValidationError as error:
            raise invalid_params(problems_of(error)) from None
        if call.request.may_be_unencodable:
            check_encodable({name: value for name, value in raw.items() if name != self.mended})
        return params


METHODS: dict[str, Method] = {}
# Not jsonrpcserver's global table, which would be shared with a program that embeds us.
HANDLERS: dict[str, Any] = {}


async def dispatch(call: Call) -> Encoded:
    """Runs a call, and returns its response once the caller's budget allows it to be sent."""
    request = call.request
    response = await respond(HANDLERS, call, request.method, request.params, request.id)
    name = request.method if request.method in METHODS else "unknown"
    call.state.metrics.count_call(name, _outcome_of(response), time.monotonic() - call.arrived)
    if request.id is NO_ID:
        return ()
    try:
        encoded = encode(response)
    except orjson.JSONEncodeError as error:
        encoded = (error_response(request.id, _as_rpc_error(call, error)),)
    is_wanted = call.budget is None or await call.budget.wait_to_respond(size_of(encoded), call.gone)
    return encoded if is_wanted else ()


def turn_away(state: GatewayState, member: Member) -> Encoded:
    """The response to a member that is not run, because it is malformed or the gateway is stopping."""
    if isinstance(member, Malformed):
        state.metrics.count_call("unknown", str(member.error.code), 0)
        return (error_response(member.id, member.error),)
    return () if member.id is NO_ID else (error_response(member.id, unavailable()),)


def error_response(id: object, error: RpcError) -> bytes:
    return orjson.dumps({"jsonrpc": "2.0", "error": error.to_json(), "id": id})


async def respond(handlers: dict[str, Any], context: object, method: str, params: object, id: object) -> Json:
    """jsonrpcserver's response to one parsed request.

    These are the steps of its `async_dispatch`, less two costly ones: a task for each request, and a check
    of the handler's signature. The params travel as one value, so that pydantic judges their names.
    """
    if method not in handlers:
        return serialize_error(MethodNotFoundResponse(method, id))
    request = Request(method, [params], id)
    result = await call_handler(request, context, handlers[method])
    return cast(Json, to_serializable_one(to_response(request, result)))


def _outcome_of(response: Json) -> str:
    """`ok`, a refusal's code or an error's number."""
    result = response.get("result", response)
    return str(result["error"]["code"]) if isinstance(result, dict) and "error" in result else "ok"


async def _while_wanted(call: Call, query: Awaitable[object]) -> object:
    """Stops a query at its time limit, or when its caller has gone."""
    work: asyncio.Future[Any] = asyncio.ensure_future(query)
    seconds = call.state.settings.query_seconds
    try:
        await asyncio.wait([work, call.gone], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if work.done():
            return work.result()
    finally:
        work.cancel()
    raise over_limit("query-seconds")


def _as_rpc_error(call: Call, error: Exception) -> RpcError:
    """Logs a fault that is ours. Only text that is meant for callers gets into the result."""
    match error:
        case RpcError():
            return error
        case InvalidParam():
            return invalid_param(error.path, error.problem)
        case StorageError():
            call.state.report_storage_failure(error)
            return unavailable()
        case SessionLocked():
            return RpcError(Code.SESSION_LOCKED, f"Session locked: {error}", {"reason": str(error)})
        case LogUnreadable():
            return RpcError(Code.LOG_UNREADABLE, "The session's log cannot be read", {"reason": str(error)})
    logger.error("%s failed", call.request.method, exc_info=error)
    return RpcError(Code.INTERNAL_ERROR, "Internal error")
