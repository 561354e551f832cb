"""The only code that writes to a log. It blocks, and the caller holds dsh's lock."""

import os
import sys
from pathlib import Path

import orjson

from feedback_core.dsh.checkpoint import Checkpoint
from feedback_core.dsh.container import encode, read_batches
from feedback_core.dsh.paths import LogFile
from feedback_core.model.errors import SessionLocked
from feedback_core.model.values import Json


def append_event(log: LogFile, end: Checkpoint, event: Json) -> None:
    """Repairs a torn tail as dsh does, appends, and syncs. A failure leaves the file as it was."""
    with log.path.open("r+b", buffering=0) as file:
        descriptor = file.fileno()
        if not end.is_end_of(log.as_opened(file)):
            raise SessionLocked("another program is writing the log without its lock")
        file.seek(end.offset)
        tail = file.readall()
        salvaged = []
        if end.loose_lines:
            salvaged = [
                line for batch in read_batches(file, end.offset, log.compressed) for line in batch.lines
            ]
        line = orjson.dumps(event, option=orjson.OPT_APPEND_NEWLINE)
        try:
            _end_with(
                descriptor, end.offset, encode(salvaged, log.compressed) + encode([line], log.compressed)
            )
        except OSError:
            _end_with(descriptor, end.offset, tail)
            raise


def _end_with(descriptor: int, offset: int, data: bytes) -> None:
    if os.fstat(descriptor).st_size != offset:
        os.ftruncate(descriptor, offset)
    while data:
        written = os.pwrite(descriptor, data, offset)
        offset, data = offset + written, data[written:]
    os.fsync(descriptor)


def make_durable(path: Path) -> None:
    """What we read may still be only in the kernel's cache."""
    if sys.platform != "win32":  # There it would take opening the log for writing.
        with path.open("rb") as file:
            os.fsync(file.fileno())
