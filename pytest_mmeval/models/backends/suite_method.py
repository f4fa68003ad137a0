"""`oracle` and `baseline`: the functions that a benchmark declares under those names."""

import functools
from collections.abc import Callable, Collection
from typing import Any

from pytest_mmeval.data.sample import without_answer
from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SetupError
from pytest_mmeval.models.calls.sample import sample_calls
from pytest_mmeval.models.functions import Function
from pytest_mmeval.models.messages import Call, Question
from pytest_mmeval.models.reply import Reply
from pytest_mmeval.models.timing.clock import CallClock

from .agent_call import OCCASIONAL, AgentCall, offered_names
from .backend import Backend, Capabilities


class SuiteMethod(Backend):
    capabilities = Capabilities(self_contained=True)
    roles = ("model",)

    def check(self, benchmark: Benchmark, media: Collection[str] = ()) -> None:
        _declared(benchmark, self._spec.kind)

    async def answer(self, question: Question, usable: Callable[[str], bool] | None = None) -> Reply:
        calls, name = sample_calls(), self._spec.kind
        sample = calls.sample if name == "oracle" else without_answer(calls.sample)
        function = _declared(calls.benchmark, name)
        call = AgentCall(question, CallClock(name), needs_history=False)
        return await call.ask(function, name, params={}, sample=sample)

    def is_bare(self, call: Call) -> bool:
        return call == "speak"


@functools.lru_cache(maxsize=64)
def _declared(benchmark: Benchmark, name: str) -> Function:
    async def stated_answer(sample: Any, call: str) -> Any:
        if call != "speak":
            return sample[benchmark.answer[0]]
        if "audio" not in benchmark.media_columns:
            raise SetupError(
                f"{benchmark.name} has no recording for the oracle to speak. Name its column with "
                "@benchmark(…, audio=…), or declare an oracle=… that returns an Audio."
            )
        return sample.audio

    function = benchmark.baseline
    if name == "oracle":
        function = benchmark.oracle or stated_answer
    if function is None:
        raise SetupError(f"{benchmark.name} has no baseline. Declare one with @benchmark(…, baseline=…).")
    return Function(function, ("sample", *offered_names()), f"{benchmark.name}'s {name}", OCCASIONAL)
