"""Builds the run's model and judge from their specs, and checks them before any call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SetupError
from pytest_mmeval.jsonio import dumps

from .backends.agent import Agent, AgentIdentity
from .backends.answer_file import AnswerFile
from .backends.backend import Backend, Capabilities
from .backends.server import ServerModel
from .backends.suite_method import SuiteMethod
from .calls.run import Calls
from .functions import import_function
from .judge.judge import DEFAULT_JUDGE, Judge
from .messages import Call
from .model import Model
from .protocols.apis import APIS
from .spec import Spec, parse_spec
from .transcriber import Transcriber

_BACKENDS: dict[str, type[Backend]] = {
    "chat": ServerModel,
    "agent": Agent,
    "file": AnswerFile,
    "oracle": SuiteMethod,
    "baseline": SuiteMethod,
}


def capabilities_of(kind: str) -> Capabilities:
    """For a spec's kind, without building its backend: that may import the user's code."""
    return _BACKENDS[kind].capabilities


def _has_methods(value: object, role: str) -> bool:
    """Whether it has one of those by which a body asks the fixture."""
    names = get_args(Call) if role == "model" else ("ask", "rate")
    return any(callable(getattr(value, name, None)) for name in names)


@dataclass
class ModelFactory:
    """Builds each of them once, when it is first needed."""

    calls: Calls
    model_spec: Spec | None
    stt_spec: Spec | None
    chosen_judge: Spec | None
    api: str | None
    params: Mapping[str, Any]
    judge_params: Mapping[str, Any]
    stt_params: Mapping[str, Any]
    system: str | None
    blind: bool
    silence: bool
    # Where `py:` modules are looked for; `file:` paths are relative to the first.
    folders: Sequence[Path]
    judge_api: str | None = None
    stream: bool = False
    _adopted: dict[tuple[str, int, str], tuple[object, Any]] = field(default_factory=dict)

    @cached_property
    def model(self) -> Model:
        if self.model_spec is None:
            raise SetupError("there is no model to evaluate: pass --model=SPEC")
        return self._model(self.model_spec)

    @cached_property
    def judge_spec(self) -> Spec:
        offline = self.model_spec is not None and capabilities_of(self.model_spec.kind).self_contained
        return self.chosen_judge or parse_spec("rules" if offline else DEFAULT_JUDGE, "judge")

    @cached_property
    def judge(self) -> Judge:
        return self._judge(self.judge_spec)

    @cached_property
    def stt(self) -> Transcriber:
        if self.stt_spec is None or self._transcriber is None:
            raise SetupError("the `stt` fixture needs a speech recogniser: pass --stt=SPEC")
        return Transcriber(self.stt_spec.text, self._transcriber)

    @property
    def stt_label(self) -> str:
        """The recogniser with its parameters."""
        params = f" {dumps(self.stt_params, sort_keys=True).decode()}" if self.stt_params else ""
        return self.stt_spec.text + params if self.stt_spec else ""

    def hears_through_text(self, takes_stt: bool) -> bool:
        """Whether a model on a server gets transcripts in the place of clips."""
        is_server = self.model_spec is not None and self.model_spec.kind == "chat"
        return bool((self.stt_spec and not takes_stt) or (is_server and self.api and APIS[self.api].is_agent))

    def check_model(self, benchmark: Benchmark, *, has_transcripts: bool = False, takes_stt: bool = False) -> None:
        """`has_transcripts` says that each sample which is to run, and has a clip, has a transcript of its own."""
        as_text = (self.stt_spec and not takes_stt) or (has_transcripts and self.hears_through_text(takes_stt))
        sent = () if self.blind else benchmark.media_columns.keys() - ({"audio"} if as_text else set())
        self.model._backend.check(benchmark, sent)

    def check_transcriber(self, benchmark: Benchmark) -> None:
        if self._transcriber:
            self._transcriber.check(benchmark)

    def check_judge(self, benchmark: Benchmark) -> None:
        if backend := self.judge._backend:
            try:
                backend.check(benchmark)
            except SetupError as error:
                raise SetupError(f"{error} Or judge offline with --judge=rules.") from None

    def adopt(self, role: str, value: object, label: str, parameters: str, *, wraps_ours: bool) -> Any:
        """What a body gets for an overriding fixture's value: a spec, a function, or an object with `ask`.

        `parameters` stands for those of the test's that the fixture depends on.
        """
        if isinstance(value, Model | Judge) or (_has_methods(value, role) and (wraps_ours or role == "judge")):
            return value
        key = role, id(value), "" if isinstance(value, str) else parameters
        if key not in self._adopted:
            # Keeping the value keeps its id from being used again.
            self._adopted[key] = value, self._adapted(role, value, label, parameters, wraps_ours)
        return self._adopted[key][1]

    def _adapted(self, role: str, value: Any, label: str, parameters: str, wraps_ours: bool) -> Any:
        if isinstance(value, str):
            return (self._model if role == "model" else self._judge)(parse_spec(value, role))
        # The fixture may read --model or --judge, so replies that it gave under another value must not be reused.
        spec = self.model_spec if role == "model" else self.chosen_judge
        wraps = spec.text if spec and wraps_ours and role == "model" else None
        identity = AgentIdentity(f"{label} ({spec.text})" if spec else label, parameters, wraps)
        params = self.params if role == "model" else self.judge_params
        if _has_methods(value, role):
            agent = Agent.of_object(value, role, identity, self.calls.traffic, self._streams(role))
        elif callable(value):
            agent = Agent(value, role, identity, self.calls.traffic, params, self._streams(role))
        else:
            raise SetupError(
                f"{label} is a {type(value).__name__}, which a benchmark cannot ask. "
                "Return a model spec, a function of the prompt, or an object with an `ask` method."
            )
        if role == "judge":
            return Judge(label, agent)
        return Model(label, "agent", agent, self._transcriber, self.system, self.blind, self.silence)

    def _model(self, spec: Spec) -> Model:
        return Model(
            spec.text,
            spec.kind,
            self._backend(spec, self.params),
            self._transcriber,
            self.system,
            self.blind,
            self.silence,
        )

    def _judge(self, spec: Spec) -> Judge:
        return Judge(spec.text, None if spec.kind == "rules" else self._backend(spec, self.judge_params))

    def _backend(self, spec: Spec, params: Mapping[str, Any]) -> Backend:
        match spec.kind:
            case "chat":
                api = {"model": self.api, "judge": self.judge_api or "chat", "stt": "transcription"}[spec.role]
                return ServerModel(spec, api, self.calls, params, self._streams(spec.role))
            case "agent":
                function, identity = import_function(spec, self.folders), AgentIdentity(spec.text)
                return Agent(function, spec.role, identity, self.calls.traffic, params, self._streams(spec.role))
        return AnswerFile(spec.target, self.folders[0]) if spec.kind == "file" else SuiteMethod(spec.kind)

    def _streams(self, role: str) -> bool:
        return self.stream and role == "model"

    @cached_property
    def _transcriber(self) -> Backend | None:
        return self._backend(self.stt_spec, self.stt_params) if self.stt_spec else None
