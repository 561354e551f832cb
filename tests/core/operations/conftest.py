from types import SimpleNamespace

import pytest

from feedback_core.model.values import DAY_MS
from feedback_core.store import batch


@pytest.fixture
def clock(monkeypatch):
    """The store's clock, which stands at 2024-10-04T00:00Z until `now` is set."""
    clock = SimpleNamespace(now=20_000 * DAY_MS)
    monkeypatch.setattr(batch, "now_ms", lambda: clock.now)
    return clock


@pytest.fixture
def pages():
    async def pages(method, *args, **options):
        found = [await method(*args, **options)]
        while found[-1]["nextPage"] is not None:
            found.append(await method(*args, **options, page=found[-1]["nextPage"]))
        return found

    return pages
