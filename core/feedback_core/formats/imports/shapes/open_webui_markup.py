"""Open WebUI keeps an answer's reasoning and tool calls in its text, as `<details>`. No model wrote those."""

import html
import json
import re
from contextlib import suppress

from feedback_core.model.messages import Block

_OPENING = re.compile(r'<details type="(reasoning|tool_calls)"((?: \w+="[^"]*")*+)>')
_SUMMARY = re.compile(r"\A\s*<summary>[^<]*</summary>")


def blocks_of(text: str) -> list[Block]:
    blocks: list[Block] = []
    at = 0
    while (opening := _OPENING.search(text, at)) and (end := text.find("</details>", opening.end())) >= 0:
        blocks.append({"type": "text", "text": text[at : opening.start()].strip()})
        body = _SUMMARY.sub("", text[opening.end() : end]).strip()
        if opening[1] == "reasoning":
            blocks.append({"type": "reasoning", "text": re.sub(r"(?m)^> ?", "", html.unescape(body))})
        else:
            blocks += _tool_blocks(dict(re.findall(r' (\w+)="([^"]*)"', opening[2])), body)
        at = end + len("</details>")
    return [*blocks, {"type": "text", "text": text[at:].strip() if blocks else text}]


def _tool_blocks(attributes: dict[str, str], body: str) -> list[Block]:
    id, name = (html.unescape(attributes.get(key, "")) for key in ("id", "name"))
    arguments = _unquoted(attributes.get("arguments", "{}"))
    call = {"type": "tool-call", "id": id, "name": name, "arguments": arguments}
    result = {"type": "tool-result", "toolCallId": id, "text": _unquoted(attributes.get("result", body))}
    return [call, result] if attributes.get("done") == "true" else [call]


def _unquoted(escaped: str) -> str:
    """Text is written as a JSON string, and then escaped for HTML."""
    text = html.unescape(escaped)
    with suppress(ValueError):
        return str(json.loads(text)) if text.startswith('"') else text
    return text
