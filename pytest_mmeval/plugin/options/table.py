"""The options. Each is `--mmeval-NAME` and the ini key `mmeval_NAME`, and `--NAME` where that is free."""

import contextlib
import itertools
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import pytest

from pytest_mmeval.plugin import private


class Option(NamedTuple):
    name: str
    # Empty for a flag.
    metavar: str
    help: str
    repeatable: bool = False

    @property
    def key(self) -> str:
        return f"mmeval_{self.name.replace('-', '_')}"


OPTIONS = (
    Option("model", "SPEC", "what to evaluate: NAME, NAME@URL, PROVIDER:NAME, hf:…, py:…, file:…, baseline or oracle"),
    Option("versus", "SPEC", "another model to run on the same samples, and to rank beside --model", True),
    Option("api", "NAME", "the protocol in which the model's server is asked, such as chat, responses or speech"),
    Option("stream", "", "stream the model's replies, and measure first_token and first_audio"),
    Option("stt", "SPEC", "transcribe first, and give the model text"),
    Option("judge", "SPEC", "the judge; `rules` is the offline one"),
    Option("judge-api", "NAME", "the protocol in which the judge's server is asked: chat or responses"),
    Option("suite", "NAME,…", "collect bundled or installed suites from any folder", True),
    Option("data", "[SUITE=]SOURCE", "bundled, hub, hf:OWNER/NAME[:CONFIG[:SPLIT]][@REV], or a file or folder", True),
    Option("limit", "N", "a seeded draw of N samples from each suite"),
    Option("sample", "ID", "only the sample with this id", True),
    Option("only", "TEST", "just this item, as in test_birds[wren], without the configured outputs and gates"),
    Option("repeats", "N", "ask N times"),
    Option("seed", "N", "the seed of draws, orders and shuffles (default 0)"),
    Option("set", "KEY=VALUE", "a suite's own setting, or column.NAME=THEIRS", True),
    Option("param", "KEY=VALUE", "a field for the model's requests, as JSON or else text", True),
    Option("judge-param", "KEY=VALUE", "a field for the judge's requests", True),
    Option("stt-param", "KEY=VALUE", "a field for the requests of --stt", True),
    Option("system", "TEXT", "a system prompt"),
    Option(
        "degrade", "KIND[:LEVEL,…]", "also run each sample with degraded media, such as noise:20,10 or blur:2", True
    ),
    Option("frames", "N", "send each video as N frames (default 16), or with `native` as a file"),
    Option("blind", "", "give the model no media, as a control"),
    Option("silence", "", "--blind for a model that needs audio: each clip is replaced by a second of silence"),
    Option("concurrency", "N", "most calls in flight to one endpoint, over all workers (default 16)"),
    Option("ignore-fixtures", "NAME,…", "fixtures on which no body depends, so that bodies may still run ahead", True),
    Option("request-timeout", "SECONDS", "the time that one call may take (default 300)"),
    Option("retries", "N", "further tries after a passing fault (default 5)"),
    Option("price", "[ROLE.]KIND=AMOUNT", "the price of a million tokens, as in input=2.5,output=10", True),
    Option("max-cost", "AMOUNT", "stop, so that the run can be resumed, once it has spent this much"),
    Option("out", "DIR", "the run folder (default .mmeval/runs/ID)"),
    Option("name", "LABEL", "label the run"),
    Option("reuse", "RUN", "take the reply to any identical request from that run"),
    Option("resume", "", "go on with the run in --out, or else this model's latest incomplete run"),
    Option("offline", "", "make no call; a missing reply is an error"),
    Option("gate", "EXPR", "fail unless this holds, as in 'mmau.accuracy >= 0.6'", True),
    Option("against", "RUN", "fail if the headline has dropped since that run or baseline file"),
    Option("max-drop", "X", "the drop that --against allows, in the metric's units (default 0)"),
    Option("accept", "NAME", "let gates pass in spite of this kind of doubt, such as changed-code", True),
    Option("no-gates", "", "run without any gate or --against, as for making a first baseline"),
    Option("max-errors", "N", "tolerate N errors, which gates count at the worst value"),
    Option("strict-samples", "", "make every miss a test failure"),
    Option("stop-early", "", "end the run once every gate's verdict is settled"),
    Option("shard", "I/N", "run the Ith of N parts, for `mmeval merge` to join"),
    Option("html-report", "FILE", "write the run as one HTML page"),
)
_BY_FLAG = {f"--{prefix}{option.name}": option for option in OPTIONS for prefix in ("", "mmeval-")}
_PATH_OPTIONS = ("data", "out", "html-report")


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("mmeval", "benchmarks (each --mmeval-NAME is also --NAME, unless that is taken)")
    for option in OPTIONS:
        flag, described = (
            f"--mmeval-{option.name}",
            {"dest": option.key, "help": option.help, "default": None},
        )
        if not option.metavar:
            group.addoption(flag, action="store_true", **described)
            parser.addini(option.key, option.help, type="bool")
        elif option.repeatable:
            group.addoption(flag, action="append", metavar=option.metavar, **described)
            parser.addini(option.key, option.help, type="linelist")
        else:
            group.addoption(flag, metavar=option.metavar, **described)
            _add_ini_key(parser, option)


def _add_ini_key(parser: pytest.Parser, option: Option) -> None:
    """In TOML a number may come with or without quotes. Only from 9.2 does pytest take a union of types for that."""
    number = {"N": "int", "X": "float", "SECONDS": "float", "AMOUNT": "float"}.get(option.metavar)
    kinds: tuple[Any, ...] = (int | float | str, number) if number else ()
    # Before that, a key that may also be a word is text.
    if option.name == "frames":
        kinds = kinds[:1]
    for kind in kinds:
        with contextlib.suppress(AssertionError, TypeError, ValueError):
            return parser.addini(option.key, option.help, type=kind, default=None)
    return parser.addini(option.key, option.help, default=None)


def lengthen_short_names(args: list[str], parser: pytest.Parser) -> None:
    """Turn `--NAME` into `--mmeval-NAME` wherever no plugin or conftest has claimed it."""
    for index, argument in enumerate(args):
        if argument == "--":
            return
        flag, equals, value = str(argument).partition("=")
        option = _BY_FLAG.get(flag)
        if option is None or (flag == f"--{option.name}" and private.is_flag_taken(parser, flag)):
            continue
        if option.metavar and not equals and index + 1 < len(args):
            _refuse_loose_path(option, flag, str(args[index + 1]))
        args[index] = f"--mmeval-{option.name}{equals}{value}"


def flag_for(config: pytest.Config, name: str) -> str:
    """The shortest flag that reaches one of our options in this project."""
    is_taken = private.is_flag_taken(private.parser_of(config), f"--{name}")
    return f"--mmeval-{name}" if is_taken else f"--{name}"


def option_for(config: pytest.Config, flag: str) -> Option | None:
    """The option of ours that a flag reaches in this project, if any."""
    option = _BY_FLAG.get(flag)
    return option if option and flag in (f"--mmeval-{option.name}", flag_for(config, option.name)) else None


def _refuse_loose_path(option: Option, flag: str, value: str) -> None:
    source = value.rpartition("=")[2]
    is_keyword = option.name == "data" and (source in ("hub", "bundled") or source.startswith("hf:"))
    names_run = option.name in ("reuse", "against") and "/" in value
    if (option.name in _PATH_OPTIONS and not is_keyword) or names_run or os.path.exists(value):
        raise pytest.UsageError(
            f"write {flag}={value}, with the equals sign. pytest takes a loose path for a place to look for "
            "tests, and may then miss your configuration file and the gates in it."
        )


def values_in(args: Sequence[object], name: str) -> list[str]:
    """Each value that these arguments give to one of our options, which is "" for a flag or a missing value."""
    found = []
    for argument, following in itertools.zip_longest(map(str, args), map(str, args[1:]), fillvalue=""):
        flag, equals, value = argument.partition("=")
        if flag in (f"--{name}", f"--mmeval-{name}"):
            found.append(value if equals else following)
    return found


def any_given(config: pytest.Config) -> bool:
    return any(config.getoption(option.key) is not None for option in OPTIONS)
