"""What a handler knows of its call, whichever transport brought it."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from feedback_core import FeedbackService, StorageError
from feedback_core.model.changes import Audience, Cursor
from feedback_core.model.items import Person
from feedback_gateway.access.budgets import Budget, Budgets, Gone
from feedback_gateway.access.grants import Grant
from feedback_gateway.access.verifier import Verifier
from feedback_gateway.metrics import Metrics
from feedback_gateway.protocol import forbidden
from feedback_gateway.rpc.frames import RpcRequest
from feedback_gateway.settings import Settings

logger = logging.getLogger(__name__)

_QUIET_SECONDS = 5

AfterResponse = list[Callable[[], None]]  # What to do once the response to a frame has been written.


class GatewayState:
    """What all calls to one gateway share."""

    def __init__(self, service: FeedbackService, settings: Settings, verifier: Verifier) -> None:
        self.service, self.runtime = service, service.runtime
        self.settings = settings
        self.verifier = verifier
        self.metrics = Metrics(service.runtime.count_skipped_alerts)
        self.budgets = Budgets(settings.rate_limit)
        self.stopping = False
        self._quiet_until = 0.0

    def report_storage_failure(self, error: StorageError) -> None:
        """Logs only now and then, since an outage fails every call."""
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _QUIET_SECONDS
            logger.error("storage failed: %s", error)


class LastingConnection(Protocol):
    """A transport that outlives a call, and so can hold a login and subscriptions."""

    def log_in(self, grant: Grant) -> None: ...

    def subscribe(self, call: "Call", audience: Audience, cursor: Cursor, replay: bool) -> None:
        """The pushes start once the call's response has been written."""

    def unsubscribe(self, session_id: str | None) -> None: ...


@dataclass(slots=True)
class Call:
    state: GatewayState
    request: RpcRequest
    grant: Grant | None  # As it was when the call arrived, so that a later login does not change it.
    budget: Budget | None
    gone: Gone
    # Only on a WebSocket, as the methods that declare `needs_socket` always are.
    connection: LastingConnection | None = None
    after_response: AfterResponse | None = None
    arrived: float = field(default_factory=time.monotonic)

    @property
    def service(self) -> FeedbackService:
        return self.state.service

    @property
    def actor(self) -> str | None:
        if not (self.grant and self.grant.actor):
            return None
        return self.grant.actor if self.grant.sessions is None else Person(self.grant.actor)

    @property
    def required_user(self) -> str | None:
        """If the token reaches only its own sessions, the `userId` that the session must have."""
        return self.grant.required_user if self.grant else None

    def reaches(self, session_id: str) -> bool:
        """Whether the response may name that session."""
        return self.grant is not None and self.grant.reaches([session_id])

    def rater(self, named: str | None) -> str | None:
        """Whose items the call works on, given its param `rater`. None stands for the shared ones."""
        rater = named or (self.actor if self.grant and self.grant.personal else None)
        if not (self.grant and self.grant.may_act_as(rater)):
            raise forbidden()
        return rater
