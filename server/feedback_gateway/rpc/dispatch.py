"""Carries out one request, and encodes its response. No exception's text reaches the caller."""

import logging
import time

import orjson
from jsonrpcserver import Error, Result, Success

from feedback_core import Refusal, StorageError
from feedback_gateway.rpc import methods as _registers_the_methods  # noqa: F401
from feedback_gateway.rpc.checks import check_call
from feedback_gateway.rpc.context import Call
from feedback_gateway.rpc.engine import Engine, Function
from feedback_gateway.rpc.errors import Code, RpcError, as_rpc_error
from feedback_gateway.rpc.frames import NO_ID
from feedback_gateway.rpc.table import METHODS, Method

logger = logging.getLogger(__name__)


async def dispatch(call: Call) -> bytes | None:
    """The encoded response, or None for a notification."""
    request = call.request
    response = await _ENGINE.respond(call, request.method, request.params, request.id)
    name, outcome = (request.method, call.outcome) if request.method in METHODS else ("unknown", "-32601")
    call.peer.shared.metrics.count_call(name, outcome, time.monotonic() - call.arrived)
    try:
        return None if request.id is NO_ID else orjson.dumps(response)
    except orjson.JSONEncodeError as error:
        logger.exception("the result of %s cannot be encoded", name)
        return error_response(request.id, as_rpc_error(error))


def error_response(id: object, error: RpcError) -> bytes:
    return orjson.dumps({"jsonrpc": "2.0", "error": error.to_json(), "id": id})


def _adapt(method: Method) -> Function:
    async def run(call: Call, raw: object, /) -> Result:
        try:
            value = await method.handler(call, check_call(method, call, raw))
        except Refusal as refusal:
            call.outcome = refusal.code
            return Success({"ok": False, "error": refusal.to_json()})
        except Exception as cause:
            error = as_rpc_error(cause)
            if error.code == Code.INTERNAL_ERROR:
                logger.exception("%s failed", method.name)
            elif isinstance(cause, StorageError):
                call.peer.shared.report_storage_failure(cause)
            call.outcome = str(error.code)
            return Error(**error.to_json())
        return Success({"ok": True, "value": value} if method.enveloped else value)

    return run


_ENGINE = Engine({name: _adapt(method) for name, method in METHODS.items()})
