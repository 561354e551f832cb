"""What a file's reader gives: a record with its place, or a fault."""

from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

MAX_RECORD_CHARACTERS = 32 * 1024 * 1024
TOO_LONG = f"a record may have at most {MAX_RECORD_CHARACTERS:,} characters"

_NAMES_LISTED = 20
_NAME_CHARACTERS = 60


class Entry(NamedTuple):
    line: int
    value: object = None
    fault: str | None = None
    number: int | None = None  # From 1, in an array, which may be all on one line.
    size: int = 0  # In characters of the file.


def listed(names: Collection[str]) -> str:
    """Keys or columns for a message, cut short since a file may have any."""
    shown = ", ".join(f"`{name[:_NAME_CHARACTERS]}`" for name in islice(names, _NAMES_LISTED))
    return f"{shown} and {len(names) - _NAMES_LISTED:,} more" if len(names) > _NAMES_LISTED else shown
