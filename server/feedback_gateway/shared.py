"""What all of a gateway's connections have in common."""

import logging
import time

from feedback_core import FeedbackService, StorageError
from feedback_gateway.access.rate import RateLimiter
from feedback_gateway.metrics import Metrics
from feedback_gateway.settings import Settings
from feedback_gateway.websocket.hub import Hub

logger = logging.getLogger(__name__)

_QUIET_SECONDS = 5


class Shared:
    def __init__(self, service: FeedbackService, settings: Settings) -> None:
        self.service = service
        self.settings = settings
        self.metrics = Metrics()
        self.hub = Hub(service.store, settings.max_unsent_bytes, self.metrics)
        self.rate_limiter = RateLimiter(settings.rate_limit)
        self.connections = 0
        self.stopping = False
        self._quiet_until = 0.0

    def report_storage_failure(self, error: StorageError) -> None:
        """Logs now and then, since an outage fails every call."""
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _QUIET_SECONDS
            logger.error("storage failed: %s", error)
