"""Reads a message's `content`: text, or a list of any format's blocks."""

from itertools import groupby

from feedback_core.formats.messages.blocks import is_block_list, joined, text_blocks, value_at
from feedback_core.formats.messages.fields import UnknownShape, each, text
from feedback_core.formats.messages.format import ReadBlock
from feedback_core.formats.messages.lost_words import check_no_words_lost
from feedback_core.model.messages import Block
from feedback_core.model.values import Json

_CITATION_KEYS = frozenset({"citations", "citationsContent", "citations_content", "annotations"})


def read_content(message: Json, read_block: ReadBlock, *, allow_text: bool = False) -> list[Block]:
    content = message.get("content")
    if isinstance(content, str):
        return text_blocks(text(message, "content"))
    if content is None:
        return []
    if not isinstance(content, list):
        raise UnknownShape("must be text or a list of blocks", "content")
    if all(not isinstance(source, dict) or _CITATION_KEYS.isdisjoint(source) for source in content):
        return each(message, "content", read_block, allow_text=allow_text)
    pieces = each(message, "content", lambda source: [(source, read_block(source))], allow_text=allow_text)
    return _join_citations(pieces)


def read_tool_content(message: Json, read_block: ReadBlock) -> list[Block]:
    """The `content` of a tool's message, which may be any JSON."""
    if is_block_list(message.get("content")):
        return read_content(message, read_block)
    return value_at(message, "content")


def read_other_part(part: Json, read_block: ReadBlock) -> list[Block]:
    """A member of `parts` that its format does not name. It is kept as given, unless that hides words."""
    blocks = read_block(part)
    if blocks and blocks[0] is part:
        check_no_words_lost(part, blocks)
    return blocks


def _join_citations(pieces: list[tuple[Json, list[Block]]]) -> list[Block]:
    """Claude cuts its text in mid-sentence at each citation. `pieces` has each block as sent and as read."""
    content: list[Block] = []
    for is_text, group in groupby(pieces, lambda piece: all(block["type"] == "text" for block in piece[1])):
        run = list(group)
        blocks = [block for _, read in run for block in read]
        content += joined(blocks) if is_text and _is_cited([source for source, _ in run]) else blocks
    return content


def _is_cited(run: list[Json]) -> bool:
    # While a cited block streams, its list of citations may still be empty; an uncited block has none.
    is_streaming = run[-1].get("citations") == [] and run[0].get("citations") is None
    return is_streaming or any(map(_has_citation, run))


def _has_citation(source: Json) -> bool:
    match source:
        case {"citations": [_, *_]}:  # Anthropic
            return True
        case {"citationsContent": dict()} | {"citations_content": dict()}:  # Bedrock
            return True
        case {"annotations": [{"type": "citation"}, *_]}:  # LangChain
            return True
    return False
