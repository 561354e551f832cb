"""Reads messages as OpenAI Chat Completions, Anthropic Messages and we ourselves spell them."""

from typing import Annotated, Any, Literal

import orjson
from pydantic import AfterValidator, AliasChoices, BaseModel, ConfigDict, Discriminator, Field, Tag

from feedback_core.model.messages import Block, Draft, MessageOrigin, Role, text_of
from feedback_core.model.values import Id, Json, Text, Time

MAX_DEPTH = 100  # Of JSON that we keep as given. orjson writes 254 levels, and a reply adds its own.


def check_storable(value: Json) -> Json:
    try:
        if len(orjson.dumps(value)) > 2 * MAX_DEPTH:  # A shorter value has no room for that many levels.
            padded: object = value
            for _ in range(254 - MAX_DEPTH):
                padded = [padded]
            orjson.dumps(padded)
    except orjson.JSONEncodeError:
        raise ValueError(
            f"must be JSON of at most {MAX_DEPTH} levels, with whole characters and integers of 64 bits"
        ) from None
    return value


def _check_typed(block: Json) -> Json:
    if not isinstance(block.get("type"), str):
        raise ValueError("a block needs a type")
    return block


def _shape(value: object) -> str | None:
    """Picks the branch of a union by JSON type, so that an error names one cause and not every branch."""
    return _SHAPES.get(type(value))


def _block_branch(block: object) -> str:
    kind = block.get("type") if isinstance(block, dict) else None
    return _BRANCHES.get(kind, "<other>") if isinstance(kind, str) else "<other>"


def _result_branch(block: object) -> str:
    return "<text>" if _block_branch(block) == "<text>" else "<other>"


_SHAPES: dict[type, str] = {str: "<text>", list: "<list>", dict: "<object>"}
_BRANCHES = {
    "text": "<text>",
    "reasoning": "<reasoning>",
    "thinking": "<reasoning>",
    "tool-call": "<call>",
    "tool_use": "<call>",
    "tool-result": "<result>",
    "tool_result": "<result>",
}
_TEXT_OR_BLOCKS = Discriminator(
    _shape, custom_error_type="content", custom_error_message="must be text or a list of blocks"
)

OtherBlock = Annotated[Json, AfterValidator(_check_typed), AfterValidator(check_storable)]
Arguments = Annotated[
    Annotated[Text, Tag("<text>")] | Annotated[Json, AfterValidator(check_storable), Tag("<object>")],
    Discriminator(_shape, custom_error_type="arguments", custom_error_message="must be text or an object"),
]


class Spelling(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, extra="ignore")


class TextBlock(Spelling):
    text: Text

    def blocks(self) -> list[Block]:
        return _text_blocks("text", self.text)


class ReasoningBlock(Spelling):
    text: Text = Field(validation_alias=AliasChoices("thinking", "text"))

    def blocks(self) -> list[Block]:
        return _text_blocks("reasoning", self.text)


class CallBlock(Spelling):
    id: Text | None = None
    name: Text
    arguments: Arguments = Field(validation_alias=AliasChoices("input", "arguments"))

    def blocks(self, call_id: str | None = None) -> list[Block]:
        text = self.arguments if isinstance(self.arguments, str) else orjson.dumps(self.arguments).decode()
        return [{"type": "tool-call", "id": call_id or self.id or "", "name": self.name, "arguments": text}]


class ToolCall(Spelling):
    id: Text | None = None
    function: CallBlock


ResultPart = Annotated[
    Annotated[TextBlock, Tag("<text>")] | Annotated[OtherBlock, Tag("<other>")], Discriminator(_result_branch)
]
ResultContent = Annotated[
    Annotated[Text, Tag("<text>")] | Annotated[list[ResultPart], Field(fail_fast=True), Tag("<list>")],
    _TEXT_OR_BLOCKS,
]


class ResultBlock(Spelling):
    call_id: Text = Field(validation_alias=AliasChoices("tool_use_id", "toolCallId"))
    content: ResultContent | None = Field(None, validation_alias=AliasChoices("text", "content"))
    attachments: Annotated[list[OtherBlock], Field(fail_fast=True)] = []
    is_error: bool | None = Field(None, validation_alias=AliasChoices("is_error", "isError"))

    def blocks(self) -> list[Block]:
        return [tool_result(self.call_id, blocks_of(self.content) + self.attachments, bool(self.is_error))]


AnyBlock = Annotated[
    Annotated[TextBlock, Tag("<text>")]
    | Annotated[ReasoningBlock, Tag("<reasoning>")]
    | Annotated[CallBlock, Tag("<call>")]
    | Annotated[ResultBlock, Tag("<result>")]
    | Annotated[OtherBlock, Tag("<other>")],
    Discriminator(_block_branch),
]
Content = Annotated[
    Annotated[Text, Tag("<text>")] | Annotated[list[AnyBlock], Field(fail_fast=True), Tag("<list>")],
    _TEXT_OR_BLOCKS,
]


class SpelledMessage(Spelling):
    """All of a message but its id."""

    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Content | None = None
    reasoning_content: Text | None = None
    tool_calls: Annotated[list[ToolCall], Field(fail_fast=True)] | None = None
    tool_call_id: Text | None = None
    model: Annotated[Text, Field(max_length=256, pattern=r"^[^\x00]*$")] | None = None
    origin: MessageOrigin | None = None
    created_at: Time | None = Field(None, alias="createdAt")
    parent_id: Id | None = Field(None, alias="parentId")

    def draft(self, message_id: str) -> Draft:
        content = blocks_of(self.content)
        if self.role == "tool" and not _only_results(content):
            content = [tool_result(self.tool_call_id or "", content, is_error=False)]
        content = [
            *_text_blocks("reasoning", self.reasoning_content),
            *content,
            *(block for call in self.tool_calls or () for block in call.function.blocks(call.id)),
        ]
        role: Role = "tool" if _only_results(content) else "system" if self.role == "developer" else self.role
        origin = self.origin or "append"
        return Draft(message_id, role, content, origin, self.parent_id, self.model, self.created_at)


class IncomingMessage(SpelledMessage):
    """A message as OpenAI Chat Completions or Anthropic Messages spell it, plus an id."""

    id: Id


def blocks_of(content: str | list[Any] | None) -> list[Block]:
    if not isinstance(content, list):
        return _text_blocks("text", content)
    return [block for part in content for block in ([part] if isinstance(part, dict) else part.blocks())]


def tool_result(call_id: str, content: list[Block], is_error: bool) -> Block:
    block = {"type": "tool-result", "toolCallId": call_id, "text": text_of(content), "isError": is_error}
    if attachments := [each for each in content if each["type"] != "text"]:
        block["attachments"] = attachments
    return block


def _text_blocks(kind: str, text: str | None) -> list[Block]:
    return [{"type": kind, "text": text}] if text else []


def _only_results(content: list[Block]) -> bool:
    return bool(content) and all(block["type"] == "tool-result" for block in content)
