# This file loads in `pytest --model=…` too, so it imports nothing that a plain install lacks.
import compileall
import os
from pathlib import Path

import pytest

from support.hub_server import HubServer
from support.project import CHECKOUT, Project
from support.server import Server


def pytest_configure(config):
    if not config.getoption("mmeval_model"):
        from hypothesis import settings

        settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
        settings.load_profile("seeded")
        # Hundreds of runs import these, and none of them writes bytecode.
        compileall.compile_dir(CHECKOUT / "pytest_mmeval", quiet=2)


def pytest_ignore_collect(collection_path, config):
    return (collection_path.name == "live" and "live" not in config.option.markexpr) or None


def pytest_collection_modifyitems(items, config):
    if "slow" not in config.option.markexpr:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


@pytest.fixture
def project(tmp_path):
    """An empty folder to run pytest in."""
    return Project(tmp_path)


@pytest.fixture
def serve():
    """Starts loopback servers: `serve(lambda request: "the reply")`."""
    servers = []

    def start(respond=lambda request: "A", **options):
        servers.append(Server(respond, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def hub(serve, project):
    """A loopback Hub, which the project's runs use."""
    hub = HubServer()
    hub.server = serve(hub.respond)
    project.env["HF_ENDPOINT"] = hub.server.origin
    return hub


@pytest.fixture(scope="session")
def reference():
    """Real data that may not be redistributed."""
    folder = os.environ.get("MMEVAL_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("MMEVAL_REFERENCE_DATA names no folder of reference data")
    return Path(folder).resolve()


@pytest.fixture(params=[0, 2], ids=["alone", "xdist"])
def workers(request):
    """The arguments for a run without workers, and for one with two."""
    return ["-n", str(request.param)]
