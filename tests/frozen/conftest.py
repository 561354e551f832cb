import csv
import io

import pytest

from tests.frozen import FOLDERS, thaw
from tests.support.stand_in import StandIn


@pytest.fixture
async def receiver():
    """Stands at the URL of the store's webhook."""
    async with StandIn() as receiver:
        yield receiver


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def thawed(request, backend, store, tmp_path, receiver):
    """The test's store, as a released build left it."""
    postgres = request.getfixturevalue("postgres") if backend == "postgres" else None
    return thaw(request.param, backend, store, tmp_path, postgres, receiver.url)


def assert_same_file(text, recorded, format):
    for settings in (
        ',"server_label":"mail","server_url":"https://mcp.example/","authorization":"hush"',
        ',"max_uses":5',
    ):
        recorded = recorded.replace(settings, "")  # Of a tool that the provider runs, these are not kept.
    if format == "openai":  # It has only the tools that are functions.
        others = '{"type":"mcp"},{"type":"web_search_20250305","name":"web_search"}'
        recorded = recorded.replace(f",{others}", "").replace(f',"tools":[{others}]', "")
    if format == "csv":  # Columns may be added at the end.
        rows, old_rows = (list(csv.reader(io.StringIO(each, newline=""))) for each in (text, recorded))
        assert [row[: len(old_rows[0])] for row in rows] == old_rows
    elif format == "sft":  # It no longer has the answers that follow one rated down, as in these sessions.
        kept = [line for line in recorded.splitlines() if "Some text" not in line and "Answer 3" not in line]
        assert text.splitlines() == kept
    else:
        assert text == recorded


@pytest.fixture
def assert_whole(thawed, open_service, open_gateway, open_wire):
    """Checks that a store gives every answer that the released build gave."""

    async def assert_whole(store=thawed.store):
        wire = await open_wire(await open_gateway(await open_service(store, dsh_home=thawed.home)))
        for call in thawed.recorded["calls"]:
            found = await wire.value(call["method"], **call["params"])
            if call["method"] == "messageFeedback.export":
                assert_same_file(found["text"], call["result"]["text"], call["params"]["format"])
            else:
                assert found == call["result"], call["params"]

    return assert_whole


@pytest.fixture
def service():
    """Overrides the usual fixture, which would create the store before a dump could be loaded."""


@pytest.fixture
def store(new_store):
    """Overrides the usual fixture, for the same reason."""
    return new_store()
