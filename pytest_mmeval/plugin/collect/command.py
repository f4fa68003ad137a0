"""The command that runs a result again in the same way, for the report to narrow to one item."""

import os

import pytest

from pytest_mmeval.definition import DEFAULT
from pytest_mmeval.jsonio import dumps
from pytest_mmeval.models.providers import PROVIDERS
from pytest_mmeval.models.spec import Spec
from pytest_mmeval.plugin.case import Case
from pytest_mmeval.plugin.options.table import flag_for
from pytest_mmeval.plugin.options.values import RunOptions
from pytest_mmeval.text import short_path

from .bundled import BundledModule
from .loading import chosen_data, chosen_settings, is_keyword


def arguments(item: pytest.Function, case: Case, options: RunOptions) -> list[str]:
    config, suite = item.config, item.getparent(BundledModule)
    names = item.nodeid.partition("[")[0].split("::")[1:]
    command = [
        f"{flag_for(config, 'suite')}={suite.suite_name}" if suite else "::".join([short_path(item.path), *names])
    ]
    if config.getoption("inifilename", None) and config.inipath:
        command += ["-c", short_path(config.inipath)]
    command += [f"--override-ini={each}" for each in config.getoption("override_ini", None) or ()]
    if markers := [name for name in (case.sample.split, case.sample.mode) if name != DEFAULT]:
        command += ["-m", " and ".join(markers)]
    values = (each for each in _values(config, case, options) if each[1])
    return command + [flag_for(config, name) + ("" if value is True else f"={value}") for name, value in values]


def environment(options: RunOptions, judge: Spec | None) -> dict[str, str]:
    """Without it, a bare model name would go to OpenAI itself."""
    url, specs = os.environ.get("OPENAI_BASE_URL"), (options.model, options.stt, judge)
    keys = [spec.provider.key_variable for spec in specs if spec and spec.provider]
    return {"OPENAI_BASE_URL": url} if url and PROVIDERS["openai"].key_variable in keys else {}


def _values(config: pytest.Config, case: Case, options: RunOptions) -> list[tuple[str, object]]:
    benchmark = case.benchmark
    data, settings = chosen_data(benchmark, options), chosen_settings(benchmark, options)
    stt_params = options.stt_params if options.stt else {}
    return [
        *((spec.role, spec.text) for spec in (options.model, options.stt, options.judge) if spec),
        ("api", options.api),
        ("judge-api", options.judge_api),
        ("stream", options.stream),
        ("data", data and (data.text if is_keyword(data.text) else short_path(data.path))),
        # The configuration file's own will apply again, and a path in them starts at that file.
        *(("set", f"{key}={given.text}") for key, given in settings.items() if not given.configured),
        *(("param", f"{key}={dumps(value).decode()}") for key, value in options.params.items()),
        *(("judge-param", f"{key}={dumps(value).decode()}") for key, value in options.judge_params.items()),
        *(("stt-param", f"{key}={dumps(value).decode()}") for key, value in stt_params.items()),
        ("system", options.system),
        ("seed", str(options.seed) if options.seed or config.getini("mmeval_seed") else None),
        ("repeats", options.repeats > 1 and options.repeats),
        ("silence" if options.silence else "blind", options.blind),
    ]
