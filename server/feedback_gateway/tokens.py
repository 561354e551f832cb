"""Making tokens. A backend calls `mint_token` for each of its users."""

import time
from collections.abc import Iterable
from typing import Literal

import jwt

from feedback_core.model.values import MAX_TIME, check_id
from feedback_gateway.access.claims import ALGORITHM, check_secret
from feedback_gateway.access.grants import OWN_SCOPES, SCOPES, Scope

__all__ = ["mint_token"]


def mint_token(
    secret: str,
    *,
    sub: str,
    scopes: Iterable[Scope],
    sessions: Iterable[str] | Literal["*", "own"],
    ttl: int = 3600,
    personal: bool = False,
) -> str:
    """A token that lets `sub` use those scopes on those sessions for `ttl` seconds.

    `sessions` is a list of ids, "*" for all, or "own" for those whose `userId` is `sub`.
    A `personal` token works on `sub`'s own items, and not on the shared ones.
    """
    check_secret(secret)
    wanted = list(scopes)
    if not set(wanted) <= set(SCOPES):
        raise ValueError(f"scopes must be a list of: {', '.join(SCOPES)}")
    if isinstance(sessions, str) and sessions not in ("*", "own"):
        raise ValueError('sessions must be a list of ids, or "*", or "own"')
    if sessions == "own" and set(wanted) != OWN_SCOPES:
        raise ValueError("a token for its own sessions must have the scope rate alone")
    if time.time() + ttl > MAX_TIME // 1000:
        raise ValueError("ttl must end before the year 10000")
    claims = {
        "sub": check_id(sub),
        "exp": int(time.time()) + ttl,
        "scope": " ".join(wanted),
        "sessions": sessions if isinstance(sessions, str) else [check_id(id) for id in sessions],
    }
    return jwt.encode(claims | ({"personal": True} if personal else {}), secret, ALGORITHM)
