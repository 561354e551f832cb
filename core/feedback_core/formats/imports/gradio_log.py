"""The CSV in which Gradio's `ChatInterface` logs each click on a thumb or a flag.

A row has the whole conversation as it stood, and names neither a session nor a person. So the rows that open
with the same exchange are taken for one session, in which the last click on an answer counts. A new session
starts after an hour without a click, or when an answer gets the thumb that it has: one person's second click
takes a thumb back, and is logged as an empty cell.
"""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from feedback_core.formats.imports.csv_columns import DateColumn, RatingColumn
from feedback_core.formats.imports.shapes.gradio import Click
from feedback_core.model.items import Rating
from feedback_core.model.messages import digest_of
from feedback_core.model.values import Json

COLUMNS = ("conversation", "index", "value", "flag", "timestamp")

_MINUTE_MS = 60_000
_SESSION_GAP_MS = 60 * _MINUTE_MS


class _Row(NamedTuple):
    bubbles: list[list[Json]]  # Consecutive messages of one role are shown as one, with one pair of thumbs.
    clicked: int  # The index of a bubble.
    flag: str
    rating: Rating | None
    time: int | None


@dataclass(slots=True)
class _Session:
    id: str
    time: int | None
    clicks: dict[bytes, tuple[int, Rating | None]] = field(default_factory=dict)  # Each answer's last one.


def time_cell(fields: dict[str, str]) -> str:
    """Gradio writes five names and four cells, so that the time stands under `flag`."""
    return fields["timestamp"] if fields["timestamp"].strip() else fields["flag"]


class Log:
    """Call `see` on all rows before `read`, since a later click may take back an earlier one."""

    def __init__(self, dates: DateColumn) -> None:
        self._dates = dates
        self._sessions: dict[bytes, _Session] = {}  # The latest one for each opening exchange.
        self._openings: Counter[tuple[bytes, int]] = Counter()
        self._session_ids: dict[int, str] = {}  # By line.
        self._overruled_lines: set[int] = set()

    def see(self, line: int, fields: dict[str, str]) -> None:
        with suppress(ValueError):  # `read` reports it.
            row = self._parse(fields)
            first_answer = next((at for at, [first, *_] in enumerate(row.bubbles) if _is_answer(first)), 0)
            opening, answer = (_digest(row.bubbles[: end + 1]) for end in (first_answer, row.clicked))
            session = self._sessions.get(opening)
            if session is None or not _continues(session, answer, row):
                start = opening, (row.time or 0) // _MINUTE_MS  # A spreadsheet may drop the seconds.
                self._openings[start] += 1
                id = digest_of([opening.hex(), start[1], self._openings[start]]).hex()
                session = self._sessions[opening] = _Session(id, row.time)
            if answer in session.clicks:
                self._overruled_lines.add(session.clicks[answer][0])
            session.time, session.clicks[answer] = row.time, (line, row.rating)
            self._session_ids[line] = session.id

    def read(self, line: int, fields: dict[str, str]) -> Click:
        row = self._parse(fields)
        flag = {} if line in self._overruled_lines else {"flag": row.flag, "rating": row.rating}
        return Click(
            id=self._session_ids[line], bubbles=row.bubbles, clicked=row.clicked, time=row.time, **flag
        )

    def _parse(self, fields: dict[str, str]) -> _Row:
        flag = (fields["flag"] if fields["timestamp"].strip() else fields["value"]).strip()
        rating = None
        with suppress(ValueError):  # An app may offer flags of its own, such as Spam.
            rating = RatingColumn.read(flag)
        # Gradio adds an apostrophe if the cell has `,-` or `,=`.
        conversation = fields["conversation"].removeprefix("'")
        try:
            messages, index = _as_messages(json.loads(conversation), json.loads(fields["index"]))
        except (json.JSONDecodeError, RecursionError):
            raise ValueError("`conversation` and `index` must be JSON; was a long cell cut short?") from None
        bubbles = [list(group) for _, group in groupby(messages, lambda message: message.get("role"))]
        clicked = list(_bubble_numbers(bubbles))[index]
        return _Row(bubbles, clicked, flag, rating, self._dates.read(time_cell(fields)))


def _continues(session: _Session, answer: bytes, row: _Row) -> bool:
    is_repeated = row.rating is not None and session.clicks.get(answer, (0, None))[1] == row.rating
    return not is_repeated and abs((row.time or 0) - (session.time or 0)) <= _SESSION_GAP_MS


def _as_messages(conversation: object, index: object) -> tuple[list[Json], int]:
    """Before version 6, a conversation could be pairs of a question and an answer, and `index` a pair too."""
    if not isinstance(conversation, list):
        raise ValueError("`conversation` must be a list of messages")
    if all(isinstance(pair, list) and len(pair) == 2 for pair in conversation):
        sides = (side for pair in conversation for side in zip(("user", "assistant"), pair, strict=True))
        conversation = [{"role": role, "content": content} for role, content in sides]
        match index:
            case [int(pair), int(side)]:
                index = 2 * pair + side
    if not all(isinstance(message, dict) for message in conversation):
        raise ValueError("`conversation` must be a list of messages")
    if not isinstance(index, int | float) or index not in range(len(conversation)):
        raise ValueError("`index` is not that of a message in `conversation`")
    return conversation, int(index)


def _bubble_numbers(bubbles: list[list[Json]]) -> Iterator[int]:
    return (number for number, bubble in enumerate(bubbles) for _ in bubble)


def _is_answer(message: Json) -> bool:
    return message.get("role") == "assistant"


def _digest(bubbles: list[list[Json]]) -> bytes:
    contents = [[message.get("role"), message.get("content")] for bubble in bubbles for message in bubble]
    return digest_of(json.dumps(contents, sort_keys=True))
