import itertools
from functools import partial

import pytest

from feedback_core.delivery.otlp import progress
from tests.support import eventually
from tests.support.collector import Collector


@pytest.fixture
def collector(cleanup):
    return cleanup.enter_context(Collector())


@pytest.fixture
def open_sending(collector, open_service):
    return partial(open_service, otlp_endpoint=collector.url)


@pytest.fixture
async def service(open_sending):
    return await open_sending()


@pytest.fixture
def sent(collector):
    """The outline of what has arrived since the last call, once nothing is left to send."""
    seen = 0

    async def sent(service):
        nonlocal seen

        async def caught_up():
            return not await service._store.database.look_up(progress.TelemetryLease().is_behind)

        await eventually(caught_up)
        news = collector.outline[seen:]
        seen += len(news)
        return " ".join(news)

    return sent


@pytest.fixture
def rate():
    """Makes a put that changes something, whatever the message's item was."""
    numbers = itertools.count()

    async def rate(service, session="s", message="a1", rating="positive", **fields):
        versions = {item["messageId"]: item["version"] for item in await service.list(session)}
        fields.setdefault("note", f"Note {next(numbers)}")
        return await service.put(session, message, rating, if_version=versions.get(message), **fields)

    return rate
