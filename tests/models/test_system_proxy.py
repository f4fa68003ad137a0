"""On macOS and Windows, `urllib` gives the system's proxy where no variable names one. Nothing here connects."""

import os
import urllib.request

import pytest

from pytest_mmeval.models.http.network import proxy_for

PROXY = "http://proxy.test:3128"


@pytest.mark.parametrize(
    ("host", "proxy"),
    [
        *((host, None) for host in ("localhost", "gpu.localhost", "127.0.0.1", "127.8.0.1", "[::1]", "0.0.0.0")),
        ("excepted.test", None),
        ("elsewhere.test", PROXY),
        ("localhost.test", PROXY),
    ],
)
def test_the_systems_proxy_gets_nothing_for_this_machine_or_its_own_exceptions(monkeypatch, host, proxy):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(urllib.request, "getproxies", lambda: {"http": PROXY})
    monkeypatch.setattr(urllib.request, "proxy_bypass", lambda host: host == "excepted.test")
    assert proxy_for(f"http://{host}:8000/v1") == proxy
