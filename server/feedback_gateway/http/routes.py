"""The ASGI application, which answers every HTTP request but a WebSocket handshake."""

import asyncio
from http import HTTPStatus

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from feedback_core import StorageError
from feedback_gateway.access.grants import BadToken
from feedback_gateway.http.assets import assets
from feedback_gateway.http.calls import HttpCaller, answer_calls
from feedback_gateway.http.gate import Gate, header, unauthorized
from feedback_gateway.http.responses import plain, respond
from feedback_gateway.rpc.context import GatewayState

HEALTH_SECONDS = 2
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)


class Routes:
    def __init__(self, state: GatewayState, gate: Gate) -> None:
        self._state, self._gate = state, gate
        self._assets = assets()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        caller = HttpCaller(request, scope["state"]["pace"])
        try:
            response = self._gate.check_host(request) or await self._route(caller)
        except ClientDisconnect:
            return
        if not caller.is_admitted:
            caller.pace.count()
        if seconds := caller.pace.seconds_to_wait:
            await asyncio.sleep(seconds)
        self._state.metrics.count_response(response.status_code)
        await response(scope, receive, send)

    async def _route(self, caller: HttpCaller) -> Response:
        request = caller.request
        path = request.scope["path"]
        if path == "/rpc":
            return self._shared_with_origin(request, await self._calls(caller))
        if request.method not in ("GET", "HEAD"):
            return plain(
                HTTPStatus.METHOD_NOT_ALLOWED,
                "Calls go to /rpc, or over a WebSocket.",
                {"Allow": "GET, HEAD"},
            )
        match path:
            case "/healthz":
                return await self._health()
            case "/metrics":
                return await self._metrics(request)
        return self._shared_with_origin(request, self._asset(request, path))

    def _shared_with_origin(self, request: Request, response: Response) -> Response:
        response.headers["Vary"] = "Origin"
        if origin := self._gate.allowed_origin(request):
            response.headers["Access-Control-Allow-Origin"] = origin
        return response

    async def _calls(self, caller: HttpCaller) -> Response:
        if refusal := self._gate.check_room(self._state.http_connections() - 1):
            refusal.headers["Connection"] = "close"
            return refusal
        return self._gate.check_origin(caller.request) or await answer_calls(self._state, self._gate, caller)

    async def _health(self) -> Response:
        try:
            async with asyncio.timeout(HEALTH_SECONDS):
                await self._state.service.head()
        except (StorageError, TimeoutError) as error:
            self._state.report_storage_failure(StorageError(str(error) or "the store did not answer in time"))
            return plain(HTTPStatus.SERVICE_UNAVAILABLE, "The store is down.")
        return plain(HTTPStatus.OK, "ok")

    async def _metrics(self, request: Request) -> Response:
        try:
            grant = await self._gate.grant_of(request)
        except BadToken as error:
            return unauthorized(error)
        if "review" not in grant.scopes:
            return plain(HTTPStatus.FORBIDDEN, "Metrics need a token with the scope review.")
        return respond(HTTPStatus.OK, CONTENT_TYPE_LATEST, generate_latest(self._state.metrics.registry))

    def _asset(self, request: Request, path: str) -> Response:
        asset = self._assets.get(path)
        if asset is None:
            return plain(HTTPStatus.NOT_FOUND, "Not found.")
        headers = {"ETag": asset.etag, "Content-Security-Policy": CONTENT_SECURITY_POLICY}
        if asset.etag in header(request, "If-None-Match"):
            return respond(HTTPStatus.NOT_MODIFIED, headers=headers)
        return respond(HTTPStatus.OK, asset.content_type, asset.body, headers)
