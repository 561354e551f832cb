"""Checks telemetry's options, and imports OpenTelemetry only if there is somewhere to send to."""

import inspect
from typing import TYPE_CHECKING

from feedback_core.delivery.otlp.backlog import Redactor
from feedback_core.model.errors import FeedbackError

if TYPE_CHECKING:
    from feedback_core.delivery.otlp.sender import Sender


def sender_for(endpoint: str | None, redact: Redactor | None) -> "Sender | None":
    if redact is not None and (not callable(redact) or inspect.iscoroutinefunction(redact)):
        raise ValueError("otlp_redact must be a plain function; it is called on a thread of its own")
    if endpoint is None:
        return None
    try:
        from feedback_core.delivery.otlp.sender import Sender
    except ModuleNotFoundError:
        raise FeedbackError("an OTLP endpoint needs feedback-gateway's extra `otel` installed") from None
    return Sender(endpoint, redact)
