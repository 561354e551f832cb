"""The small values that every part shares: text, ids and times."""

import os
import time
import unicodedata
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import orjson
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

MAX_ID_BYTES = 512
MAX_TIME = 253_402_300_799_999  # The last millisecond of the year 9999, where ISO dates end.
DAY_MS = 86_400_000
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MAX_PROBLEMS = 20

Json = dict[str, Any]


def check_id(text: str) -> str:
    if not text or "\0" in text or len(text.encode()) > MAX_ID_BYTES:
        raise ValueError(f"must be 1 to {MAX_ID_BYTES} bytes of UTF-8 with no NUL")
    return text


# A length constraint makes pydantic read the string as UTF-8, which refuses unpaired surrogates.
Text = Annotated[str, Field(min_length=0)]
Id = Annotated[str, Field(min_length=1), AfterValidator(check_id)]
Time = Annotated[int, Field(ge=0, le=MAX_TIME)]


class Params(BaseModel):
    """Named values as callers spell them: camelCase, strictly typed, and nothing unknown."""

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid", alias_generator=to_camel)


def problems_of(error: ValidationError) -> list[dict[str, str]]:
    """Where and why validation failed, as `{path, message}`, without echoing the values."""
    errors = error.errors(include_url=False, include_input=False, include_context=False)
    return [
        {
            # Steps in angle brackets name the branches of a union, and are not part of the input.
            "path": ".".join(str(step) for step in each["loc"] if not _is_branch(step))[:200],
            "message": each["msg"].removeprefix("Value error, "),
        }
        for each in errors[:_MAX_PROBLEMS]
    ]


def _is_branch(step: str | int) -> bool:
    return isinstance(step, str) and step.startswith("<") and step.endswith(">")


def fold(text: str) -> bytes:
    """Normalises case and accents for searching. The result is stored, so it must not change."""
    if text.isascii():
        return text.lower().encode()
    folded = unicodedata.normalize("NFD", text).casefold()
    # Turkish has a dotted and a dotless i, each in two cases. We cannot know the language, so all become i.
    return unicodedata.normalize("NFC", folded.replace("i\u0307", "i").replace("ı", "i")).encode()


def new_version() -> str:
    """A random UUID, as dsh's versions are. `str(uuid.uuid4())` takes three times as long."""
    digits = os.urandom(16).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-8{digits[17:20]}-{digits[20:]}"


def is_json(text: str) -> bool:
    try:
        orjson.loads(text)
    except orjson.JSONDecodeError:
        return False
    return True


def unix_ms(moment: datetime) -> int:
    """Treats a time with no zone as UTC."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) // timedelta(milliseconds=1)


def iso_day(day: int) -> str:
    """The date of a day that is counted from 1970, in UTC."""
    return (EPOCH.date() + timedelta(days=min(day, MAX_TIME // DAY_MS))).isoformat()


def now_ms() -> int:
    return time.time_ns() // 1_000_000
