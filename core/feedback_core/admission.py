"""Counts the calls under way, so that closing can wait for them."""

import asyncio

from feedback_core.model.errors import ServiceClosed


class Admission:
    """`with admission:` surrounds a call."""

    def __init__(self) -> None:
        self._calls = 0
        self._closed = False
        self._drained = asyncio.Event()

    def __enter__(self) -> None:
        if self._closed:
            raise ServiceClosed
        self._calls += 1

    def __exit__(self, *_: object) -> None:
        self._calls -= 1
        if self._closed and not self._calls:
            self._drained.set()

    def close(self) -> asyncio.Event:
        """Admits no further call. The event is set once none is under way."""
        self._closed = True
        if not self._calls:
            self._drained.set()
        return self._drained
