"""Ids, words and times as people type them and other tools write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import BeforeValidator, PlainValidator

from feedback_core.model.values import MAX_TIME, Id, Text

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST_MS = 10**11  # In 1973. A smaller number is more likely seconds, or a spreadsheet's count of days.


def as_typed(value: object) -> object:
    """Files are typed by people, who write `Assistant` and `Positive `."""
    return value.strip().lower() if isinstance(value, str) else value


def read_time(value: object) -> int:
    """A time with no zone is UTC."""
    if isinstance(value, str) and re.fullmatch(r"\s*[0-9]{12,15}\s*", value):
        value = int(value)
    if isinstance(value, str):
        with suppress(ValueError):
            moment = datetime.fromisoformat(value.strip().upper())
            since_epoch = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(milliseconds=1)
            if 0 <= since_epoch <= MAX_TIME:
                return since_epoch
    elif isinstance(value, int | float) and _EARLIEST_MS <= value <= MAX_TIME:
        return int(value)
    raise ValueError("must be Unix milliseconds, or an ISO 8601 time such as 2024-03-01 or 2024-03-01T12:00Z")


AS_TYPED = BeforeValidator(as_typed)
EMPTY_IS_NONE = BeforeValidator(lambda value: None if value == "" else value)  # An empty cell or form field.

LooseId = Annotated[Id, BeforeValidator(lambda value: str(value) if type(value) is int else value)]
OptionalId = Annotated[LooseId | None, EMPTY_IS_NONE]
OptionalText = Annotated[Text | None, EMPTY_IS_NONE]
OptionalTime = Annotated[Annotated[int, PlainValidator(read_time)] | None, EMPTY_IS_NONE]
