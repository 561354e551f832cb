"""Reading the messages and tool definitions of each SDK. `registry` lists the formats."""

from feedback_core.formats.messages.blocks import tool_result
from feedback_core.formats.messages.drafts import IncomingMessage, SyncedMessage, read_draft
from feedback_core.formats.messages.fields import check_storable
from feedback_core.formats.messages.released import released_digest
from feedback_core.formats.messages.tools import Tools
from feedback_core.formats.messages.validation import plain_value

__all__ = [
    "IncomingMessage",
    "SyncedMessage",
    "Tools",
    "check_storable",
    "plain_value",
    "read_draft",
    "released_digest",
    "tool_result",
]
