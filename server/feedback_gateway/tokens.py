"""Making tokens. A backend calls `mint_token` for each of its users."""

import time
from collections.abc import Iterable
from typing import Literal

import jwt

from feedback_core.model.values import MAX_TIME, check_id
from feedback_gateway.access.grants import ALGORITHM, SCOPES, Scope, check_secret

__all__ = ["mint_token"]


def mint_token(
    secret: str,
    *,
    sub: str,
    scopes: Iterable[Scope],
    sessions: Iterable[str] | Literal["*"],
    ttl: int = 3600,
    personal: bool = False,
) -> str:
    """A token that lets `sub` use those scopes on those sessions for `ttl` seconds.

    A `personal` one works on `sub`'s own items, and not on the shared ones.
    """
    check_secret(secret)
    wanted = list(scopes)
    if not set(wanted) <= set(SCOPES):
        raise ValueError(f"scopes must be a list of: {', '.join(SCOPES)}")
    if isinstance(sessions, str) and sessions != "*":
        raise ValueError('sessions must be a list of ids, or "*"')
    if time.time() + ttl > MAX_TIME // 1000:
        raise ValueError("ttl must end before the year 10000")
    claims = {
        "sub": check_id(sub),
        "exp": int(time.time()) + ttl,
        "scope": " ".join(wanted),
        "sessions": "*" if sessions == "*" else [check_id(session_id) for session_id in sessions],
    }
    return jwt.encode(claims | ({"personal": True} if personal else {}), secret, ALGORITHM)
