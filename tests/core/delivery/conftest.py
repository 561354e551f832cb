import pytest

from feedback_core.delivery import reader


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    monkeypatch.setattr(reader, "GATHER_SECONDS", 0)
    monkeypatch.setattr(reader, "FIRST_PAUSE_SECONDS", 0.005)
    monkeypatch.setattr(reader, "MAX_PAUSE_SECONDS", 0.02)
