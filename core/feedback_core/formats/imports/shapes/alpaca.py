"""Alpaca's `instruction`, `input` and `output`, with the keys that LLaMA-Factory adds."""

from feedback_core.formats.imports.chats import LabelledChat
from feedback_core.formats.imports.conversations import Conversation, RecordedMessage
from feedback_core.formats.imports.messages import said
from feedback_core.formats.imports.shape import Ignored, Part
from feedback_core.model.values import Json, Text


class Instruction(Part):
    """The prompt, which preference rows have too."""

    instruction: Text | None = None
    input: Text | None = None
    history: list[tuple[Text, Text]] | None = None

    def asked(self) -> list[RecordedMessage]:
        question = "\n".join(filter(None, [self.instruction, self.input]))
        earlier = [
            said(role, text)
            for exchange in self.history or ()
            for role, text in zip(("user", "assistant"), exchange, strict=True)
        ]
        return [*earlier, said("user", question)] if question else earlier


class Record(LabelledChat, Instruction):
    output: Text

    @staticmethod
    def matches(record: Json) -> bool:
        return "instruction" in record and "output" in record

    def conversation(self, ignored: Ignored) -> Conversation:
        return self.labelled([*self.asked(), said("assistant", self.output)], ignored)
