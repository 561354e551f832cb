"""The part of format 3's migration that has to read JSON. It must not use the row classes, which move on."""

from collections.abc import Callable

import orjson

from feedback_core.model.messages import text_of
from feedback_core.model.values import Json, fold
from feedback_core.store.database import Values, WriteSql, insertion, read_in_pages

Report = Callable[[str], None]


async def move_messages(sql: WriteSql, report: Report) -> None:
    await _move(sql, "messages", ("session_id", "seq"), _message, report)


async def move_changes(sql: WriteSql, report: Report) -> None:
    await _move(sql, "changes", ("position",), _change, report)


async def _move(
    sql: WriteSql, table: str, key: tuple[str, ...], convert: Callable[[Json], Json], report: Report
) -> None:
    tables = await sql.stored_tables()
    old, new = tables[f"old_{table}"], tables[table]
    [(total,)] = await sql.fetch(f"SELECT count({key[0]}) FROM old_{table}")
    done = 0
    async for page in read_in_pages(sql, f"old_{table}", old, key):
        converted = (convert(dict(zip(old.names, values, strict=True))) for values in page)
        rows: list[Values] = [tuple(map(row.get, new.names)) for row in converted]
        await sql.fetch_bulk(new, rows, insertion(table, new))
        done += len(rows)
        report(f"{done:,} of {total:,} {table}")


def _message(old: Json) -> Json:
    message = orjson.loads(old["body"])
    is_answer = message["role"] == "assistant" and old["appended"]
    return old | {
        "latest": 1,
        "first_seq": old["seq"],
        "role": message["role"],
        "created_at": message["createdAt"],
        "legacy": 1,
        "prompt_seq": old["seq"] if is_answer else None,
        "prompt_parent_id": old["parent_id"] if is_answer else None,
        "folded_text": fold(text_of(message["content"])) if old["excerpt"] else None,
        "content": orjson.dumps(message["content"]),
    }


def _change(old: Json) -> Json:
    if old["session_id"] is None:  # Position 0, or erased.
        return old
    if old["message_id"] is None:
        return old | {"type": "session/reset"}
    note = orjson.loads(old["item"]).get("note") if old["folded_note"] else None
    return old | {
        "type": "feedback/message-put" if old["item"] else "feedback/message-delete",
        "incarnation": old["life"],
        "log_length": old["seq"],
        "folded_note": fold(note) if note else None,
        "value": old["item"],
    }
