"""A record of an import file: one conversation, perhaps with ratings."""

from typing import Annotated, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, Field, PlainValidator, model_validator

from feedback_core.formats.imports.feedback import Recorded, RecordedItem, RecordedReview
from feedback_core.formats.imports.values import AS_TYPED, LooseId, OptionalId, as_typed
from feedback_core.formats.messages import Tools, read_draft
from feedback_core.model.context import Context, MetadataPatch
from feedback_core.model.errors import NoteBlank, NoteTooLarge
from feedback_core.model.items import Rating
from feedback_core.model.messages import Draft, ModelName, digest_of
from feedback_core.model.rules import MAX_CORRECTION_BYTES, check_note
from feedback_core.model.values import Json, Text

_CONTENT_KEYS = frozenset({"content", "parts", "tool_calls", "reasoning_content"})


class _Rated(BaseModel):
    """Puts `feedback` in the path of an error."""

    feedback: RecordedItem


class _RatedBySeveral(BaseModel):
    feedback: list[RecordedItem]


class _Reviewed(BaseModel):
    review: RecordedReview


class RecordedMessage(NamedTuple):
    draft: Draft
    feedback: list[Recorded]
    is_placed: bool  # The file gives it an id or a parent.


def _read_message(message: object) -> RecordedMessage:
    if not isinstance(message, dict):
        raise ValueError("a message must be an object")
    strict = message.copy()
    if "role" in message:
        strict["role"] = as_typed(message["role"])
    for key in ("id", "parentId"):
        if type(message.get(key)) is int:
            strict[key] = str(message[key])
    draft = read_draft(strict)
    # Nothing streams into a file, so a role with no content is a misnamed column and not a placeholder.
    lacks_content = "role" in message and _CONTENT_KEYS.isdisjoint(message)
    if lacks_content and all(block.get("text") == "" for block in draft.content):
        raise ValueError("a message needs `content`")
    feedback: list[Recorded] = []
    if isinstance(message.get("feedback"), list):
        feedback += _RatedBySeveral.model_validate(message).feedback
    elif message.get("feedback") is not None:
        feedback.append(_Rated.model_validate(message).feedback)
    if message.get("review") is not None:
        feedback.append(_Reviewed.model_validate(message).review)
    return RecordedMessage(draft, feedback, bool(draft.id or draft.parent_id))


def _turns(role: str) -> BeforeValidator:
    """KTO's standard shape has plain text where its conversational one has messages."""
    return BeforeValidator(
        lambda value: [{"role": role, "content": value}] if isinstance(value, str) else value
    )


Messages = Annotated[list[Annotated[RecordedMessage, PlainValidator(_read_message)]], Field(fail_fast=True)]


class Conversation(NamedTuple):
    session_id: str
    context: Context
    drafts: list[Draft]
    feedback: list[tuple[Draft, Recorded]]
    is_whole: bool  # Its first message has no id or parent, so it cannot be meant to continue a session.


class Record(BaseModel):
    id: LooseId | None = None
    title: Text | None = None
    system: Annotated[Messages | None, _turns("system")] = None
    model: ModelName | None = None
    userId: OptionalId = None
    metadata: MetadataPatch | None = None
    tools: Tools | None = None
    messages: Messages | None = None
    prompt: Annotated[Messages | None, _turns("user")] = None
    completion: Annotated[Messages | None, _turns("assistant")] = None
    label: Annotated[bool | None, AS_TYPED] = None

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
        messages = [*(self.system or ()), *messages]
        drafts = _drafts(messages)
        if self.label is not None:
            if not drafts:
                raise ValueError("`label` has no message to rate")
            rating: Rating = "positive" if self.label else "negative"
            shared = [each for each in messages[-1].feedback if not (each.is_review or each.rater)]
            if not shared:
                messages[-1].feedback.append(RecordedItem(rating=rating))
            elif shared[0].value["rating"] != rating:
                raise ValueError("`label` disagrees with the last message's `feedback`")
        for number, (draft, given, _) in enumerate(messages, 1):
            for each in given:
                _check_feedback(draft, each, f"message {number}", max_note_bytes)
        feedback = [(draft, each) for draft, given, _ in messages for each in given]

        # From the meaning and not the bytes, so that a file saved another way gives the same ids.
        values = {draft.id: list(each.value.values()) for draft, each in feedback}
        contents = [(draft.id, draft.digest.hex(), draft.parent_id, draft.model) for draft in drafts]
        session_id = self.id or digest_of([self.title, contents, values]).hex()
        for draft in drafts:
            if draft.is_answer:
                draft.model = draft.model or self.model
        is_whole = bool(messages) and not messages[0].is_placed
        context = Context(self.title, self.userId, self.metadata, self.tools)
        return Conversation(session_id, context, drafts, feedback, is_whole)


def _drafts(messages: list[RecordedMessage]) -> list[Draft]:
    drafts: list[Draft] = []
    for draft, _, _ in messages:
        draft.id = draft.id or digest_of([drafts[-1].id if drafts else None, draft.digest.hex()]).hex()[:16]
        drafts.append(draft)
    return drafts


def _check_feedback(draft: Draft, feedback: Recorded, name: str, max_note_bytes: int) -> None:
    if not draft.rateable:
        raise ValueError(f"{name} is rated, but only an assistant's answer with content can be")
    try:
        check_note(feedback.value.get("note") or feedback.value.get("comment"), max_note_bytes)
        check_note(feedback.value.get("correction"), MAX_CORRECTION_BYTES)
    except NoteBlank:
        raise ValueError(f"the note on {name} is blank") from None
    except NoteTooLarge:
        raise ValueError(f"the note on {name} is over the limit of {max_note_bytes} bytes") from None
