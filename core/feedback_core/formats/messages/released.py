"""How release 0.1 read a message, to recognise those that it stored. What this computes must never change."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from feedback_core.formats.messages.blocks import (
    as_given,
    only_results,
    reasoning_blocks,
    text_blocks,
    text_or_given,
    tool_call,
    tool_result,
)
from feedback_core.formats.messages.fields import (
    as_object,
    as_text,
    as_text_or_json,
    key_of,
    optional_text,
    text,
)
from feedback_core.model.messages import Block, Draft, MessageOrigin, Role
from feedback_core.model.values import Id, Json, Text, Time


class _Message(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)

    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Text | list[Any] | None = None
    reasoning_content: Text | None = None
    tool_calls: list[Any] | None = None
    tool_call_id: Text | None = None
    model: Annotated[Text, Field(max_length=256, pattern=r"^[^\x00]*$")] | None = None
    origin: MessageOrigin | None = None
    createdAt: Time | None = None
    parentId: Id | None = None


def released_digest(sent: object) -> bytes | None:
    """The digest that release 0.1 gave this message, whatever its `id`, or None if it refused it."""
    try:
        message = _Message.model_validate(sent)
        content = _content(message.content, _block)
        if message.role == "tool" and not only_results(content):
            content = [tool_result(message.tool_call_id or "", content, is_error=False)]
        calls = [
            _call(call["function"], optional_text(call, "id"))
            for call in map(as_object, message.tool_calls or ())
        ]
        content = reasoning_blocks(message.reasoning_content) + content + calls
    except (ValueError, TypeError, KeyError):
        return None
    role: Role = "system" if message.role == "developer" else message.role
    return Draft("", "tool" if only_results(content) else role, content).digest


def _content(content: object, read: Callable[[Json], list[Block]]) -> list[Block]:
    if isinstance(content, list):
        return [block for each in content for block in read(as_object(each))]
    return [] if content is None else text_blocks(as_text(content))


def _block(block: Json) -> list[Block]:
    match block.get("type"):
        case "reasoning" | "thinking":
            return reasoning_blocks(text(block, key_of(block, "thinking", "text")))
        case "tool-call" | "tool_use":
            return [_call(block)]
        case "tool-result" | "tool_result":
            return [_result(block)]
    return text_or_given(block)


def _call(call: Json, outer_id: str = "") -> Block:
    own_id, arguments = optional_text(as_object(call), "id"), call[key_of(call, "input", "arguments")]
    if not isinstance(arguments, str | dict):
        raise TypeError
    return tool_call(outer_id or own_id, text(call, "name"), as_text_or_json(arguments))


def _result(block: Json) -> Block:
    attachments, is_error = block.get("attachments", []), block.get(key_of(block, "is_error", "isError"))
    if not (isinstance(attachments, list) and isinstance(is_error, bool | None)):
        raise TypeError
    content = _content(block.get(key_of(block, "text", "content")), text_or_given) + _content(
        attachments, as_given
    )
    return tool_result(text(block, key_of(block, "tool_use_id", "toolCallId")), content, bool(is_error))
