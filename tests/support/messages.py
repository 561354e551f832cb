"""Reads messages as the gateway does, and builds the blocks that tests expect."""

import pytest
from jsonschema import Draft202012Validator
from pydantic import TypeAdapter, ValidationError

from feedback_core.formats.messages import IncomingMessage, SyncedMessage
from feedback_core.model.values import problems_of

INCOMING, SYNCED = TypeAdapter(IncomingMessage), TypeAdapter(SyncedMessage)
_INCOMING_SCHEMA = Draft202012Validator(INCOMING.json_schema())
_SYNCED_SCHEMA = Draft202012Validator(SYNCED.json_schema())


def read(message):
    """Also checks that the schemas allow the message, and that its stored form reads the same again."""
    draft = SYNCED.validate_python(message)
    _SYNCED_SCHEMA.validate(draft.sent)
    if draft.id:
        assert INCOMING.validate_python(message) == draft
        _INCOMING_SCHEMA.validate(draft.sent)
    assert (
        SYNCED.validate_python(
            {"role": draft.role, "content": draft.content, "rateable": draft.rateable}
        ).digest
        == draft.digest
    )
    return draft


def says(message):
    draft = read(message)
    return draft.role, draft.content


def problem(message, adapter=SYNCED):
    with pytest.raises(ValidationError) as error:
        adapter.validate_python(message)
    [only] = problems_of(error.value)
    return only


def text(words):
    return {"type": "text", "text": words}


def thought(words):
    return {"type": "reasoning", "text": words}


def call(id, name, arguments):
    return {"type": "tool-call", "id": id, "name": name, "arguments": arguments}


def result(id, words, is_error=False, **more):
    return {"type": "tool-result", "toolCallId": id, "text": words, "isError": is_error, **more}
