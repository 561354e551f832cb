"""Items and events. They are plain JSON values, spelled as they are on the wire."""

from typing import Literal, NotRequired, get_args

from typing_extensions import TypedDict

Rating = Literal["positive", "negative"]
Category = Literal[
    "task-result",
    "instruction-following",
    "product-interaction",
    "service-stability",
    "resource-cost",
    "security-privacy-permission",
    "other",
]
RATINGS: tuple[Rating, ...] = get_args(Rating)
CATEGORIES: tuple[Category, ...] = get_args(Category)


class Item(TypedDict):
    """The feedback on one message."""

    messageId: str
    rating: Rating
    note: NotRequired[str]
    category: NotRequired[Category]
    version: str
    createdAt: int
    updatedAt: int


class PutData(TypedDict):
    sessionId: str
    item: Item


class PutEvent(TypedDict):
    type: Literal["feedback/message-put"]
    seq: int | None
    time: int
    data: PutData


class DeleteData(TypedDict):
    sessionId: str
    messageId: str


class DeleteEvent(TypedDict):
    type: Literal["feedback/message-delete"]
    seq: int | None
    time: int
    data: DeleteData


class ResetData(TypedDict):
    sessionId: str


class ResetEvent(TypedDict):
    type: Literal["session/reset"]
    seq: None
    time: int
    data: ResetData


Event = PutEvent | DeleteEvent | ResetEvent


def feedback_event(
    session_id: str, message_id: str, item: Item | None, seq: int | None, time: int
) -> PutEvent | DeleteEvent:
    """The event that leaves the message with `item`, or with none."""
    if item is None:
        deleted: DeleteData = {"sessionId": session_id, "messageId": message_id}
        return {"type": "feedback/message-delete", "seq": seq, "time": time, "data": deleted}
    put: PutData = {"sessionId": session_id, "item": item}
    return {"type": "feedback/message-put", "seq": seq, "time": time, "data": put}
