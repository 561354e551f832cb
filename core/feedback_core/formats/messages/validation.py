"""Runs a reader for pydantic: takes SDKs' own objects too, and fails with a ValidationError."""

import base64
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import deepcopy
from typing import TypeVar

import orjson
from pydantic import BaseModel, GetPydanticSchema, ValidationError
from pydantic_core import PydanticCustomError, core_schema

from feedback_core.formats.messages.fields import UnknownShape, Unreadable, as_object
from feedback_core.model.values import Json

T = TypeVar("T")


def validate(value: object, read: Callable[[Json], T], formats: str) -> T:
    """`formats` names what `read` reads, for the error about an unknown shape."""
    try:
        try:
            return read(as_object(value))
        except Unreadable:
            # Converting only after a failure keeps the cost away from input that is JSON already.
            if (converted := _as_json(value)) is value:
                raise
            return read(as_object(converted))
    except Unreadable as error:
        is_unknown = isinstance(error, UnknownShape) or not error.path
        reason = f"{error}; the formats that we read are: {formats}" if is_unknown else str(error)
        raise ValidationError.from_exception_data(
            "message", [{"type": PydanticCustomError(error.code, reason), "loc": error.path, "input": value}]
        ) from None


def validated_by(function: Callable[[object], object], json_schema: Json) -> GetPydanticSchema:
    """An annotation that leaves a field's validation to `function` alone."""
    return GetPydanticSchema(
        lambda _type, _handler: core_schema.no_info_plain_validator_function(function),
        lambda _schema, _handler: deepcopy(json_schema),
    )


def _as_json(value: object) -> object:
    """What a client would send for a value that is, or holds, an SDK's objects; else the value itself."""
    with suppress(orjson.JSONEncodeError, orjson.JSONDecodeError, RecursionError):
        if not _is_json(value):  # Copying a large bad message could take more memory than the gateway has.
            return orjson.loads(orjson.dumps(value, default=plain_value))
    return value


def _is_json(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(_is_json, value.values()))
    if isinstance(value, list):
        return all(map(_is_json, value))
    return value is None or isinstance(value, (str, int, float))


def plain_value(value: object) -> object:
    """For orjson's `default`: what it needs to write the objects that SDKs hand out."""
    match value:
        case BaseModel():
            return value.model_dump(mode="json", warnings=False)
        case bytes():  # boto3 takes images so.
            return base64.b64encode(value).decode()
        case Mapping():
            return dict(value)
    raise TypeError(f"{type(value).__name__} is not JSON")
