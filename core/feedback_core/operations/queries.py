"""Searching items across sessions, last changed first."""

from typing_extensions import TypedDict

from feedback_core.model.paging import AFTER_ALL, page_key, page_token
from feedback_core.operations.filters import Filter, conditions, kinds_of
from feedback_core.operations.rows import ROW_COLUMNS, ROW_JOINS, Row, row_from
from feedback_core.store.database import Sql

_NEWEST_FIRST = "ORDER BY updated_at DESC, position DESC"


class RowPage(TypedDict):
    rows: list[Row]
    nextPage: str | None


async def query_items(filter: Filter, limit: int, page: str | None, sql: Sql) -> RowPage:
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
