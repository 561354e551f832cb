"""Anthropic's Messages: a role and `content` as in OpenAI's Chat, with blocks much like ours.

The blocks of tools that Anthropic runs itself, such as web search, are kept as given.
"""

from feedback_core.formats.messages import own
from feedback_core.formats.messages.format import Format

FORMAT = Format(
    "Anthropic",
    block_readers={"thinking": own.read_reasoning, "tool_use": own.read_call, "tool_result": own.read_result},
)
