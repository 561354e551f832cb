"""What a format's module provides, and the steps that the formats share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple

from feedback_core.formats.messages.fields import UnknownShape
from feedback_core.model.messages import Block, Role
from feedback_core.model.values import Json

ROLES: Mapping[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
}


@dataclass(slots=True)
class Reading:
    """What a message says."""

    role: Role
    content: list[Block]
    # For a format that keeps these somewhere else than under the message's own `id` and `model`.
    id: str | None = None
    model: str | None = None


ReadBlock = Callable[[Json], list[Block]]


class Format(NamedTuple):
    """A format's readers. Each returns None for input that is not in its format."""

    name: str
    # Is handed the reader of all formats' blocks, since frameworks pass on the blocks of any provider.
    read_message: Callable[[Json, ReadBlock], Reading | None] | None = None
    # By `type`, for the blocks of a `content` list.
    block_readers: Mapping[str, Callable[[Json], list[Block] | None]] = MappingProxyType({})


def role_of(message: Json, roles: Mapping[str, Role] = ROLES) -> Role:
    role = message.get("role")
    if isinstance(role, str) and role in roles:
        return roles[role]
    raise UnknownShape(f"must be one of {', '.join(roles)}", "role")


def has_content(message: Json) -> bool:
    """Whether it says something under the keys of OpenAI's Chat, which come before any `parts`."""
    return bool(message.get("content") or message.get("tool_calls") or message.get("reasoning_content"))
