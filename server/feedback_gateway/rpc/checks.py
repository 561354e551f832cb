"""All that stands between a request and its handler: login, rate, permission, limits and params."""

import orjson
from pydantic import ValidationError

from feedback_core.model.values import Params, problems_of
from feedback_gateway.rpc.context import Call
from feedback_gateway.rpc.errors import forbidden, invalid_param, invalid_params, not_logged_in, over_limit
from feedback_gateway.rpc.table import Method, Open

_MAX_PARAMS = 64  # Far more than any method has. Validation would name each unknown one.


def check_call(method: Method, call: Call, raw: object) -> Params:
    """The call's validated params. Raises the RpcError that stops it."""
    grant, shared = call.grant, call.peer.shared
    if grant is None:
        if method.allow is not Open.TO_ANYONE:
            raise not_logged_in()
    elif grant.sessions is not None and method.name != "auth.login":
        wait = shared.rate_limiter.take(grant.actor or "")
        if wait:
            raise over_limit("rate-limit", retryAfterMs=wait)
    if grant and not isinstance(method.allow, Open):
        if grant.scopes.isdisjoint(method.allow):
            raise forbidden()  # Before validation, which is costly for a large append.
        params = _validate(method, call, raw)
        if not grant.allows(method.allow, call.session_ids):
            raise forbidden()
        return params
    return _validate(method, call, raw)


def _validate(method: Method, call: Call, raw: object) -> Params:
    if not isinstance(raw, dict):
        raise invalid_param("", "params go by name, in an object")
    if len(raw) > _MAX_PARAMS:
        raise invalid_param("", "too many params")
    messages = raw.get("messages") if method.name == "session.append" else None
    if isinstance(messages, list) and len(messages) > call.peer.shared.settings.max_append:
        raise over_limit("max-append")
    try:
        params = method.params.model_validate(raw, by_name=False)
    except ValidationError as error:
        raise invalid_params(problems_of(error)) from None
    if call.request.suspect:
        try:
            orjson.dumps(raw)
        except orjson.JSONEncodeError:
            raise invalid_param("", "holds an unpaired surrogate or an integer past 64 bits") from None
    return params
