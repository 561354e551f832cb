import pytest

from tests.frozen import FOLDERS, thaw


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def thawed(request, backend, store, tmp_path):
    """The test's store, as a released build left it."""
    postgres = request.getfixturevalue("postgres") if backend == "postgres" else None
    return thaw(request.param, backend, store, tmp_path, postgres)


@pytest.fixture
def assert_whole(thawed, open_service, open_gateway, open_wire):
    """Checks that a store gives every answer that the released build gave."""

    async def assert_whole(store=thawed.store):
        wire = await open_wire(await open_gateway(await open_service(store, dsh_home=thawed.home)))
        for call in thawed.recorded["calls"]:
            assert await wire.value(call["method"], **call["params"]) == call["result"], call["params"]

    return assert_whole


@pytest.fixture
def service():
    """Overrides the usual fixture, which would create the store before a dump could be loaded."""
