"""Exports, as a stream of lines that can be cut anywhere and taken up again.

Items come in the order of their creation, which an edit does not change, so paging while others
write neither skips nor repeats one.
"""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import NamedTuple

from feedback_core.formats.exports.lines import csv_line, file_header, json_line, jsonl_line
from feedback_core.model.filters import Filter
from feedback_core.model.paging import PAGE_BYTES, page_key, page_token
from feedback_core.model.results import ExportedLine, ExportFormat, ExportPage, Row
from feedback_core.operations.filters import conditions, kinds_of
from feedback_core.operations.prompts import Transcripts
from feedback_core.operations.queries import ROW_COLUMNS, ROW_JOINS, row_from
from feedback_core.store.database import Sql
from feedback_core.store.tables.items import KINDS
from feedback_core.store.tables.messages import MessageKey

_ITEMS_A_READ = 64  # Their conversations are in memory together.
START = (0, 0)


class Line(NamedTuple):
    key: tuple[int, ...]  # The item's first position, and in `dpo` that of the rejected one.
    text: bytes | None  # None for an item that is skipped.


class _Rated(NamedTuple):
    first_position: int
    message: MessageKey
    positive: bool


async def export_page(
    sql: Sql, filter: Filter, format: ExportFormat, limit: int, page: str | None
) -> ExportPage:
    last = page_key(format, page, START)
    text = bytearray(file_header(format) if page is None else b"")
    taken = skipped = 0
    next_page = None
    async with aclosing(export_lines(filter, format, last, sql)) as lines:
        async for line in lines:
            if taken == limit or len(text) > PAGE_BYTES:
                next_page = page_token(format, *last)
                break
            text += line.text or b""
            taken, skipped, last = taken + 1, skipped + (line.text is None), line.key
    return {"text": text.decode(), "skipped": skipped, "nextPage": next_page}


async def export_all(sql: Sql, filter: Filter, format: ExportFormat) -> AsyncGenerator[ExportedLine]:
    [(last_position,)] = await sql.fetch("SELECT max(first_position) FROM items")
    async with aclosing(export_lines(filter, format, START, sql)) as lines:
        async for line in lines:
            yield ExportedLine(line.text, line.key[0] / last_position)


async def export_lines(
    filter: Filter, format: ExportFormat, after: tuple[int, ...], sql: Sql
) -> AsyncGenerator[Line]:
    kinds = [kind for kind in kinds_of(filter) if format != "sft" or KINDS[kind].rating == "positive"]
    where, params = conditions(filter, kinds, indexed=False)
    start, more = after[0], True
    while more:
        found, more = await sql.fetch_page(
            f"""SELECT i.first_position, {ROW_COLUMNS} FROM items i {ROW_JOINS}
                WHERE {where} AND i.first_position >= ? ORDER BY i.first_position""",
            [*params, start],
            _ITEMS_A_READ,
        )
        rows = {each[0]: row_from(each[1:]) for each in found}
        start = max(rows, default=0) + 1
        lines: Iterator[Line]
        if format == "csv":
            lines = (Line((position, 0), csv_line(row)) for position, row in rows.items())
        elif format == "dpo":
            lines = await _pair_lines(rows, filter, sql)
        else:
            transcripts = await Transcripts.load(map(_message, rows.values()), sql)
            lines = (Line((position, 0), _single(format, row, transcripts)) for position, row in rows.items())
        for line in lines:
            if line.key > after:
                yield line


def _message(row: Row) -> MessageKey:
    return row["sessionId"], row["item"]["messageId"]


def _single(format: ExportFormat, row: Row, transcripts: Transcripts) -> bytes | None:
    message = _message(row)
    prompt, completion = transcripts.prompt(message), transcripts.completion(message)
    if format == "jsonl":
        return jsonl_line(row, prompt, completion)
    if not transcripts.is_trainable(message):
        return None
    if format == "sft":
        return json_line({"messages": prompt + completion})
    return json_line(
        {"prompt": prompt, "completion": completion, "label": row["item"]["rating"] == "positive"}
    )


async def _pair_lines(rows: dict[int, Row], filter: Filter, sql: Sql) -> Iterator[Line]:
    rivals = await _rivals(rows, filter, sql)
    messages = {_message(rows[position]) for position in rivals}
    transcripts = await Transcripts.load(
        messages | {each.message for some in rivals.values() for each in some}, sql
    )

    def lines() -> Iterator[Line]:
        for position, opposed in rivals.items():
            message = _message(rows[position])
            if not transcripts.is_trainable(message):
                yield Line((position, 0), None)
                continue
            chosen = {"prompt": transcripts.prompt(message), "chosen": transcripts.completion(message)}
            for rival in opposed:
                if not rival.positive and transcripts.is_trainable(rival.message):
                    pair = chosen | {"rejected": transcripts.completion(rival.message)}
                    yield Line((position, rival.first_position), json_line(pair))

    return lines()


async def _rivals(rows: dict[int, Row], filter: Filter, sql: Sql) -> dict[int, list[_Rated]]:
    """For each item that has any, the matching items of the other rating on answers to the same parent."""
    if filter.message_id is not None:
        return {}  # A pair takes two ids. Asked anyway, SQLite would try every session that has this one.
    where, params = conditions(filter, kinds_of(filter), indexed=False)
    rivals: dict[int, list[_Rated]] = {}
    for position, rival_position, session_id, message_id, kind in await sql.fetch(
        f"""SELECT own.first_position, i.first_position, i.session_id, i.message_id, i.kind
            FROM items own CROSS JOIN messages m CROSS JOIN messages sibling CROSS JOIN items i
            WHERE own.first_position IN ({", ".join("?" * _ITEMS_A_READ)})
              AND m.session_id = own.session_id AND m.id = own.message_id
              AND sibling.session_id = m.session_id AND sibling.rateable = 1
              AND coalesce(sibling.parent_id, '') = coalesce(m.parent_id, '')
              AND i.session_id = sibling.session_id AND i.message_id = sibling.id AND {where}
            ORDER BY 1, 2""",
        *rows,
        *[0] * (_ITEMS_A_READ - len(rows)),
        *params,
    ):
        rating = KINDS[kind].rating
        if rating != rows[position]["item"]["rating"]:
            rival = _Rated(rival_position, (session_id, message_id), rating == "positive")
            rivals.setdefault(position, []).append(rival)
    return rivals
