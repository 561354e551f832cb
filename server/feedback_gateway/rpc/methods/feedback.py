"""Listing, putting and deleting feedback."""

from typing import Literal, cast

import orjson
from typing_extensions import TypedDict

from feedback_core import (
    Category,
    Item,
    NoteBlank,
    NoteTooLarge,
    Rating,
    SessionNotFound,
    TargetNotFound,
    VersionConflict,
)
from feedback_core.model.values import Id, Text
from feedback_gateway.rpc.context import Call
from feedback_gateway.rpc.methods.params import SESSION_ID, OfSession
from feedback_gateway.rpc.table import Order, method


class DeleteParams(OfSession):
    message_id: Id
    if_version: Text | None


class PutParams(DeleteParams):
    rating: Rating
    note: Text | None = None
    category: Category | None = None


class Listed(TypedDict):
    items: list[Item]


class Absent(TypedDict):
    absent: Literal[True]


@method("messageFeedback.list", allow=("rate", "review"), sessions=SESSION_ID, refusals=(SessionNotFound,))
async def list_items(call: Call, params: OfSession) -> Listed:
    """A session's items, in the order of their creation."""
    listing = await call.service.listing(params.session_id)
    return {"items": cast("list[Item]", orjson.Fragment(listing.items_json))}  # Already JSON: sent as it is.


@method(
    "messageFeedback.put",
    allow=("rate",),
    sessions=SESSION_ID,
    order=Order.WRITE,
    refusals=(NoteBlank, NoteTooLarge, SessionNotFound, TargetNotFound, VersionConflict),
)
async def put_item(call: Call, params: PutParams) -> Item:
    """Creates or replaces the feedback on one assistant message."""
    return await call.service.put(
        params.session_id,
        params.message_id,
        params.rating,
        if_version=params.if_version,
        note=params.note,
        category=params.category,
        actor=call.actor,
    )


@method(
    "messageFeedback.delete",
    allow=("rate",),
    sessions=SESSION_ID,
    order=Order.WRITE,
    refusals=(SessionNotFound, VersionConflict),
)
async def delete_item(call: Call, params: DeleteParams) -> Absent:
    """Retracts the feedback on one message. Its history stays."""
    await call.service.delete(
        params.session_id, params.message_id, if_version=params.if_version, actor=call.actor
    )
    return {"absent": True}
