"""The body of a webhook's request."""

import html
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import quote, urlencode

from feedback_core.model.results import Row
from feedback_core.model.values import Json

_MAX_QUOTED = 500  # Characters.
_EPOCH = datetime.fromtimestamp(0, UTC)
# Where a chat would see a mention, a scheme, a host's name or a Markdown link go on.
_JOINTS = re.compile(r"(?<=[@#~:\]])(?=\S)|(?<=[.。])(?=\w)")
_ZERO_WIDTH_SPACE = "\u200b"


def payload_of(row: Row, dashboard: str | None) -> Json:
    item = row["item"]
    time = _EPOCH + timedelta(milliseconds=item["updatedAt"])
    payload: Json = {
        "type": "feedback.put",
        "timestamp": time.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "data": row,
    }
    lines = _lines(row)
    if dashboard:
        query = urlencode({"open": row["sessionId"], "message": item["messageId"]}, quote_via=quote)
        payload["url"] = url = f"{dashboard}?{query}"
        lines.append(f"<{html.escape(url, quote=False)}|Open in the dashboard>")
    return payload | {"text": "\n".join(lines)}


def _lines(row: Row) -> list[str]:
    item = row["item"]
    heading = "👍 Thumbs up" if item["rating"] == "positive" else "👎 Thumbs down"
    details = [item.get("category"), row.get("model"), item.get("rater") or row.get("actor")]
    quoted = {"Note": item.get("note"), "Question": row["question"], "Answer": row["answer"]}
    return [
        " · ".join([heading, *(_inert(detail) for detail in details if detail)]),
        *(f"*{label}:* {_inert(text)}" for label, text in quoted.items() if text),
    ]


def _inert(text: str) -> str:
    """Users' words on one line, unable to mention anyone or make a link.

    Escaping stops Slack's own markup. It links bare addresses as well, so those are broken invisibly.
    """
    line = " ".join(text.replace("\0", " ").split())
    line = line if len(line) <= _MAX_QUOTED else line[:_MAX_QUOTED] + "…"
    return html.escape(_JOINTS.sub(_ZERO_WIDTH_SPACE, line), quote=False)
