"""Why a request to a destination failed, in words that hold none of its credentials."""

import os
import ssl
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

_BUSY = (408, 429, 502, 503, 504)


class Undelivered(Exception):
    """The destination did not accept a request. The message is fit to log."""

    def __init__(self, cause: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.status = status  # None if there was no answer.
        self.busy = status in _BUSY  # It asks for the same request later.
        # It objects to the request, so the same one would fail again.
        self.refused = status is not None and 400 <= status < 500 and not self.busy
        self.retry_after = retry_after

    @classmethod
    def of_answer(cls, status: int, headers: Mapping[str, str]) -> "Undelivered":
        return cls(f"HTTP {status}", status, _seconds_to_wait(headers.get("Retry-After", "")))


def _seconds_to_wait(retry_after: str) -> float:
    """The header holds seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except (ValueError, OverflowError):
        return 0


def cause_of(error: BaseException) -> str:
    """The innermost cause. The text of the outer ones quotes the URL or a header."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    if isinstance(error, BaseExceptionGroup):  # One for each address of the host.
        return cause_of(error.exceptions[0])
    if isinstance(error, ssl.SSLError):  # The text of a certificate's fault names the host.
        return f"TLS failed: {getattr(error, 'reason', None) or type(error).__name__}"
    if isinstance(error, OSError) and error.errno:  # asyncio's text names the address.
        return os.strerror(error.errno) if error.errno > 0 else str(error.strerror)
    return type(error).__name__
