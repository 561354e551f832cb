"""The formats that we read. A new one is a module with a `FORMAT`, and an entry here."""

from feedback_core.formats.messages import (
    ai_sdk_model,
    ai_sdk_ui,
    anthropic,
    bedrock,
    gemini,
    langchain,
    ollama,
    openai_chat,
    openai_responses,
    otel,
    own,
)
from feedback_core.formats.messages.blocks import as_given
from feedback_core.formats.messages.fields import UnknownShape, type_of
from feedback_core.formats.messages.format import Reading
from feedback_core.model.messages import Block
from feedback_core.model.values import Json

# The first that recognises a message or a block reads it, so the particular come before the general.
FORMATS = (
    langchain.FORMAT,
    openai_responses.FORMAT,
    otel.FORMAT,
    ai_sdk_ui.FORMAT,
    gemini.FORMAT,
    ai_sdk_model.FORMAT,
    bedrock.FORMAT,
    ollama.FORMAT,
    anthropic.FORMAT,
    own.FORMAT,
    openai_chat.FORMAT,
)
FORMAT_NAMES = ", ".join(sorted(format.name for format in FORMATS))

_MESSAGE_READERS = [format.read_message for format in FORMATS if format.read_message]
_BLOCK_READERS = {
    kind: [each.block_readers[kind] for each in FORMATS if kind in each.block_readers]
    for format in FORMATS
    for kind in format.block_readers
}


def read_message(message: Json) -> Reading:
    if openai_chat.is_plain(message):  # Most are, and asking each format in turn would slow imports down.
        return openai_chat.read_message(message, read_block)
    for read in _MESSAGE_READERS:
        if reading := read(message, read_block):
            return reading
    raise UnknownShape("is not a message that we read")


def read_block(block: Json) -> list[Block]:
    for read in _BLOCK_READERS.get(type_of(block), ()):
        if (blocks := read(block)) is not None:
            return blocks
    return as_given(block)
