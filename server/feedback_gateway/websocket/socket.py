"""One client's socket. This is the only module that leans on the internals of websockets.

Its `send` and `broadcast` frame a message once for each connection and buffer without limit, and its
`close` and keepalive hang on a peer that has stopped reading. So frames go straight to the
transport, which is sound while no extension is negotiated, and every wait has a deadline.
"""

import asyncio
import logging
import struct
from collections.abc import AsyncIterable, Iterable
from contextlib import suppress
from enum import IntEnum

from websockets.asyncio.connection import Connection
from websockets.datastructures import Headers
from websockets.http11 import Request, Response
from websockets.protocol import State
from websockets.server import ServerProtocol

CLOSE_SECONDS = 2.0
_MISSED_PINGS = 2
_CONTINUATION, _TEXT, _FINAL = 0x00, 0x01, 0x80  # Bits of a frame's first byte.
_MAX_UNREAD_CONTROL_BYTES = 1024 * 1024
_HANDSHAKE_HEADERS = ("connection", "upgrade", "sec-websocket-key", "sec-websocket-version")

# At lower levels websockets logs frames and headers, which hold notes and tokens.
_logger = logging.getLogger(f"{__name__}.websockets")
_logger.setLevel(logging.WARNING)


class Close(IntEnum):
    TOO_LARGE = 1009
    RECONNECT = 1012
    TOO_SLOW = 1013
    LOG_IN = 4401


def text_frame(payload: bytes, first_byte: int = _TEXT | _FINAL) -> bytes:
    size = len(payload)
    if size < 126:
        return struct.pack("!BB", first_byte, size) + payload
    if size < 65536:
        return struct.pack("!BBH", first_byte, 126, size) + payload
    return struct.pack("!BBQ", first_byte, 127, size) + payload


def answer_handshake(headers: Iterable[tuple[str, str]]) -> Response:
    """A 101, or what is wrong with the handshake. It offers no compression, which would take four times
    the memory, and a frame for each reader.
    """
    relevant = Headers([each for each in headers if each[0] in _HANDSHAKE_HEADERS and each[1].isascii()])
    return ServerProtocol(logger=_logger).accept(Request("/", relevant))


class _OpenMessage:
    """One that is being sent in parts. No other may come between them."""

    def __init__(self) -> None:
        self.behind = bytearray()
        self.ended = asyncio.Event()


class Socket(Connection):
    is_closing = False
    frame_cap: int | None = None  # A cap below the protocol's own, until it is set to None.
    _expecting_frame = False
    _held_back = False
    _open_message: _OpenMessage | None = None
    _pushed_while_full = 0
    _pongs_while_full = 0
    _silent_rounds = 0

    def __init__(self, transport: asyncio.Transport, max_frame_bytes: int) -> None:
        """Takes over a paused transport whose handshake has been answered."""
        protocol = ServerProtocol(state=State.OPEN, max_size=max_frame_bytes, logger=_logger)
        super().__init__(protocol, ping_interval=None, close_timeout=CLOSE_SECONDS, max_queue=1)
        transport.set_protocol(self)
        self.connection_made(transport)
        transport.resume_reading()

    async def next_frame(self) -> bytes:
        """Raises ConnectionClosed at the end. Text is not decoded here: the JSON parser checks it."""
        if self._held_back and not self.recv_messages.frames:
            self._held_back = False
            self.transport.resume_reading()
        self._expecting_frame = True
        self._check_cap()
        try:
            frame = await self.recv(decode=False)
        finally:
            self._expecting_frame = False
        if self.frame_cap is not None and len(frame) > self.frame_cap:
            self.start_closing(Close.TOO_LARGE, "log in before sending large frames")
        return frame

    def write(self, frames: bytes) -> None:
        if self._open_message:
            self._open_message.behind += frames
        else:
            self._write_now(frames)

    async def write_in_parts(self, parts: AsyncIterable[bytes]) -> None:
        """Sends one message, and takes each part of it only when the peer has room."""
        await self.wait_for_reader()
        message = self._open_message = _OpenMessage()
        opcode = _TEXT
        async for part in parts:
            self._write_now(text_frame(part, opcode))
            opcode = _CONTINUATION
            await self._drain()
        self._open_message = None
        self._write_now(text_frame(b"", _CONTINUATION | _FINAL) + message.behind)
        message.ended.set()

    def _write_now(self, frames: bytes) -> None:
        if self.protocol.state is State.OPEN and not self.transport.is_closing():
            self.transport.write(frames)

    def push(self, frames: bytes, max_unsent: int) -> bool:
        """Writes notifications, or returns False if too many wait already. Replies that wait do not count."""
        if not self.is_full:
            self._pushed_while_full = 0
        elif min(self._pushed_while_full, self._unsent_bytes) > max_unsent:
            return False
        self.write(frames)
        if self.is_full:
            self._pushed_while_full += len(frames)
        return True

    @property
    def is_full(self) -> bool:
        return self.paused or self._open_message is not None

    @property
    def _unsent_bytes(self) -> int:
        behind = len(self._open_message.behind) if self._open_message else 0
        return self.transport.get_write_buffer_size() + behind

    async def wait_for_reader(self) -> None:
        """Waits until the peer has taken most of what was written, or is gone."""
        while self.is_full:
            await (self._open_message.ended.wait() if self._open_message else self._drain())

    async def _drain(self) -> None:
        with suppress(OSError):
            await self.drain()

    def start_closing(self, code: Close, reason: str) -> None:
        """Starts to close, and aborts if the peer does not follow soon."""
        if self.is_closing:
            return
        self.is_closing = True
        if self.protocol.state is State.OPEN and not self.transport.is_closing():
            if code is Close.TOO_LARGE:
                self.protocol.fail(code, reason)  # Also discards the rest of the frame as it arrives.
            else:
                self.protocol.send_close(code, reason)
            self.send_data()
        self.abort_soon()

    def abort_soon(self) -> None:
        if not self.connection_lost_waiter.done():
            deadline = self.loop.call_later(CLOSE_SECONDS, self.transport.abort)
            self.connection_lost_waiter.add_done_callback(lambda _: deadline.cancel())

    def keep_alive(self) -> None:
        """Pings, and aborts a socket that has been silent for a few rounds."""
        if self.recv_messages.paused and not self.paused:
            self._silent_rounds = 0  # It is we who are not reading, so its pongs cannot arrive.
        self._silent_rounds += 1
        if self._silent_rounds > _MISSED_PINGS + 1 or self.protocol.state is not State.OPEN:
            self.abort_soon()
        elif not self.transport.is_closing():
            self.protocol.send_ping(b"")
            self.send_data()

    def data_received(self, data: bytes) -> None:
        self._silent_rounds = 0
        unsent = self.transport.get_write_buffer_size() if self.paused else None
        super().data_received(data)
        if unsent is not None:
            # websockets answers each ping at once, also to a peer that never reads the answers.
            self._pongs_while_full += self.transport.get_write_buffer_size() - unsent
            if self._pongs_while_full > _MAX_UNREAD_CONTROL_BYTES:
                self.transport.abort()
        self._check_cap()

    def resume_writing(self) -> None:
        self._silent_rounds = self._pongs_while_full = 0
        super().resume_writing()

    def _check_cap(self) -> None:
        """Refuses a large frame before it has arrived, unless a login ahead of it may yet lift the cap."""
        if self.frame_cap is None or self.is_closing or self.transport.is_closing():
            return
        if len(self.protocol.reader.buffer) + (self.protocol.current_size or 0) > self.frame_cap:
            if self._expecting_frame and not any(frame.fin for frame in self.recv_messages.frames.queue):
                self.start_closing(Close.TOO_LARGE, "log in before sending large frames")
            else:
                self._held_back = True
                self.transport.pause_reading()
