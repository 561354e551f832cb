"""Searching items across sessions, last changed first."""

import orjson

from feedback_core.model.filters import Filter
from feedback_core.model.paging import AFTER_ALL, page_key, page_token
from feedback_core.model.results import Row, RowPage
from feedback_core.operations.filters import conditions, kinds_of
from feedback_core.store.database import Sql, Values

_NEWEST_FIRST = "ORDER BY updated_at DESC, position DESC"
ROW_COLUMNS = "i.session_id, t.title, i.model, c.actor, q.excerpt, m.excerpt, c.value"
# Outer joins: a dsh log may rate a message that it does not hold.
ROW_JOINS = """LEFT JOIN changes c ON c.position = i.position
               LEFT JOIN titles t ON t.session_id = i.session_id
               LEFT JOIN messages m ON m.session_id = i.session_id AND m.id = i.message_id
               LEFT JOIN messages q ON q.session_id = i.session_id AND q.id = m.question_id"""


async def query_items(sql: Sql, filter: Filter, limit: int, page: str | None) -> RowPage:
    before = page_key("rows", page, start=(AFTER_ALL, AFTER_ALL))
    if filter.until is not None:
        before = min(before, (filter.until, 0))  # One upper bound, so that the index starts at it.
    filter = filter.model_copy(update={"until": None})
    kinds = kinds_of(filter)
    # The indexes are in time order within each kind, so a page needs only the newest few of each.
    # Its cost is then the same however many items there are, and however rare the matches.
    groups = [[kind] for kind in kinds] if kinds and filter.session_id is None else [kinds]
    branches: list[str] = []
    params: list[object] = []
    for group in groups:
        where, values = conditions(filter, group)
        branches.append(
            f"""SELECT * FROM (SELECT first_position, updated_at, position FROM items i
                WHERE {where} AND (updated_at, position) < (?, ?) {_NEWEST_FIRST} LIMIT ?) AS newest"""
        )
        params += [*values, *before, limit + 1]
    rows, more = await sql.fetch_page(
        f"""SELECT page.updated_at, page.position, {ROW_COLUMNS}
            FROM ({" UNION ALL ".join(branches)} {_NEWEST_FIRST} LIMIT ?) AS page
            LEFT JOIN items i ON i.first_position = page.first_position {ROW_JOINS}
            ORDER BY page.updated_at DESC, page.position DESC""",
        [*params, limit + 1],
        limit,
    )
    return {
        "rows": [row_from(row[2:]) for row in rows],
        "nextPage": page_token("rows", *rows[-1][:2]) if more else None,
    }


def row_from(values: Values) -> Row:
    session_id, title, model, actor, question, answer, item = values
    row: Row = {
        "sessionId": session_id,
        "question": orjson.loads(question) if question else "",
        "answer": orjson.loads(answer) if answer else "",
        "item": orjson.loads(item),
    }
    if title is not None:
        row["title"] = orjson.loads(title)
    if model:
        row["model"] = model
    if actor:
        row["actor"] = actor
    return row
