"""Builds the run's model and judge from their specs, and checks them before any call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SetupError

from .backends.agent import Agent, SuiteMethod
from .backends.answer_file import AnswerFile
from .backends.server import Chat
from .calls import Calls
from .functions import import_function
from .judge import DEFAULT_JUDGE, Judge
from .model import Backend, Listener, Model
from .spec import Spec, parse_spec
from .wire.transcription import Transcriber


@dataclass
class ModelFactory:
    calls: Calls
    model_spec: Spec | None
    stt_spec: Spec | None
    chosen_judge: Spec | None
    params: Mapping[str, Any]
    judge_params: Mapping[str, Any]
    system: str | None
    blind: bool
    # Where `py:` modules are looked for; `file:` paths are relative to the first.
    folders: Sequence[Path]
    _adopted: dict[int, tuple[object, Any]] = field(default_factory=dict)

    @cached_property
    def model(self) -> Model:
        if self.model_spec is None:
            raise SetupError("there is no model to evaluate: pass --model=SPEC")
        return self._model(self.model_spec)

    @cached_property
    def judge_spec(self) -> Spec:
        offline = self.model_spec is not None and self.model_spec.kind in ("oracle", "baseline")
        return self.chosen_judge or parse_spec("rules" if offline else DEFAULT_JUDGE, "judge")

    @cached_property
    def judge(self) -> Judge:
        return self._judge(self.judge_spec)

    def check_model(self, benchmark: Benchmark) -> None:
        backend = self.model._backend
        if isinstance(backend, AnswerFile | SuiteMethod):
            backend.check(benchmark)
        elif isinstance(backend, Chat):
            backend.check_key()
            if benchmark.audio and not self.stt_spec and not self.blind:
                backend.check_hears()

    def check_listener(self) -> None:
        if isinstance(self._listener, Transcriber):
            self._listener.check_key()

    def check_judge(self) -> None:
        if isinstance(backend := self.judge._backend, Chat):
            try:
                backend.check_key()
            except SetupError as error:
                raise SetupError(f"{error} Or judge offline with --judge=rules.") from None

    def adopt(self, role: str, value: object, label: str, *, wraps_ours: bool) -> Any:
        """What a body gets for an overriding fixture's value: a spec, a function, or an object with `ask`."""
        has_ask = callable(getattr(value, "ask", None))
        if isinstance(value, Model | Judge) or (has_ask and (wraps_ours or role == "judge")):
            return value
        if id(value) not in self._adopted:
            # Keeping the value keeps its id from being used again.
            self._adopted[id(value)] = value, self._adapted(role, value, label)
        return self._adopted[id(value)][1]

    def _adapted(self, role: str, value: Any, label: str) -> Any:
        if isinstance(value, str):
            return (self._model if role == "model" else self._judge)(parse_spec(value, role))
        # The fixture may well depend on these, so a change in them must not meet an old reply.
        spec = self.model_spec if role == "model" else self.chosen_judge
        identity = f"{label} ({spec.text})" if spec else label
        if callable(getattr(value, "ask", None)):
            agent = Agent.of_object(value, role, identity, self.calls)
        elif callable(value):
            agent = Agent(value, role, identity, self.calls, self.params if role == "model" else self.judge_params)
        else:
            raise SetupError(
                f"{label} is a {type(value).__name__}, which a benchmark cannot ask. "
                "Return a model spec, a function of the prompt, or an object with an `ask` method."
            )
        if role == "judge":
            return Judge(label, agent)
        return Model(label, "agent", agent, self._listener, self.system, self.blind)

    def _model(self, spec: Spec) -> Model:
        backend: Backend
        if spec.kind == "file":
            backend = AnswerFile(spec.target, self.folders[0])
        elif spec.kind in ("oracle", "baseline"):
            backend = SuiteMethod(spec.kind)
        else:
            backend = self._asked(spec, self.params)
        return Model(spec.text, spec.kind, backend, self._listener, self.system, self.blind)

    def _judge(self, spec: Spec) -> Judge:
        return Judge(spec.text, None if spec.kind == "rules" else self._asked(spec, self.judge_params))

    def _asked(self, spec: Spec, params: Mapping[str, Any]) -> Chat | Agent:
        return Chat(spec, self.calls, params) if spec.kind == "chat" else self._agent(spec, params)

    def _agent(self, spec: Spec, params: Mapping[str, Any]) -> Agent:
        return Agent(import_function(spec, self.folders), spec.role, spec.text, self.calls, params)

    @cached_property
    def _listener(self) -> Listener | None:
        spec = self.stt_spec
        if spec is None:
            return None
        return Transcriber(spec, self.calls) if spec.kind == "chat" else self._agent(spec, {})
