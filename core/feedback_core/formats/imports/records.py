"""A record of an import file: one conversation, perhaps with ratings."""

from typing import Annotated, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, model_validator

from feedback_core.formats.messages import read_draft
from feedback_core.model.errors import NoteBlank, NoteTooLarge
from feedback_core.model.items import Category, Rating, Slot
from feedback_core.model.messages import Draft, digest_of
from feedback_core.model.rules import Request, check_note, item_value
from feedback_core.model.values import Id, Json, Text


def _as_typed(value: object) -> object:
    """Files are typed by people, who write `Assistant` and `Positive `."""
    return value.strip().lower() if isinstance(value, str) else value


_CONTENT_KEYS = frozenset({"content", "parts", "tool_calls", "reasoning_content"})
_EMPTY_IS_NONE = BeforeValidator(lambda value: None if value == "" else value)  # An empty cell or form field.
LooseId = Annotated[Id, BeforeValidator(lambda value: str(value) if type(value) is int else value)]


class RecordedFeedback(BaseModel):
    model_config = ConfigDict(extra="forbid")

    rating: Annotated[Rating, BeforeValidator(_as_typed)]
    note: Annotated[Text | None, _EMPTY_IS_NONE] = None
    category: Annotated[Category | None, BeforeValidator(_as_typed), _EMPTY_IS_NONE] = None


class _Rated(BaseModel):
    """Puts `feedback` in the path of an error."""

    feedback: RecordedFeedback


class RecordedMessage(NamedTuple):
    draft: Draft
    feedback: RecordedFeedback | None
    is_placed: bool  # The file gives it an id or a parent.


def _read_message(message: object) -> RecordedMessage:
    if not isinstance(message, dict):
        raise ValueError("a message must be an object")
    strict = message.copy()
    if "role" in message:
        strict["role"] = _as_typed(message["role"])
    for key in ("id", "parentId"):
        if type(message.get(key)) is int:
            strict[key] = str(message[key])
    draft = read_draft(strict)
    # Nothing streams into a file, so a role with no content is a misnamed column and not a placeholder.
    lacks_content = "role" in message and _CONTENT_KEYS.isdisjoint(message)
    if lacks_content and all(block.get("text") == "" for block in draft.content):
        raise ValueError("a message needs `content`")
    feedback = None if message.get("feedback") is None else _Rated.model_validate(message).feedback
    return RecordedMessage(draft, feedback, bool(draft.id or draft.parent_id))


def _turns(role: str) -> BeforeValidator:
    """KTO's standard shape has plain text where its conversational one has messages."""
    return BeforeValidator(
        lambda value: [{"role": role, "content": value}] if isinstance(value, str) else value
    )


Messages = Annotated[list[Annotated[RecordedMessage, PlainValidator(_read_message)]], Field(fail_fast=True)]


class Conversation(NamedTuple):
    session_id: str
    title: str | None
    drafts: list[Draft]
    ratings: list[Request]
    is_whole: bool  # Its first message has no id or parent, so it cannot be meant to continue a session.


class Record(BaseModel):
    id: LooseId | None = None
    title: Text | None = None
    messages: Messages | None = None
    prompt: Annotated[Messages | None, _turns("user")] = None
    completion: Annotated[Messages | None, _turns("assistant")] = None
    label: Annotated[bool | None, BeforeValidator(_as_typed)] = None

    @model_validator(mode="before")
    @classmethod
    def _pick_shape(cls, record: object) -> Json:
        if not isinstance(record, dict):
            raise ValueError("a record must be an object")
        if isinstance(record.get("feedback"), dict) and "rating" in record["feedback"]:
            raise ValueError("`feedback` belongs on the message that it rates")
        if record.get("messages") is not None:
            if record.get("completion") is not None:
                raise ValueError("a record has `messages`, or `prompt` and `completion`, but not both")
            return record | {"prompt": None}  # Data sets often repeat the first message there.
        return record

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if self.messages is None and (self.prompt is None or not self.completion or self.label is None):
            raise ValueError("a record needs `messages`, or `prompt`, `completion` and `label`")
        return self

    def conversation(self, max_note_bytes: int) -> Conversation:
        """Raises ValueError for feedback that the rules would refuse."""
        messages = self.messages or [*(self.prompt or ()), *(self.completion or ())]
        drafts = _drafts(messages)
        feedback = {
            draft.id: each.feedback for draft, each in zip(drafts, messages, strict=True) if each.feedback
        }
        if self.label is not None:
            if not drafts:
                raise ValueError("`label` has no message to rate")
            rating: Rating = "positive" if self.label else "negative"
            if feedback.setdefault(drafts[-1].id, RecordedFeedback(rating=rating)).rating != rating:
                raise ValueError("`label` disagrees with the last message's `feedback`")
        for number, draft in enumerate(drafts):
            if draft.id in feedback:
                _check_feedback(draft, feedback[draft.id], f"message {number + 1}", max_note_bytes)

        # From the meaning and not the bytes, so that a file saved another way gives the same ids.
        values = {id: (each.rating, each.note, each.category) for id, each in feedback.items()}
        contents = [(draft.id, draft.digest.hex(), draft.parent_id, draft.model) for draft in drafts]
        session_id = self.id or digest_of([self.title, contents, values]).hex()
        ratings = [Request(Slot(session_id, id), None, item_value(*value)) for id, value in values.items()]
        is_whole = bool(messages) and not messages[0].is_placed
        return Conversation(session_id, self.title, drafts, ratings, is_whole)


def _drafts(messages: list[RecordedMessage]) -> list[Draft]:
    drafts: list[Draft] = []
    for draft, _, _ in messages:
        draft.id = draft.id or digest_of([drafts[-1].id if drafts else None, draft.digest.hex()]).hex()[:16]
        drafts.append(draft)
    return drafts


def _check_feedback(draft: Draft, feedback: RecordedFeedback, name: str, max_note_bytes: int) -> None:
    if not draft.rateable:
        raise ValueError(f"{name} is rated, but only an assistant's answer with content can be")
    try:
        check_note(feedback.note, max_note_bytes)
    except NoteBlank:
        raise ValueError(f"the note on {name} is blank") from None
    except NoteTooLarge:
        raise ValueError(f"the note on {name} is over the limit of {max_note_bytes} bytes") from None
