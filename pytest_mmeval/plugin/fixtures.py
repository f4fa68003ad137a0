"""The fixtures. They exist only in a run that has a benchmark; `sample` is each item's parameter."""

from types import ModuleType

import pytest

from pytest_mmeval.metrics.score import Score
from pytest_mmeval.models.judge.judge import Judge
from pytest_mmeval.models.model import Model
from pytest_mmeval.models.transcriber import Transcriber

from .execute.executor import Executor


def make_fixtures(executor: Executor) -> ModuleType:
    """The fixtures close over the executor: finding it through `request` would double each item's setup time."""

    @pytest.fixture(scope="session")
    def model(request: pytest.FixtureRequest) -> Model:
        """The model that --model names. In a benchmark: `reply = await model.ask(sample.audio, "…")`."""
        # Under --versus, the parameter is the name of this item's model.
        return executor.factory.for_model(getattr(request, "param", None)).model

    @pytest.fixture(scope="session")
    def judge() -> Judge:
        """The judge that --judge names. In a benchmark: `await judge.ask("…?", reply=…, expected=…)`."""
        return executor.factory.judge

    @pytest.fixture(scope="session")
    def stt() -> Transcriber:
        """The speech recogniser that --stt names. In a benchmark: `text = await stt.transcribe(reply.audio)`."""
        return executor.factory.stt

    @pytest.fixture
    def score() -> Score:
        """Records a benchmark sample's scores: `score.expect("accuracy", …)`."""
        if executor.current is None or executor.current not in executor.cases:
            pytest.fail("the `score` fixture is for @benchmark tests", pytrace=False)
        return executor.job_for(executor.current).score

    plugin = ModuleType(__name__)
    vars(plugin).update(model=model, judge=judge, stt=stt, score=score)
    return plugin
