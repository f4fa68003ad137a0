"""The fixtures. They exist only in a run that has a benchmark; `sample` is each item's parameter."""

import pytest

from ..models.judge import Judge
from ..models.model import Model
from ..results.score import Score
from .execution import Executor

EXECUTOR = pytest.StashKey[Executor]()


@pytest.fixture(scope="session")
def model(request: pytest.FixtureRequest) -> Model:
    """The model that --model names. In a benchmark: `reply = await model.ask(sample.audio, "…")`."""
    return request.config.stash[EXECUTOR].roster.model


@pytest.fixture(scope="session")
def judge(request: pytest.FixtureRequest) -> Judge:
    """The judge that --judge names. In a benchmark: `await judge.ask("…?", reply=…, expected=…)`."""
    return request.config.stash[EXECUTOR].roster.judge


@pytest.fixture
def score(request: pytest.FixtureRequest) -> Score:
    """Records a benchmark sample's scores: `score.expect("accuracy", …)`."""
    executor = request.config.stash[EXECUTOR]
    if request.node not in executor.cases:
        pytest.fail("the `score` fixture is for @benchmark tests", pytrace=False)
    return executor.job_for(request.node).score
