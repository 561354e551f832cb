"""Makes a Draft of a message in any format, with the keys that we add to all of them."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated

from feedback_core.formats.messages.blocks import only_results
from feedback_core.formats.messages.fields import Unreadable, as_text, field, optional, without_nulls
from feedback_core.formats.messages.format import Reading
from feedback_core.formats.messages.registry import FORMAT_NAMES, read_message
from feedback_core.formats.messages.validation import validate, validated_by
from feedback_core.model.messages import MAX_MODEL_CHARACTERS, Draft, MessageOrigin
from feedback_core.model.values import MAX_TIME, Json, check_id

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def read_draft(value: object) -> Draft:
    """Raises ValidationError. The id of a message that has none is ""."""
    return value if isinstance(value, Draft) else validate(value, _read, FORMAT_NAMES)


def _read_draft_with_id(value: object) -> Draft:
    return value if isinstance(value, Draft) else validate(value, _read_with_id, FORMAT_NAMES)


def _read(message: Json) -> Draft:
    reading = read_message(message)
    keys = message if reading.id is None and reading.model is None else _with_found(message, reading)
    metadata = message.get("metadata")
    return Draft(
        # The AI SDK leaves an answer's id empty on a server that has no generator for them.
        "" if keys.get("id") in (None, "") else field(keys, "id", _as_id),
        "tool" if only_results(reading.content) else reading.role,
        reading.content,
        optional(keys, "origin", _as_origin) or "append",
        optional(keys, "parentId", _as_id),
        optional(keys, "model", _as_model),
        optional(keys, "createdAt", _as_time),
        metadata if isinstance(metadata, dict) else {},
        message,
    )


def _with_found(message: Json, reading: Reading) -> Json:
    """The message's own `id` and `model` win, but LangChain's serialised `id` is the path of a class."""
    own = without_nulls(message)
    if "lc" in own and isinstance(own.get("id"), list):
        del own["id"]
    return {"id": reading.id, "model": reading.model} | own


def _read_with_id(message: Json) -> Draft:
    draft = _read(message)
    if not draft.id:
        raise Unreadable("is required", "id", code="missing")
    return draft


def _as_id(value: object) -> str:
    text = as_text(value)
    try:
        return check_id(text)
    except ValueError as error:
        raise Unreadable(str(error)) from None


def _as_origin(value: object) -> MessageOrigin:
    match value:
        case "append":
            return "append"
        case "replacement":
            return "replacement"
    raise Unreadable("must be append or replacement")


def _as_model(value: object) -> str:
    name = as_text(value)
    if len(name) > MAX_MODEL_CHARACTERS or "\0" in name:
        raise Unreadable(f"must be at most {MAX_MODEL_CHARACTERS} characters with no NUL")
    return name


def _as_time(value: object) -> int:
    if isinstance(value, str):  # JavaScript writes a Date so.
        with suppress(ValueError):
            moment = datetime.fromisoformat(value)
            value = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(milliseconds=1)
    if isinstance(value, bool) or not isinstance(value, int) or not 0 <= value <= MAX_TIME:
        raise Unreadable("must be Unix milliseconds or an ISO 8601 time, from 1970 to 9999")
    return value


# It describes only our keys. The formats overlap, so a schema for each would refuse messages that we read.
_SCHEMA: Json = {
    "type": "object",
    "description": f"A message in one of these formats: {FORMAT_NAMES}.",
    "properties": {
        "id": {"type": ["string", "array", "null"], "description": "An array only in LangChain's `dumpd`."},
        "parentId": {"type": ["string", "null"], "minLength": 1},
        "model": {"type": ["string", "null"], "maxLength": MAX_MODEL_CHARACTERS},
        "origin": {"enum": ["append", "replacement", None]},
        "createdAt": {"type": ["integer", "string", "null"], "minimum": 0, "maximum": MAX_TIME},
        "metadata": {"description": "Entries that fit the rules for metadata are kept with an answer."},
    },
}
_HAS_ID: Json = {"anyOf": [{"required": ["id"]}, {"required": ["data"]}]}  # LangChain's is inside `data`.

IncomingMessage = Annotated[Draft, validated_by(_read_draft_with_id, _SCHEMA | _HAS_ID)]
SyncedMessage = Annotated[Draft, validated_by(read_draft, _SCHEMA)]
