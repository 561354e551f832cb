"""Starting and ending feeds."""

from functools import partial
from typing import Literal

from typing_extensions import TypedDict

from feedback_core import SessionNotFound
from feedback_core.model.values import Id, Params, Text
from feedback_core.store.changes import Cursor, is_honoured, read_head
from feedback_gateway.rpc.context import Call
from feedback_gateway.rpc.shapes import Subscribed
from feedback_gateway.rpc.table import Open, method
from feedback_gateway.websocket.hub import Subscription
from feedback_gateway.websocket.scheduler import Turn
from feedback_gateway.websocket.subscriptions import FEED_SCOPES


class FeedParams(Params):
    session_id: Id | None = None


class SubscribeParams(FeedParams):
    cursor: Text | None = None


class Unsubscribed(TypedDict):
    subscribed: Literal[False]


@method("session.subscribe", allow=FEED_SCOPES, turn=Turn.ALONE, refusals=(SessionNotFound,))
async def subscribe(call: Call, params: SubscribeParams) -> Subscribed:
    """Pushes each change of one session, or of all, as session/event: from now, or from a cursor."""
    database, peer = call.service.store.database, call.peer
    listing = await call.service.listing(params.session_id) if params.session_id else None
    cursor = Cursor.parse(params.cursor or "")
    honoured = await database.look_up(partial(is_honoured, cursor)) if cursor else False
    if cursor and honoured:
        reply: Subscribed = {"cursor": str(cursor), "recovered": True}
    elif listing:
        cursor = listing.cursor
        reply = {"cursor": str(cursor), "recovered": False, "items": listing.items}
    else:
        cursor = await database.look_up(read_head)
        reply = {"cursor": str(cursor), "recovered": False}

    subscription = Subscription(peer.link, params.session_id, cursor, replays=reply["recovered"])
    peer.feeds.add(subscription)
    peer.feeds.keep_allowed(peer.grant, [subscription])  # A login may have come in between.
    call.after_reply = partial(peer.shared.hub.start, subscription)
    return reply


@method("session.unsubscribe", allow=Open.TO_ANY_TOKEN, turn=Turn.ALONE)
async def unsubscribe(call: Call, params: FeedParams) -> Unsubscribed:
    """Ends the feed of one session, or the feed of all."""
    call.peer.feeds.end(params.session_id)
    return {"subscribed": False}
