"""How one rated answer is written in each export format."""

import csv
import io
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import orjson

from feedback_core.formats.messages import check_storable
from feedback_core.model.messages import Block, Message, text_of
from feedback_core.model.results import ExportFormat, Row
from feedback_core.model.values import MAX_TIME, Json

CSV_HEADER = (
    "\ufeffsessionId,messageId,rating,category,note,model,actor,createdAt,updatedAt,question,answer\r\n"
).encode()


def file_header(format: ExportFormat) -> bytes:
    return CSV_HEADER if format == "csv" else b""


def chat_turns(message: Message) -> list[Json]:
    """A message in OpenAI's shape, where each tool result is a turn of its own."""
    content = message["content"]
    results = [_result_turn(block) for block in content if block["type"] == "tool-result"]
    turn: Json = {"role": message["role"], "content": text_of(content)}
    if calls := [_tool_call(block) for block in content if block["type"] == "tool-call"]:
        turn["tool_calls"] = calls
    if message["role"] == "assistant":
        return [turn, *results]  # These answer its own calls.
    return results if results and not is_spoken(turn) else [*results, turn]


def is_spoken(turn: Json) -> bool:
    return bool(turn["content"] or "tool_calls" in turn)


def _result_turn(block: Block) -> Json:
    turn = {"role": "tool", "content": block["text"]}
    return turn | {"tool_call_id": block["toolCallId"]} if block["toolCallId"] else turn


def _tool_call(block: Block) -> Json:
    arguments = block["arguments"]
    with suppress(ValueError):
        if isinstance(parsed := orjson.loads(arguments), dict):
            arguments = check_storable(parsed)
    return {
        "id": block["id"],
        "type": "function",
        "function": {"name": block["name"], "arguments": arguments},
    }


def json_line(value: Json) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)


def jsonl_line(row: Row, prompt: list[Json], completion: list[Json]) -> bytes:
    context = {key: value for key, value in row.items() if key not in ("question", "answer", "item")}
    return json_line({**context, **row["item"], **context, "prompt": prompt, "completion": completion})


def csv_line(row: Row) -> bytes:
    item = row["item"]
    cells: Iterable[str] = (
        *(
            row["sessionId"],
            item["messageId"],
            item["rating"],
            item.get("category", ""),
            item.get("note", ""),
        ),
        *(
            row.get("model", ""),
            row.get("actor", ""),
            _iso_time(item["createdAt"]),
            _iso_time(item["updatedAt"]),
        ),
        *(row["question"], row["answer"]),
    )
    line = io.StringIO()
    csv.writer(line).writerow(map(_inert, cells))
    return line.getvalue().encode()


def _inert(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    visible = cell.replace("\0", "").lstrip()  # A reader may drop either before it looks.
    is_formula = cell.startswith(("\t", "\r")) or visible.startswith(tuple("=+-@＝＋－＠"))
    return f"'{cell}" if is_formula else cell


def _iso_time(time: int) -> str:
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=min(time, MAX_TIME))
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
