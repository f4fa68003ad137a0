"""`oracle` and `baseline`: the functions that a benchmark declares under those names."""

import asyncio
import contextlib
import functools
from collections.abc import Callable, Collection
from typing import Any

from pytest_mmeval.answers.json_values import structure_in
from pytest_mmeval.data.sample import fields_of, variant_of, without_answer
from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.models.calls.sample import SampleCalls, sample_calls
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
        if name == "oracle":
            await _check_media(question, calls)
        call = AgentCall(question, CallClock(name), needs_history=False)
        return await call.ask(function, name, params={}, sample=sample)

    def is_bare(self, call: Call) -> bool:
        return call == "speak"


async def _check_media(question: Question, calls: SampleCalls) -> None:
    """The oracle checks the data, so media that a real model could not be given is an error for it too."""
    dataset = variant_of(calls.sample).dataset
    for media in (media for message in question.messages for media in message.media):
        if media.given or media.number:
            await asyncio.to_thread(media.inspect)
        elif media.kind == "audio" and dataset.transcript(fields_of(calls.sample)) is not None:
            continue
        elif media.kind in dataset.kinds_with_media:
            raise SampleError(f"{calls.sample.place}: it has no {media.kind}")
        else:
            calls.note(f"No row of {dataset.benchmark.name} has {media.kind}, so the oracle checked only the rest.")


@functools.lru_cache(maxsize=64)
def _declared(benchmark: Benchmark, name: str) -> Function:
    async def stated_answer(sample: Any, call: str, schema: Any = None) -> Any:
        if call != "speak":
            answer = sample[benchmark.answer[0]]
            # A CSV may hold an object as Python prints it, which is no JSON.
            if schema:
                with contextlib.suppress(ValueError):
                    return structure_in(answer)
            # Any one of several references is a perfect transcript.
            return answer[0] if call == "transcribe" and isinstance(answer, list) and answer else answer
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
