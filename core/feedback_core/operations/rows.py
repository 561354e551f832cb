"""An item with what a reviewer needs beside it."""

from typing import NotRequired

import orjson
from typing_extensions import TypedDict

from feedback_core.model.items import Item
from feedback_core.store import database


class Row(TypedDict):
    sessionId: str
    title: NotRequired[str]
    model: NotRequired[str]
    actor: NotRequired[str]
    question: str
    answer: str
    item: Item


ROW_COLUMNS = "i.session_id, t.title, i.model, c.actor, q.excerpt, m.excerpt, c.item"
# Outer joins: a dsh log may rate a message that it does not hold.
ROW_JOINS = """LEFT JOIN changes c ON c.position = i.position
               LEFT JOIN titles t ON t.session_id = i.session_id
               LEFT JOIN messages m ON m.session_id = i.session_id AND m.id = i.message_id
               LEFT JOIN messages q ON q.session_id = i.session_id AND q.id = m.question_id"""


def row_from(values: database.Row) -> Row:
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
