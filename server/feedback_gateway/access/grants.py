"""What a token allows."""

from collections.abc import Collection
from typing import Literal, NamedTuple, get_args

import jwt
from pydantic import BaseModel, ConfigDict, Field

from feedback_core.model.values import MAX_TIME, Id

Scope = Literal["rate", "review", "ingest", "erase"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
ALGORITHM = "HS256"
MIN_SECRET_BYTES = 32


class Grant(NamedTuple):
    actor: str | None
    scopes: frozenset[str]
    sessions: frozenset[str] | None  # None for every session.
    expires_at: float | None  # Unix seconds.

    def reaches(self, session_ids: Collection[str]) -> bool:
        """Naming no session means every session."""
        return self.sessions is None or (bool(session_ids) and self.sessions.issuperset(session_ids))

    def may_follow(self, session_id: str | None) -> bool:
        """Whether it allows the feed of that session, or with None, the feed of all."""
        if session_id is None:
            return "review" in self.scopes and self.reaches(())
        return not self.scopes.isdisjoint(("rate", "review")) and self.reaches([session_id])


TRUSTED = Grant(None, frozenset(SCOPES), None, None)  # Every caller's, when no secret is set.


class _Claims(BaseModel):
    model_config = ConfigDict(strict=True)

    sub: Id
    exp: float = Field(le=MAX_TIME // 1000)
    scope: str
    sessions: list[str] | Literal["*"]


def check_secret(secret: str) -> None:
    if len(secret.encode()) < MIN_SECRET_BYTES:
        raise ValueError(f"the auth secret must be at least {MIN_SECRET_BYTES} bytes long")
    try:
        jwt.encode({}, secret, ALGORITHM)
    except jwt.InvalidKeyError:
        raise ValueError("the auth secret must be random text, not a PEM or SSH key") from None


def grant_of(token: str, secret: str | None) -> Grant | None:
    """None unless the token is ours, complete and in date."""
    if secret is None:
        return None
    try:
        # `iat` is not checked: a backend whose clock is a moment ahead would lock its users out.
        claims = _Claims.model_validate(jwt.decode(token, secret, [ALGORITHM], {"verify_iat": False}))
    except (jwt.InvalidTokenError, ValueError, OverflowError, RecursionError):
        return None
    sessions = None if claims.sessions == "*" else frozenset(claims.sessions)
    return Grant(claims.sub, frozenset(claims.scope.split()), sessions, claims.exp)
