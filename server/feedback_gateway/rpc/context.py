"""One admitted request, as its handler sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from feedback_core import FeedbackService
from feedback_gateway.access.grants import Grant
from feedback_gateway.rpc.frames import Request

if TYPE_CHECKING:
    from feedback_gateway.websocket.connection import Peer


@dataclass(slots=True)
class Call:
    peer: "Peer"
    request: Request
    session_ids: tuple[str, ...]  # The sessions that its params name.
    grant: Grant | None  # As it was when the call arrived, so that a later login does not change it.
    arrived: float
    outcome: str = "ok"
    after_reply: Callable[[], None] | None = None

    @property
    def service(self) -> FeedbackService:
        return self.peer.shared.service

    @property
    def actor(self) -> str | None:
        return self.grant.actor if self.grant else None
