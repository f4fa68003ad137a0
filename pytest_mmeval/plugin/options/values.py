"""The options, read and checked."""

import json
import math
import os
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from pytest_mmeval.bundled import offer_of
from pytest_mmeval.doubts import read_accepted
from pytest_mmeval.errors import SetupError
from pytest_mmeval.gates.syntax import Gate
from pytest_mmeval.media.degradations.conditions import Condition, parse_conditions
from pytest_mmeval.media.video.video import DEFAULT_FRAMES, MAX_FRAMES
from pytest_mmeval.models.backends.kinds import parse_spec
from pytest_mmeval.models.protocols.apis import APIS
from pytest_mmeval.models.spec import Spec
from pytest_mmeval.models.videos import Frames
from pytest_mmeval.plugin import private
from pytest_mmeval.runs.cost import Prices, parse_prices
from pytest_mmeval.text import known, listing

from .rivals import Contender, name_contenders
from .table import OPTIONS, flag_for, values_in

_RESERVED_PARAMS = ("model", "messages", "stream", "tools", "n")

# What is set up for a whole run. One item's run would overwrite those outputs, be refused, or not be selected.
NOT_FOR_ONE_ITEM = (
    "out",
    "name",
    "html-report",
    "resume",
    "gate",
    "against",
    "max-drop",
    "stop-early",
    "suite",
    "sample",
    "limit",
    "shard",
)


class Given(NamedTuple):
    """An option's value, and the folder that a path in it is relative to."""

    text: str
    folder: Path
    configured: bool

    @property
    def path(self) -> Path:
        return Path(os.path.normpath(self.folder / Path(self.text).expanduser()))


@dataclass(frozen=True)
class RunOptions:
    model: Spec | None
    model_folder: Path
    # Under --versus: --model and then its rivals, by name. Otherwise empty.
    contenders: dict[str, Contender]
    api: str | None
    judge_api: str | None
    stream: bool
    stt: Spec | None
    judge: Spec | None
    suites: list[str]
    # By suite; the key "" stands for all of them.
    data: dict[str, Given]
    limit: int | None
    samples: list[str]
    only: str | None
    repeats: int
    seed: int
    settings: dict[str, Given]
    params: dict[str, Any]
    judge_params: dict[str, Any]
    stt_params: dict[str, Any]
    system: str | None
    conditions: list[Condition]
    frames: Frames
    blind: bool
    silence: bool
    concurrency: int
    ignored_fixtures: frozenset[str]
    request_timeout: float
    retries: int
    prices: Prices
    max_cost: float | None
    out: Path | None
    name: str | None
    reuse: Given | None
    resume: bool
    offline: bool
    gates: list[Gate]
    against: Given | None
    max_drop: float
    # The kinds of doubt that fail no gate.
    accepted: list[str]
    no_gates: bool
    max_errors: int
    max_errors_given: bool
    strict_samples: bool
    stop_early: bool
    shard: tuple[int, int] | None
    html_report: Path | None
    # --collect-only and its like: no body runs.
    dry: bool
    distribution: str
    notes: list[str]

    @property
    def rivals(self) -> dict[str, Contender]:
        return dict(list(self.contenders.items())[1:])

    @property
    def gate_count(self) -> int:
        """--against is one more gate."""
        return len(self.gates) + (1 if self.against else 0)

    @property
    def reach(self) -> int | None:
        """How many items may start ahead of their turn. Only --stop-early limits it, for those calls may be wasted."""
        return 3 * self.concurrency if self.stop_early else None


class _Reader:
    def __init__(self, config: pytest.Config) -> None:
        self._values: dict[str, list[Given]] = {}
        here = config.invocation_params.dir
        beside_ini = config.inipath.parent if config.inipath else here
        for option in OPTIONS:
            configured = [Given(text, beside_ini, True) for text in _texts(_configured(config, option.key))]
            typed = [Given(text, here, False) for text in _texts(config.getoption(option.key))]
            self._values[option.name] = configured + typed
        if self._values["only"]:
            self._drop_what_is_for_whole_runs(config)

    def _drop_what_is_for_whole_runs(self, config: pytest.Config) -> None:
        """Under --only, these count only if they were typed in this very command."""
        for name in NOT_FOR_ONE_ITEM:
            is_typed = bool(values_in(config.invocation_params.args, name))
            self._values[name] = [given for given in self._values[name] if is_typed and not given.configured]

    def all(self, name: str) -> list[Given]:
        """The configuration file's values, then the command line's."""
        values = self._values[name]
        if name != "system" and any(not given.text.strip() for given in values):
            raise SetupError(f"--{name} is empty. Is a variable unset?")
        return values

    def overriding(self, name: str) -> list[Given]:
        return [given for given in self.all(name) if not given.configured] or self.all(name)

    def last(self, name: str) -> Given | None:
        return next(reversed(self.all(name)), None)

    def convert(self, name: str, read: Callable[[Given], Any]) -> Any:
        given = self.last(name)
        return None if given is None else read(given)

    def number(self, name: str, kind: type, least: float, default: Any = None) -> Any:
        given = self.last(name)
        if given is None:
            return default
        try:
            value = kind(given.text)
        except ValueError:
            value = math.nan
        if not least <= value < math.inf:
            expected = "a whole number" if kind is int else "a number"
            raise SetupError(f"--{name}={given.text}: expected {expected}, at least {least:g}")
        return value

    def pairs(self, name: str) -> dict[str, Given]:
        found = {}
        for given in self.all(name):
            key, equals, value = given.text.partition("=")
            if not equals or not key.strip():
                raise SetupError(f"--{name}={given.text}: expected KEY=VALUE")
            found[key.strip()] = given._replace(text=value)
        return found

    def params(self, name: str) -> dict[str, Any]:
        params = {key: _json_or_text(given.text) for key, given in self.pairs(name).items()}
        for key in _RESERVED_PARAMS:
            if key in params and (key, params[key]) not in (("stream", False), ("n", 1)):
                instead = {"n": ": use --repeats"}
                if name == "param":
                    instead["stream"] = ": use --stream"
                raise SetupError(f"--{name} cannot set {key!r}{instead.get(key, '')}")
        return params


def _texts(value: object) -> list[str]:
    """An option's values. One that is unset, or a flag that is off, has none."""
    values = value if isinstance(value, list) else [value]
    return [str(each) for each in values if each is not None and each is not False]


def _configured(config: pytest.Config, key: str) -> Any:
    try:
        return config.getini(key)
    except (TypeError, ValueError) as error:
        raise SetupError(f"{key} in {config.inipath or 'the configuration'}: {error}") from None


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text


def _data(reader: _Reader) -> dict[str, Given]:
    found: dict[str, Given] = {}
    for given in reader.all("data"):
        named = re.fullmatch(r"([A-Za-z][\w-]*)=(.*)", given.text)
        suite, source = (named[1], named[2]) if named and not given.path.exists() else ("", given.text)
        if not source:
            raise SetupError(f"--data={given.text} names no source. Is a variable unset?")
        if not suite and not given.configured:
            found = {key: other for key, other in found.items() if not other.configured}
        found[suite] = given._replace(text=source)
    return found


def _contenders(reader: _Reader) -> dict[str, Contender]:
    model, rivals = reader.last("model"), reader.overriding("versus")
    if model is None and any(not given.configured for given in rivals):
        raise SetupError("--versus needs --model=SPEC, the model that the gates are about")
    if model is None or not rivals:
        return {}
    others = [Contender(parse_spec(given.text, "model", is_rival=True), given.folder) for given in rivals]
    return name_contenders([Contender(parse_spec(model.text, "model"), model.folder), *others])


def _api(given: Given) -> str:
    name = given.text.strip()
    if name not in APIS:
        raise SetupError(f"--api: there is no protocol {name!r}. {known(name, APIS)}")
    return name


def _judge_api(given: Given) -> str:
    if (name := given.text.strip()) not in ("chat", "responses"):
        raise SetupError(f"--judge-api={name}: expected chat or responses")
    return name


def _frames(given: Given) -> Frames:
    text = given.text.strip()
    if text == "native":
        return "native"
    if not re.fullmatch(r"[0-9]{1,9}", text) or not 1 <= int(text) <= MAX_FRAMES:
        raise SetupError(f"--frames={given.text}: expected a whole number from 1 to {MAX_FRAMES:,}, or native")
    return int(text)


def _shard(given: Given) -> tuple[int, int]:
    parts = re.fullmatch(r"(\d+)/(\d+)", given.text.strip())
    if parts is None or not 1 <= int(parts[1]) <= int(parts[2]):
        raise SetupError(f"--shard={given.text}: expected I/N, with I from 1 to N")
    return int(parts[1]), int(parts[2])


def _repeated_model(config: pytest.Config) -> list[str]:
    args = [
        *config.getini("addopts"),
        *shlex.split(os.environ.get("PYTEST_ADDOPTS", "")),
        *config.invocation_params.args,
    ]
    chosen = config.getoption("mmeval_model")
    # Another plugin may own the short name.
    specs = values_in(args, "model") if flag_for(config, "model") == "--model" else []
    if not (others := [spec for spec in dict.fromkeys(specs) if spec != chosen]):
        return []
    return [
        f"--model was given more than once. The last one won: {chosen} was evaluated, and not {listing(others)}. "
        "To compare models, name the others with --versus."
    ]


def read_options(config: pytest.Config) -> RunOptions:
    read = _Reader(config)
    no_gates = bool(read.all("no-gates"))
    gates = {given.text.strip(): Gate.parse(given.text, configured=given.configured) for given in read.all("gate")}
    options = RunOptions(
        model=read.convert("model", lambda given: parse_spec(given.text, "model")),
        model_folder=read.convert("model", lambda given: given.folder) or config.invocation_params.dir,
        contenders=_contenders(read),
        api=read.convert("api", _api),
        judge_api=read.convert("judge-api", _judge_api),
        stream=bool(read.all("stream")),
        stt=read.convert("stt", lambda given: parse_spec(given.text, "stt")),
        judge=read.convert("judge", lambda given: parse_spec(given.text, "judge")),
        suites=list(dict.fromkeys(n.strip() for given in read.overriding("suite") for n in given.text.split(","))),
        data=_data(read),
        limit=read.number("limit", int, 1),
        samples=[given.text for given in read.overriding("sample")],
        only=read.convert("only", lambda given: given.text),
        repeats=read.number("repeats", int, 1, 1),
        seed=read.number("seed", int, 0, 0),
        settings=read.pairs("set"),
        params=read.params("param"),
        judge_params=read.params("judge-param"),
        stt_params=read.params("stt-param"),
        system=read.convert("system", lambda given: given.text or None),
        conditions=parse_conditions(given.text for given in read.overriding("degrade")),
        frames=read.convert("frames", _frames) or DEFAULT_FRAMES,
        blind=bool(read.all("blind") or read.all("silence")),
        silence=bool(read.all("silence")),
        concurrency=read.number("concurrency", int, 1, 16),
        ignored_fixtures=frozenset(n for given in read.all("ignore-fixtures") for n in re.findall(r"\w+", given.text)),
        request_timeout=read.number("request-timeout", float, 0.001, 300.0),
        retries=read.number("retries", int, 0, 5),
        prices=parse_prices(given.text for given in read.all("price")),
        max_cost=read.number("max-cost", float, 0),
        out=read.convert("out", lambda given: given.path),
        name=read.convert("name", lambda given: given.text),
        reuse=read.last("reuse"),
        resume=bool(read.all("resume")),
        offline=bool(read.all("offline")),
        gates=[] if no_gates else list(gates.values()),
        against=None if no_gates else read.last("against"),
        max_drop=read.number("max-drop", float, 0, 0.0),
        accepted=read_accepted(given.text for given in read.all("accept")),
        no_gates=no_gates,
        max_errors=read.number("max-errors", int, 0, 0),
        max_errors_given=bool(read.all("max-errors")),
        strict_samples=bool(read.all("strict-samples")),
        stop_early=bool(read.all("stop-early")),
        shard=read.convert("shard", _shard),
        html_report=read.convert("html-report", lambda given: given.path),
        dry=any(
            config.getoption(name, False)
            for name in ("collectonly", "setuponly", "showfixtures", "show_fixtures_per_test")
        ),
        distribution=private.distribution(config),
        notes=_repeated_model(config),
    )
    _check(options, config)
    return options


def _check(options: RunOptions, config: pytest.Config) -> None:
    for name in options.suites:
        offer_of(name)
    if options.name == "last":
        raise SetupError("--name=last is taken: `last` always means the latest run")
    if options.conditions and options.blind:
        raise SetupError("--blind withholds the media, so there is nothing for --degrade to change")
    if options.shard and options.stop_early:
        raise SetupError("--stop-early needs the whole set, so it cannot be used with --shard")
    if options.max_cost is not None and "model" not in options.prices:
        raise SetupError("--max-cost needs the model's prices, as in --price=input=2.5,output=10")
    if options.max_cost is not None and options.rivals and "versus" not in options.prices:
        raise SetupError("--max-cost needs the rivals' prices too, as in --price=versus.input=2.5,versus.output=10")
    if config.getoption("mmeval_max_drop") and not (options.against or options.only or options.no_gates):
        raise SetupError("--max-drop needs --against=RUN to compare with")
    if config.getoption("mmeval_stt_param") and not options.stt:
        raise SetupError("--stt-param needs --stt=SPEC. A field for the model's own requests goes in --param.")
    if options.html_report and options.html_report.is_dir():
        raise SetupError(f"--html-report needs a file's name, and {options.html_report} is a folder")
