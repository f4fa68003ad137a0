"""Builds the run's model and judge from their specs, and checks them before any call."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from pytest_mmeval.data.dataset import Dataset
from pytest_mmeval.definition import Benchmark
from pytest_mmeval.errors import SetupError
from pytest_mmeval.jsonio import dumps
from pytest_mmeval.media.transforms import Transform
from pytest_mmeval.media.video.video import DEFAULT_FRAMES

from .backends.backend import Backend, Capabilities, Setup
from .backends.kinds import RULES, backend_of, parse_spec
from .calls.run import Calls
from .judge.judge import DEFAULT_JUDGE, Judge
from .messages import Call
from .model import Model
from .spec import Spec
from .transcriber import Transcriber
from .videos import Frames


def capabilities_of(kind: str) -> Capabilities:
    """Those of a kind of model. No backend is built, since that may import the user's code."""
    return backend_of(kind).capabilities


def _has_methods(value: object, role: str) -> bool:
    """Whether a body could call the value as it calls our own fixture of this role."""
    names = get_args(Call) if role == "model" else ("ask", "rate", "compare")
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
    transform: Transform
    # Where `py:` modules are looked for; `file:` paths are relative to the first.
    folders: Sequence[Path]
    judge_api: str | None = None
    stream: bool = False
    frames: Frames = DEFAULT_FRAMES
    _rivals: dict[str, "ModelFactory"] = field(default_factory=dict)
    _main: "ModelFactory | None" = None
    _adopted: dict[tuple[str, int, str], tuple[object, Any]] = field(default_factory=dict)
    _revisions: dict[Spec, str | None] = field(default_factory=dict)

    def add_rival(self, name: str, spec: Spec, folder: Path) -> None:
        """It is asked as the model is, with the same options and through the same recogniser."""
        folders = [folder, *self.folders[1:]]
        self._rivals[name] = dataclasses.replace(
            self, model_spec=spec, folders=folders, _rivals={}, _adopted={}, _main=self
        )

    def for_model(self, rival: str | None) -> "ModelFactory":
        """The one that builds this rival. For any other name, that of --model."""
        return self._rivals.get(rival or "", self)

    @cached_property
    def model(self) -> Model:
        if self.model_spec is None:
            raise SetupError("there is no model to evaluate: pass --model=SPEC")
        return self._model(self.model_spec)

    @cached_property
    def judge_spec(self) -> Spec:
        offline = self.model_spec is not None and capabilities_of(self.model_spec.kind).self_contained
        return self.chosen_judge or parse_spec(RULES if offline else DEFAULT_JUDGE, "judge")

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

    def revision_of(self, spec: Spec) -> str | None:
        """Found once, since it may take a digest of large files."""
        if spec.kind == RULES:
            return None
        if spec not in self._revisions:
            backend = backend_of(spec.kind)
            find = backend.offline_revision if self.calls.offline else backend.revision
            self._revisions[spec] = find(spec, self.folders[0])
        return self._revisions[spec]

    @property
    def revisions(self) -> dict[str, str]:
        """Those that have been found, by the spec's text."""
        return {spec.text: revision for spec, revision in self._revisions.items() if revision}

    def hears_through_text(self, takes_stt: bool) -> bool:
        """Whether the model gets transcripts of the clips. A body that `takes_stt` keeps the recogniser for itself."""
        if self.stt_spec and not takes_stt:
            return True
        return self.model_spec is not None and backend_of(self.model_spec.kind).is_deaf(self.api)

    def check_model(self, benchmark: Benchmark, *, has_transcripts: bool = False, takes_stt: bool = False) -> None:
        """`has_transcripts` says that each sample which is to run, and has a clip, has a transcript of its own."""
        as_text = (self.stt_spec and not takes_stt) or (has_transcripts and self.hears_through_text(takes_stt))
        sent = () if self.transform.withholds else benchmark.media_columns.keys() - ({"audio"} if as_text else set())
        backend = self.model._backend
        if "video" not in sent:
            backend.check(benchmark, sent)
            return
        others = {*sent} - {"video"}
        if backend.frames_to_send(self.frames):
            backend.check(benchmark, others | {"image"})
            return
        backend.check(benchmark, others)
        try:
            backend.check(benchmark, ["video"])
        except SetupError as error:
            raise SetupError(f"{error} To send frames as pictures, leave out --frames=native.") from None

    def model_may_take(self, kind: str) -> bool:
        return self.model._backend.may_take(kind, has_transcript=self.stt_spec is not None)

    def check_data(self, dataset: Dataset) -> None:
        self.model._backend.check_data(dataset)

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
        from .backends.agent import Agent, function_of_object

        if isinstance(value, str):
            spec = parse_spec(value, role)
            return self._model(spec) if role == "model" else self._judge(spec)
        # The fixture may read --model or --judge, so replies that it gave under another value must not be reused.
        given = self.model_spec if role == "model" else self.chosen_judge
        name = f"{label} ({given.text})" if given else label
        setup = self._setup(Spec(name, role, "agent"), self.revision_of(given) if given else None)
        if _has_methods(value, role):
            # An object's methods are never given --param, so that is no part of what they were asked.
            function, setup = function_of_object(value, name), dataclasses.replace(setup, params={})
        elif callable(value):
            function = value
        else:
            raise SetupError(
                f"{label} is a {type(value).__name__}, which a benchmark cannot ask. "
                "Return a model spec, a function of the prompt, or an object with an `ask` method."
            )
        wraps_model = wraps_ours and role == "model" and given is not None
        agent = Agent(setup, function, is_fixture=True, parameters=parameters, wraps_ours=wraps_model)
        if role == "judge":
            return Judge(label, agent, self.frames)
        return Model(label, "agent", agent, self._transcriber, self.system, self.transform, self.frames)

    def _model(self, spec: Spec) -> Model:
        return Model(
            spec.text,
            spec.kind,
            self._backend(spec),
            self._transcriber,
            self.system,
            self.transform,
            self.frames,
        )

    def _judge(self, spec: Spec) -> Judge:
        return Judge(spec.text, None if spec.kind == RULES else self._backend(spec), self.frames)

    def _backend(self, spec: Spec) -> Backend:
        return backend_of(spec.kind).create(self._setup(spec, self.revision_of(spec)))

    def _setup(self, spec: Spec, revision: str | None) -> Setup:
        params = {"model": self.params, "judge": self.judge_params, "stt": self.stt_params}[spec.role]
        api = {"model": self.api, "judge": self.judge_api, "stt": None}[spec.role]
        stream = self.stream and spec.role == "model"
        return Setup(spec, self.calls, params, stream, api, self.folders, revision)

    @cached_property
    def _transcriber(self) -> Backend | None:
        if self._main:
            return self._main._transcriber
        return self._backend(self.stt_spec) if self.stt_spec else None
