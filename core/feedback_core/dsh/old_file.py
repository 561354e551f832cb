"""storages/message_feedback.json, where dsh kept feedback before its logs did. We only read it."""

import codecs
import logging
from pathlib import Path
from typing import NamedTuple

from feedback_core.dsh.events import is_item
from feedback_core.dsh.header import life_of
from feedback_core.dsh.parsing import parse_json
from feedback_core.dsh.paths import Stamp
from feedback_core.model.errors import LogUnreadable
from feedback_core.model.items import Item
from feedback_core.model.messages import digest_of

logger = logging.getLogger(__name__)

_MALFORMED = (KeyError, TypeError, AttributeError)


class OldItems(NamedTuple):
    life: str
    items: list[Item]
    whole: bool  # If not, an item that is missing may only be damaged.
    digest: str


OldRows = dict[str, OldItems]  # By session id.


class OldFile:
    def __init__(self, home: Path) -> None:
        self._path = home / "storages" / "message_feedback.json"
        self._loaded: tuple[Stamp | None, OldRows] = None, {}

    def stamp(self) -> Stamp | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return Stamp.of(status)._replace(modified=status.st_ctime_ns)  # Which mended permissions move too.

    def loaded_rows(self) -> OldRows | None:
        """None if the file has to be read."""
        stamp, rows = self._loaded
        return rows if stamp == self.stamp() else None

    def rows(self) -> OldRows:
        """Blocks. A file that is missing or unreadable says nothing, and takes no item away."""
        if (stamp := self.stamp()) != self._loaded[0]:
            try:
                self._loaded = stamp, _parse(self._path.read_bytes()) if stamp else {}
            except (OSError, LogUnreadable, *_MALFORMED):
                logger.warning("%s cannot be read, so its items are missing until it can", self._path)
                self._loaded = stamp, {}
        return self._loaded[1]


def _parse(text: bytes) -> OldRows:
    rows: OldRows = {}
    tables = parse_json(text.removeprefix(codecs.BOM_UTF8))["tables"]
    for session_id, row in tables.get("sessions", {}).items():
        try:
            items = [item for item in row["items"] if is_item(item)]
            life = life_of(row["session"]["createdAt"], row["session"].get("cwd"))
            whole = items == row["items"]
            rows[session_id] = OldItems(life, items, whole, digest_of([items, whole]).hex())
        except _MALFORMED:
            logger.warning("the old feedback file has a malformed entry for the session %r", session_id)
            continue
        if not whole:
            logger.warning("the old feedback file has invalid items for the session %r", session_id)
    return rows
