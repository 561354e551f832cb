"""Answers each HTTP request, or lets it through as a WebSocket handshake."""

import asyncio
from http import HTTPStatus

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from websockets.asyncio.server import ServerConnection
from websockets.datastructures import Headers
from websockets.http11 import Request, Response

from feedback_core import StorageError
from feedback_gateway.access.grants import TRUSTED, Grant, grant_of
from feedback_gateway.access.origins import is_loopback, is_own_origin, names_loopback, normal_origin
from feedback_gateway.http.assets import assets
from feedback_gateway.rpc.context import GatewayState

HEALTH_SECONDS = 2
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)


class Routes:
    def __init__(self, state: GatewayState) -> None:
        settings = state.settings
        self._state = state
        self._assets = assets()
        self._allowed_origins = {normal_origin(origin) for origin in settings.allow_origin}
        self._checks_host = settings.auth_secret is None and is_loopback(settings.host)

    async def answer(self, _connection: ServerConnection, request: Request) -> Response | None:
        response = await self._route(request)
        if response and request.method == "HEAD":
            response.body = b""
        return response

    def grant_of(self, request: Request) -> Grant | None:
        secret = self._state.settings.auth_secret
        return TRUSTED if secret is None else grant_of(_bearer_token(request) or "", secret)

    async def _route(self, request: Request) -> Response | None:
        if self._checks_host and not names_loopback(_header(request, "Host")):
            return _plain(HTTPStatus.FORBIDDEN, "With no auth secret set, the Host must be a loopback name.")
        if request.method not in ("GET", "HEAD"):
            return _plain(HTTPStatus.METHOD_NOT_ALLOWED, "Calls go over a WebSocket.", {"Allow": "GET, HEAD"})
        if "websocket" in _header(request, "Upgrade").lower():
            return self._refuse_handshake(request)
        match path := request.path.partition("?")[0]:
            case "/healthz":
                return await self._health()
            case "/metrics":
                return self._metrics(request)
        return self._asset(request, path)

    def _refuse_handshake(self, request: Request) -> Response | None:
        settings = self._state.settings
        if "Origin" in request.headers and not self._allowed_origin(request):
            return _plain(HTTPStatus.FORBIDDEN, "This Origin is not allowed; see --allow-origin.")
        if _bearer_token(request) is not None and not self.grant_of(request):
            return _unauthorized()
        if self._state.connections >= settings.max_connections:
            return _plain(
                HTTPStatus.SERVICE_UNAVAILABLE, "Over the limit max-connections.", {"Retry-After": "1"}
            )
        return None

    def _allowed_origin(self, request: Request) -> str | None:
        origin = normal_origin(_header(request, "Origin"))
        tls = self._state.settings.tls_cert is not None
        if origin and (
            origin in self._allowed_origins or is_own_origin(origin, _header(request, "Host"), tls)
        ):
            return origin
        return None

    async def _health(self) -> Response:
        try:
            async with asyncio.timeout(HEALTH_SECONDS):
                await self._state.service.head()
        except (StorageError, TimeoutError) as error:
            self._state.report_storage_failure(StorageError(str(error) or "the store did not answer in time"))
            return _plain(HTTPStatus.SERVICE_UNAVAILABLE, "The store is down.")
        return _plain(HTTPStatus.OK, "ok")

    def _metrics(self, request: Request) -> Response:
        grant = self.grant_of(request)
        if grant is None:
            return _unauthorized()
        if "review" not in grant.scopes:
            return _plain(HTTPStatus.FORBIDDEN, "Metrics need a token with the scope review.")
        return _response(HTTPStatus.OK, CONTENT_TYPE_LATEST, generate_latest(self._state.metrics.registry))

    def _asset(self, request: Request, path: str) -> Response:
        asset = self._assets.get(path)
        if asset is None:
            return _plain(HTTPStatus.NOT_FOUND, "Not found.")
        headers = {"ETag": asset.etag, "Vary": "Origin", "Content-Security-Policy": CONTENT_SECURITY_POLICY}
        if origin := self._allowed_origin(request):
            headers["Access-Control-Allow-Origin"] = origin
        response = _response(HTTPStatus.OK, asset.content_type, asset.body, headers)
        if asset.etag in _header(request, "If-None-Match"):
            return Response(304, HTTPStatus.NOT_MODIFIED.phrase, response.headers)
        return response


def _header(request: Request, name: str) -> str:
    """Joins a header that was sent twice, which then matches nothing."""
    return ", ".join(request.headers.get_all(name))


def _bearer_token(request: Request) -> str | None:
    # Another scheme is not ours: a browser repeats a proxy's Basic credentials on the handshake.
    scheme, _, token = _header(request, "Authorization").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def _unauthorized() -> Response:
    return _plain(
        HTTPStatus.UNAUTHORIZED, "The token is missing, bad or expired.", {"WWW-Authenticate": "Bearer"}
    )


def _plain(status: HTTPStatus, text: str, headers: dict[str, str] | None = None) -> Response:
    return _response(status, "text/plain; charset=utf-8", f"{text}\n".encode(), headers)


def _response(
    status: HTTPStatus, content_type: str, body: bytes, headers: dict[str, str] | None = None
) -> Response:
    standard = {
        "Content-Type": content_type,
        "Content-Length": str(len(body)),
        "Cache-Control": "no-cache",
        "Connection": "close",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(status.value, status.phrase, Headers(standard | (headers or {})), body)
