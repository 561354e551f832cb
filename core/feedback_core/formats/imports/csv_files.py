"""Streams the rows of a CSV.

It is read twice, because a rating or a date can be judged only by its whole column: a 1 is a thumb up among
zeros, and the worst mark among stars.
"""

import csv
import io
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from typing import TextIO

from feedback_core.formats.imports.csv_columns import DateColumn, RatingColumn
from feedback_core.formats.imports.csv_header import Header
from feedback_core.formats.imports.entries import MAX_RECORD_CHARACTERS, TOO_LONG, Entry, listed
from feedback_core.formats.imports.shapes.sheet import Cells

_ABOVE_HEADER = "(lines above the header)"


class _Refused(Exception):
    """A fault of the whole file."""

    def __init__(self, line: int, cause: object) -> None:
        self.entry = Entry(line, fault=f"{cause}; nothing was imported from this file")


def csv_entries(header: Header, head: str, file: TextIO) -> Iterator[Entry]:
    """`head` is what has been read of the file already."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    lines = _lines(head, file)
    has_title = any(line.strip(',;"\t\r\n ') for line in list(islice(lines, header.line))[:-1])
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="surrogatepass", newline="") as copy:
        try:
            copy.writelines(lines)
            copy.seek(0)
            dates = _survey(header, copy)
        except _Refused as refusal:
            yield refusal.entry
            return
        copy.seek(0)
        for line, row in _rows(header, copy):
            try:
                cells = _cells(header, row, dates) | ({_ABOVE_HEADER: True} if has_title else {})
                yield Entry(line, Cells(cells), size=sum(map(len, row)))
            except ValueError as error:
                yield Entry(line, fault=str(error))


def _lines(head: str, file: TextIO) -> Iterator[str]:
    start = io.StringIO(head + file.readline(MAX_RECORD_CHARACTERS), newline="")
    for number, line in enumerate(chain(start, iter(lambda: file.readline(MAX_RECORD_CHARACTERS), "")), 1):
        if len(line) >= MAX_RECORD_CHARACTERS:
            raise _Refused(number, TOO_LONG)
        yield line


def _rows(header: Header, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    """Each with its first line. Files that were joined repeat their header."""
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    line = header.line + 1
    try:
        for row in reader:
            bare = [cell.lstrip("\ufeff").strip() for cell in row]
            if any(bare) and bare != header.names:
                yield line, row
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise _Refused(line, f"not valid CSV ({error}); check the quotes of this row") from None


def _survey(header: Header, lines: Iterable[str]) -> DateColumn:
    if header.repeated:
        raise _Refused(header.line, f"more than one column is named {listed(header.repeated)}")
    ratings, dates = RatingColumn(), DateColumn()
    for line, row in _rows(header, lines):
        if not _overflows(header, row):
            fields = _fields(header, row)
            try:
                ratings.see(fields["rating"])
                dates.see(fields.get("date", ""), line)
            except ValueError as error:
                raise _Refused(line, error) from None
    if doubt := dates.doubt:
        raise _Refused(*doubt)
    return dates


def _overflows(header: Header, row: list[str]) -> bool:
    return any(cell.strip() for cell in row[len(header.names) :])


def _fields(header: Header, row: list[str]) -> dict[str, str]:
    return {field: row[column] if column < len(row) else "" for field, column in header.columns.items()}


def _cells(header: Header, row: list[str], dates: DateColumn) -> dict[str, object]:
    if _overflows(header, row):
        raise ValueError(
            f"the row has more cells than the header; quote text that holds {header.separator!r}"
        )
    others = {
        name or f"(column {column + 1})": cell.strip()
        for column, (name, cell) in enumerate(zip_longest(header.names, row, fillvalue=""))
        if column not in header.columns.values()
    }
    fields = _fields(header, row)
    rating, date = RatingColumn.read(fields["rating"]), dates.read(fields.get("date", ""))
    return {**others, **fields, "rating": rating, "date": date}
