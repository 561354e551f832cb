import asyncio
import gc
import itertools
import os
import shutil
import signal
from contextlib import AsyncExitStack, ExitStack

import pytest
from hypothesis import HealthCheck, settings
from websockets.asyncio.client import connect

from feedback_core import FeedbackService
from feedback_gateway.client import Client
from feedback_gateway.server import Gateway, Settings
from tests.support import TIMEOUT
from tests.support.marks import slow
from tests.support.postgres import PostgresServer, find_binaries
from tests.support.processes import GatewayProcess
from tests.support.wire import Wire

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and the programs that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_itemcollected(item):
    if "chromium" in item.fixturenames:
        item.add_marker(slow)


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would walk all the tests and their imports.


def pytest_runtest_makereport(item, call):
    """With TEST_NO_SKIPS set, a missing PostgreSQL or browser fails the run."""
    if os.environ.get("TEST_NO_SKIPS") and call.excinfo and call.excinfo.errisinstance(pytest.skip.Exception):
        report = pytest.TestReport.from_item_and_call(item, call)
        report.outcome, report.longrepr = "failed", f"would be skipped: {call.excinfo.value}"
        return report
    return None


@pytest.fixture(scope="session")
def postgres():
    """A server that tests share. Don't stop it. Its hundreds of databases need never reach the disk."""
    if not find_binaries():
        pytest.skip("PostgreSQL's initdb is not installed")
    with PostgresServer(fsync="off") as server:
        yield server


def _create_store(location):
    async def create():
        await (await FeedbackService(location, max_note_bytes=1).open()).close()

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:  # It leaves pytest's loop alone.
        runner.run(create())


@pytest.fixture(scope="session")
def postgres_template(postgres):
    postgres.sql("CREATE DATABASE migrated")
    _create_store(postgres.url("migrated"))
    return "migrated"


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    _create_store(path := tmp_path_factory.mktemp("template") / "migrated.db")
    return path


@pytest.fixture
def backend():
    """The kind of store. `tests.support.marks.both_stores` runs a test on each."""
    return "sqlite"


@pytest.fixture
def new_store(backend, tmp_path, request):
    if backend == "postgres":
        postgres = request.getfixturevalue("postgres")
        postgres.release_databases()  # The last test's. Files that have reached the disk are slow to remove.
        return postgres.new_database
    numbers = itertools.count()
    return lambda: str(tmp_path / f"store-{next(numbers)}.db")


@pytest.fixture
def store(backend, new_store, request):
    """Where there is no store yet. If `service` would create one, it is a copy, which is much quicker."""
    if "service" not in request.fixturenames:
        return new_store()
    template = request.getfixturevalue(f"{backend}_template")
    return new_store(template) if backend == "postgres" else shutil.copy(template, new_store())


@pytest.fixture
async def cleanup():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def open_service(store, cleanup):
    """Opens one more service on the test's store."""

    async def open(location=store, max_note_bytes=8192, **options):
        return await cleanup.enter_async_context(
            FeedbackService(location, max_note_bytes=max_note_bytes, **options)
        )

    return open


@pytest.fixture
async def service(open_service):
    return await open_service()


@pytest.fixture
def open_gateway(service, cleanup):
    """Starts a gateway in this process, with any settings."""

    async def open(service=service, **options):
        return await cleanup.enter_async_context(Gateway(service, Settings(**{"port": 0} | options)))

    return open


@pytest.fixture
async def gateway(open_gateway):
    return await open_gateway()


@pytest.fixture
def open_client(cleanup):
    async def open(gateway, **options):
        return await cleanup.enter_async_context(Client(gateway.url, **{"timeout": TIMEOUT} | options))

    return open


@pytest.fixture
async def client(gateway, open_client):
    return await open_client(gateway)


@pytest.fixture
def open_wire(cleanup):
    async def open(gateway, token=None, **options):
        headers = {"Authorization": f"Bearer {token}"} if token else None
        wire = Wire(await connect(gateway.url, additional_headers=headers, max_size=None, **options))
        cleanup.push_async_callback(wire.abort)
        return wire

    return open


@pytest.fixture
async def wire(gateway, open_wire):
    return await open_wire(gateway)


@pytest.fixture
def spawn(store):
    """Starts `feedback-gateway serve` with any flags, as a process of its own on the test's store."""
    with ExitStack() as stack:
        yield lambda *flags, store=store, **options: stack.enter_context(
            GatewayProcess(store, *flags, **{"forked": not options} | options)
        )
