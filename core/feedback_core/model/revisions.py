"""What it means when an answer comes again with other content, as a pure function.

Backends sync while an answer streams, calls overtake each other, and some products regenerate an answer
under its old id. All three look alike. Feedback must stay with the words that it was given on, so only an
answer that still begins with those words is the same answer.
"""

from enum import Enum, auto

import orjson

from feedback_core.model.messages import Block, canonical, text_of


class Revision(Enum):
    LATE_RESEND = auto()  # Nothing changes.
    GROWN = auto()  # It keeps its prompt and its feedback.
    REWRITTEN = auto()  # It is a new answer.


def judge(stored: list[Block], sent: list[Block], same_question: bool) -> Revision:
    if _is_beginning(sent, stored):
        return Revision.LATE_RESEND
    if (
        same_question
        and text_of(sent).startswith(text_of(stored))
        and _is_beginning(_calls(stored), _calls(sent))
    ):
        return Revision.GROWN
    return Revision.REWRITTEN


def _calls(content: list[Block]) -> list[Block]:
    """Without their ids, which people do not see and some SDKs fill in late."""
    return [block | {"id": ""} for block in content if block["type"] == "tool-call"]


def _is_beginning(part: list[Block], whole: list[Block]) -> bool:
    """Whether `whole` starts with these blocks, of which the last may be cut short."""
    if len(part) > len(whole):
        return False
    pairs = list(zip(part, whole, strict=False))
    return all(canonical(a) == canonical(b) for a, b in pairs[:-1]) and all(
        canonical(a) == canonical(b) or _is_cut_short(a, b) for a, b in pairs[-1:]
    )


def _is_cut_short(part: Block, whole: Block) -> bool:
    match part["type"]:
        case "text" | "reasoning" | "tool-result":
            key = "text"
        case "tool-call" if not _is_json(part["arguments"]):  # Paying 10 is no beginning of paying 100.
            key = "arguments"
        case _:
            return False
    return part | {key: None} == whole | {key: None} and bool(whole[key].startswith(part[key]))


def _is_json(text: str) -> bool:
    try:
        orjson.loads(text)
    except orjson.JSONDecodeError:
        return False
    return True
