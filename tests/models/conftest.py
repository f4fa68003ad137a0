import pytest

from pytest_mmeval.models.calls import retries
from support.realtime import RealtimeServer


@pytest.fixture
def realtime(monkeypatch):
    """A loopback Realtime server, which says "yes"."""
    monkeypatch.setattr(retries, "_FIRST_PAUSE", 0.001)
    server = RealtimeServer()
    yield server
    server.close()
