"""Refuses a message whose words are under a key that we do not read, rather than storing it empty."""

from feedback_core.formats.messages.fields import UnknownShape
from feedback_core.model.messages import Block
from feedback_core.model.values import Json

# On a reply these only note what it replies to.
_QUESTION_KEYS = frozenset({"prompt", "question", "query", "input", "input_text"})
_WORD_KEYS = _QUESTION_KEYS | (
    {"text", "texts", "content", "contents", "parts", "blocks", "segments", "body", "value", "words"}
    | {"message", "msg", "utterance", "transcript", "refusal", "markdown", "html"}
    | {"answer", "reply", "response", "completion", "result", "output", "output_text"}
    | {"delta", "choices", "candidates"}
)
_LEVELS = 6  # Deeper than any SDK puts a message's words.


def check_no_words_lost(source: Json, blocks: list[Block], read_key: str = "") -> None:
    """`blocks` is what was read from `source`, and `read_key` where."""
    for block in blocks:
        if block["type"] in ("text", "tool-result") and block.get("text"):
            return
    is_reply = source.get("role") in ("assistant", "tool")
    for key, value in source.items():
        if not value or key == read_key or (is_reply and key in _QUESTION_KEYS):
            continue
        is_wrapper = key == "data" and "role" in source and isinstance(value, dict)
        if (_is_word_key(key) or is_wrapper) and _holds_words(value, _LEVELS):
            raise UnknownShape("holds words in a shape that we do not read", key)


def _is_word_key(key: object) -> bool:
    return isinstance(key, str) and key.lower() in _WORD_KEYS


def _holds_words(value: object, levels: int) -> bool:
    match value:
        case str():
            return bool(value.strip())
        case list() if levels:
            return any(_holds_words(item, levels - 1) for item in value)
        case dict() if levels:
            return any(_is_word_key(key) and _holds_words(item, levels - 1) for key, item in value.items())
    return False
