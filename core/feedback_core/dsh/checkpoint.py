"""How far a log has been mirrored. It is stored in the same commit as the rows that it accounts for."""

import zlib
from typing import BinaryIO, NamedTuple

import orjson

from feedback_core.dsh.paths import LogFile, Stamp
from feedback_core.store.mirrors import Mirror

_MARK_BYTES = 256


class Checkpoint(NamedTuple):
    """Stored as JSON under these names."""

    format: int
    offset: int  # The end of the last whole frame or line that was read.
    mark: int  # A checksum of the bytes just before it.
    next_seq: int = 0
    checksum: int = 0  # Of every line that was read.
    loose_lines: int = 0  # Those read beyond `offset`, out of a frame that had not ended.
    firm_checksum: int = 0  # Of the lines before them.
    reread_until: int = 0  # Feedback events below this seq may be in the store already.
    inode: int = 0
    size: int = -1  # With `modified`, the file's when it was last read to its end.
    modified: int = 0
    old_items: str = ""  # A digest of what the old feedback file held for this session.

    def encode(self) -> bytes:
        return orjson.dumps(self._asdict())

    @classmethod
    def of(cls, mirror: Mirror) -> "Checkpoint":
        assert mirror.checkpoint, "only the store's own sessions have none"
        return cls(**orjson.loads(mirror.checkpoint))

    @property
    def stamp(self) -> Stamp:
        return Stamp(self.inode, self.size, self.modified)

    def is_end_of(self, log: LogFile) -> bool:
        return self.format == log.format and self.stamp == log.stamp

    def is_in(self, log: LogFile) -> bool:
        """Whether this is the file that was read, as it was or after an append or the repair of its end."""
        resized = (self.format, self.inode) == (log.format, log.stamp.inode) and self.size != log.stamp.size
        return resized or self.is_end_of(log)


def mark_at(file: BinaryIO, offset: int) -> int:
    """Leaves the file's position where it was."""
    position = file.tell()
    file.seek(max(offset - _MARK_BYTES, 0))
    mark = zlib.crc32(file.read(min(offset, _MARK_BYTES)))
    file.seek(position)
    return mark
