"""What a token allows."""

from collections.abc import Collection
from typing import Literal, NamedTuple, get_args

import jwt
from pydantic import BaseModel, ConfigDict, Field

from feedback_core.model.changes import Audience
from feedback_core.model.values import MAX_TIME, Id

Scope = Literal["rate", "review", "triage", "ingest", "erase"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
ALGORITHM = "HS256"
MIN_SECRET_BYTES = 32


class Grant(NamedTuple):
    actor: str | None
    scopes: frozenset[str]
    sessions: frozenset[str] | None  # None for every session.
    expires_at: float | None  # Unix seconds.
    personal: bool = False  # Whether it always works on its actor's own items.

    def reaches(self, session_ids: Collection[str]) -> bool:
        """Naming no session means every session."""
        return self.sessions is None or (bool(session_ids) and self.sessions.issuperset(session_ids))

    def may_act_as(self, rater: str | None) -> bool:
        """Whether it may work on that rater's items, or with None, on the shared ones."""
        return rater == self.actor or not (self.personal or (rater and self.sessions is not None))

    def may_follow(self, audience: Audience) -> bool:
        session_id, rater, everything = audience
        if session_id is None or everything:
            return "review" in self.scopes and self.reaches([session_id] if session_id else [])
        may_list = not self.scopes.isdisjoint(("rate", "review"))
        return may_list and self.reaches([session_id]) and self.may_act_as(rater)


TRUSTED = Grant(None, frozenset(SCOPES), None, None)  # Every caller's, when no secret is set.


class _Claims(BaseModel):
    model_config = ConfigDict(strict=True)

    sub: Id
    exp: float = Field(le=MAX_TIME // 1000)
    scope: str
    sessions: list[str] | Literal["*"]
    personal: bool | None = None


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
    return Grant(claims.sub, frozenset(claims.scope.split()), sessions, claims.exp, bool(claims.personal))
