"""The gateway: puts a `FeedbackService` on a port."""

import asyncio
import logging
import os
import ssl
from contextlib import suppress
from typing import Self

from websockets.asyncio.server import Server, ServerConnection, serve

from feedback_core import FeedbackService
from feedback_gateway.http.routes import Routes
from feedback_gateway.rpc.context import GatewayState
from feedback_gateway.settings import CannotServe, Settings, check_settings
from feedback_gateway.websocket.connection import Connection
from feedback_gateway.websocket.hub import Hub
from feedback_gateway.websocket.socket import CLOSE_SECONDS, Close, Socket

__all__ = ["CannotServe", "Gateway", "Settings"]

FINISH_SECONDS = 5.0  # For admitted calls, when stopping.
_PINGS_PER_TICK = 200

# At lower levels websockets logs frames and headers, which hold notes and tokens.
_websockets_logger = logging.getLogger(f"{__name__}.websockets")
_websockets_logger.setLevel(logging.WARNING)


class Gateway:
    """`async with Gateway(service, settings) as gateway:` serves at `gateway.url` until the block ends."""

    def __init__(self, service: FeedbackService, settings: Settings | None = None) -> None:
        self._settings = settings or Settings()
        check_settings(self._settings)
        self._service = service
        self._connections: set[Connection] = set()

    @property
    def port(self) -> int:
        return self._port

    @property
    def url(self) -> str:
        scheme, host = "wss" if self._settings.tls_cert else "ws", self._settings.host
        return f"{scheme}://[{host}]:{self.port}" if ":" in host else f"{scheme}://{host}:{self.port}"

    async def __aenter__(self) -> Self:
        self._state = state = GatewayState(self._service, self._settings)
        self._routes = Routes(state)
        self._hub = Hub(self._service, self._settings.max_unsent_bytes, state.metrics)
        try:
            self._server = await self._listen()
        except BaseException:
            self._hub.close()
            raise
        self._port: int = self._server.sockets[0].getsockname()[1]
        state.metrics.connections.set_function(lambda: state.connections)
        self._keepalive = asyncio.create_task(self._keep_alive())
        return self

    async def __aexit__(self, *_: object) -> None:
        """Admits no new call, answers those admitted, and closes every connection with 1012."""
        self._state.stopping = True
        self._server.close(close_connections=False)
        self._keepalive.cancel()
        await asyncio.gather(*map(_finish_and_close, self._connections))
        with suppress(TimeoutError):  # A socket that never began its handshake is not worth waiting for.
            async with asyncio.timeout(0.5):
                await self._server.wait_closed()
        self._hub.close()

    async def _listen(self) -> Server:
        settings = self._settings
        try:
            return await serve(
                self._serve_connection,
                settings.host,
                settings.port,
                create_connection=Socket,
                process_request=self._routes.answer,
                ssl=_tls_context(settings),
                compression=None,  # It would take four times the memory, and a frame for each reader.
                ping_interval=None,  # See _keep_alive.
                close_timeout=CLOSE_SECONDS,
                max_size=settings.max_frame_bytes,
                max_queue=1,
                backlog=4096,
                server_header=None,
                logger=_websockets_logger,
            )
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or error
            raise CannotServe(f"cannot listen on {settings.host}:{settings.port}: {reason}") from None
        except UnicodeError:
            raise CannotServe(f"cannot listen on {settings.host}: it is not a host name") from None

    async def _serve_connection(self, socket: ServerConnection) -> None:
        assert isinstance(socket, Socket)
        assert socket.request
        connection = Connection(socket, self._state, self._hub, self._routes.grant_of(socket.request))
        socket.request.headers.clear()  # A token need not stay in memory, and idle connections add up.
        if self._state.stopping:
            socket.start_closing(Close.RECONNECT, "the gateway is stopping")
        self._connections.add(connection)
        self._state.connections += 1
        try:
            await connection.serve()
        finally:
            self._connections.remove(connection)
            self._state.connections -= 1

    async def _keep_alive(self) -> None:
        while True:
            await asyncio.sleep(self._settings.ping_seconds)
            await self._ping_all()

    async def _ping_all(self) -> None:
        for number, connection in enumerate(list(self._connections), start=1):
            connection.socket.keep_alive()
            if number % _PINGS_PER_TICK == 0:
                await asyncio.sleep(0.01)


async def _finish_and_close(connection: Connection) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(FINISH_SECONDS):
            await connection.finish_calls()
    connection.socket.start_closing(Close.RECONNECT, "the gateway is stopping")
    await connection.socket.wait_closed()


def _tls_context(settings: Settings) -> ssl.SSLContext | None:
    if settings.tls_cert is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except OSError as error:
        reason = (
            "not a PEM certificate and its unencrypted key"
            if isinstance(error, ssl.SSLError)
            else error.strerror
        )
        raise CannotServe(f"cannot use {settings.tls_cert} and {settings.tls_key}: {reason}") from None
    return context
