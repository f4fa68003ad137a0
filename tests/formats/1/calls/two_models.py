import pytest
from calls import test_styled  # noqa: F401


@pytest.fixture(scope="session", params=[{"wrong": "q1"}, {"wrong": "q2"}], ids=["old", "new"])
def model(request):
    return lambda prompt: "no" if prompt.startswith(request.param["wrong"]) else "yes"
