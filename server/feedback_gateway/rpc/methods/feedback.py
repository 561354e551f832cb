"""Listing, putting and deleting items."""

from typing_extensions import TypedDict

from feedback_core import (
    Item,
    NoteBlank,
    NoteTooLarge,
    Rating,
    SessionNotFound,
    TargetNotFound,
    VersionConflict,
)
from feedback_core.model.categories import CategoryId
from feedback_core.model.values import Id, Text
from feedback_gateway.rpc.context import Call
from feedback_gateway.rpc.methods.params import SESSION_ID, Absent, OfSession, Versioned
from feedback_gateway.rpc.table import Order, method


class ListParams(OfSession):
    rater: Id | None = None


class DeleteParams(Versioned):
    rater: Id | None = None


class PutParams(DeleteParams):
    rating: Rating
    note: Text | None = None
    category: CategoryId | None = None


class Listed(TypedDict):
    items: list[Item]


@method("messageFeedback.list", allow=("rate", "review"), sessions=SESSION_ID, refusals=(SessionNotFound,))
async def list_items(call: Call, params: ListParams) -> Listed:
    """A session's shared items, or one rater's, in the order of their creation."""
    listing = await call.service.listing(params.session_id, rater=call.rater(params.rater), owner=call.owner)
    return {"items": call.embed(listing.items_json)}


@method(
    "messageFeedback.put",
    allow=("rate",),
    sessions=SESSION_ID,
    order=Order.WRITE,
    refusals=(NoteBlank, NoteTooLarge, SessionNotFound, TargetNotFound, VersionConflict),
)
async def put_item(call: Call, params: PutParams) -> Item:
    """Creates or replaces the shared item on one answer, or one rater's."""
    return await call.service.put(
        params.session_id,
        params.message_id,
        params.rating,
        if_version=params.if_version,
        note=params.note,
        category=params.category,
        rater=call.rater(params.rater),
        actor=call.actor,
        owner=call.owner,
    )


@method(
    "messageFeedback.delete",
    allow=("rate",),
    sessions=SESSION_ID,
    order=Order.WRITE,
    refusals=(SessionNotFound, VersionConflict),
)
async def delete_item(call: Call, params: DeleteParams) -> Absent:
    """Retracts the shared item on one answer, or one rater's. Its history stays."""
    await call.service.delete(
        params.session_id,
        params.message_id,
        if_version=params.if_version,
        rater=call.rater(params.rater),
        actor=call.actor,
        owner=call.owner,
    )
    return {"absent": True}
