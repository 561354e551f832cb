"""Encoded responses, and how a large reply is sent without ever being in memory whole."""

import asyncio
from collections.abc import AsyncIterator, Iterator

# A response, in pieces, of which a large one may be shared with other calls. Empty for a notification.
Encoded = tuple[bytes, ...]

LARGE_BYTES = 256 * 1024
PART_BYTES = 64 * 1024


def size_of(response: Encoded) -> int:
    return sum(map(len, response))


async def in_parts(response: Encoded) -> AsyncIterator[bytes]:
    for part in _slices(response):
        yield part
        await asyncio.sleep(0)  # Or a fast reader would keep the event loop to itself.


def _slices(response: Encoded) -> Iterator[bytes]:
    for piece in response:
        for start in range(0, len(piece), PART_BYTES):
            yield piece[start : start + PART_BYTES]


class BatchReply:
    """Collects a batch's responses. Once they are large, each call waits until its own has been taken.

    Few reads run at once, so the rest of the batch then goes at its reader's pace.
    """

    def __init__(self, members: int) -> None:
        self._responses: list[Encoded | None] = [None] * members
        self._awaited, self._size, self._taken = members, 0, 0
        self._changed = asyncio.Event()

    @property
    def is_large(self) -> bool:
        return self._size > LARGE_BYTES

    async def add(self, index: int, response: Encoded) -> None:
        self._responses[index] = response
        self._awaited -= 1
        self._size += size_of(response)
        if self.is_large or not self._awaited:
            self._announce()
        while self.is_large and self._taken <= index:
            await self._changed.wait()

    async def wait_until_whole_or_large(self) -> None:
        while self._awaited and not self.is_large:
            await self._changed.wait()

    def whole(self) -> bytes:
        """Empty if all were notifications."""
        joined = b",".join([b"".join(response) for response in self._responses if response])
        return joined and b"[%b]" % joined

    async def parts(self) -> AsyncIterator[bytes]:
        """Of a large reply. Take them all, also if the reader has gone, since its calls wait for that."""
        separator = b"["
        for index in range(len(self._responses)):
            while (response := self._responses[index]) is None:
                await self._changed.wait()
            if response:
                async for part in in_parts((separator, *response)):
                    yield part
                separator = b","
            self._responses[index], self._taken = (), index + 1
            self._announce()
        yield b"]"

    def _announce(self) -> None:
        self._changed.set()
        self._changed.clear()
