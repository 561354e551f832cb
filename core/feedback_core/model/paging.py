"""Page tokens. A token names the last row served, so writes elsewhere never shift a page."""

import re
from typing import Annotated

from pydantic import Field

from feedback_core.model.errors import BadPage

DEFAULT_LIMIT = 100
MAX_LIMIT = 1000
PAGE_BYTES = 512 * 1024
BEFORE_ALL, AFTER_ALL = -1, 2**62

Limit = Annotated[int, Field(ge=1, le=MAX_LIMIT)]


def page_token(kind: str, *key: int) -> str:
    return ".".join([kind, *map(str, key)])


def page_key(kind: str, token: str | None, start: tuple[int, ...]) -> tuple[int, ...]:
    """The key inside `token`, or `start` for the first page."""
    if token is None:
        return start
    found = re.fullmatch(kind + r"\.([0-9]{1,18})" * len(start), token)
    if not found:
        raise BadPage
    return tuple(map(int, found.groups()))
