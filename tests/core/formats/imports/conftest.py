import io
import json

import pytest


@pytest.fixture
def load(service):
    """Imports a file's text, or records, and returns what became of each."""

    async def load(*records):
        text = records[0] if isinstance(records[0], str) else "\n".join(map(json.dumps, records))
        return [each async for each in service.import_file(io.StringIO(text, newline=None))]

    return load


@pytest.fixture
def rows(service):
    """An export's rows, with each list of turns as its texts."""

    async def rows(format="jsonl"):
        found = [json.loads(line) for line in (await service.export(format))["text"].splitlines()]
        for row in found:
            for key in row.keys() & {"prompt", "completion", "chosen", "rejected"}:
                row[key] = [turn["content"] for turn in row[key]]
        return found

    return rows


@pytest.fixture
def rated(rows):
    """Each item as its conversation's texts, followed by those of its fields that are asked for."""

    async def rated(*fields):
        return [(row["prompt"] + row["completion"], *map(row.get, fields)) for row in await rows()]

    return rated
