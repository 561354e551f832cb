"""Tells JSON from CSV by how a file begins, since a pipe has no name."""

import gzip
import re
import zlib
from collections.abc import Iterator
from typing import TextIO

from feedback_core.formats.imports.csv_files import csv_entries
from feedback_core.formats.imports.csv_header import describe_columns, find_header
from feedback_core.formats.imports.entries import Entry
from feedback_core.formats.imports.json_files import json_entries

_HEAD_CHARACTERS = 64 * 1024


def read_entries(file: TextIO) -> Iterator[Entry]:
    line = 1
    try:
        for entry in _entries(file.read(_HEAD_CHARACTERS).removeprefix("\ufeff"), file):
            line = entry.line
            yield entry
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        yield Entry(line, fault=f"the gzip data is damaged, so nothing after this line was read ({error})")


def _entries(head: str, file: TextIO) -> Iterator[Entry]:
    if head.startswith("PK\x03\x04"):
        yield Entry(1, fault="the file is a workbook or a zip archive; save it as CSV, or unpack it")
    elif "\0" in head.lstrip()[:4]:
        yield Entry(1, fault="the file is not UTF-8 text; save it as UTF-8")
    elif re.match(r"[\s\ufeff]*+([\[{]|$)", head):
        yield from json_entries(head, file)
    elif header := find_header(head):
        yield from csv_entries(header, head, file)
    elif re.search(r'^\s?\{"', head, re.MULTILINE):  # JSON Lines whose first line is bad.
        yield from json_entries(head, file)
    else:
        yield Entry(1, fault=f"the file is not JSON, and {describe_columns(head)}")
