"""What every shape of record is made of: models that account for each key that they are given."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from feedback_core.formats.imports.conversations import Conversation
from feedback_core.model.values import Json

Ignored = set[str]  # The keys whose values are not stored. Validation is given one as its context.


def filled_keys(values: Mapping[str, object], but: Iterable[str] = ()) -> list[str]:
    """The keys that it would be a loss to ignore."""
    return [key for key, value in values.items() if (value or value == 0) and key not in but]


class Part(BaseModel):
    """An object in a record. It notes the keys that it has no field for."""

    model_config = ConfigDict(extra="allow", defer_build=True, protected_namespaces=())
    path: ClassVar[str] = ""  # What the summary puts before its keys.
    redundant: ClassVar[tuple[str, ...]] = ()  # Keys that only repeat others, or describe the file.

    def model_post_init(self, ignored: Ignored) -> None:
        if self.model_extra:
            ignored.update(self.path + key for key in filled_keys(self.model_extra, but=self.redundant))


class Shape(Part):
    """A whole record."""

    @staticmethod
    @abstractmethod
    def matches(record: Json) -> bool:
        """Whether the record is meant to have this shape, however faulty it is."""

    @abstractmethod
    def conversation(self, ignored: Ignored) -> Conversation:
        """Raises ValueError."""
