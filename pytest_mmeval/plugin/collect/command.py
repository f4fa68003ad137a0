"""The command that runs a result again in the same way, for the report to narrow to one item.

It is the run's own command line, less the paths, the outputs and the gates. `-m` and `-k` stay: they selected the
item, they may be what loads its split, and they may outrank those in `addopts`.
"""

import contextlib
import os
import re
import shlex
from pathlib import Path

import pytest

from pytest_mmeval.errors import SetupError
from pytest_mmeval.models.providers import PROVIDERS
from pytest_mmeval.models.spec import Spec
from pytest_mmeval.plugin.case import Case
from pytest_mmeval.plugin.options import command_line
from pytest_mmeval.plugin.options.command_line import Argument
from pytest_mmeval.plugin.options.table import flag_for
from pytest_mmeval.plugin.options.values import NOT_FOR_ONE_ITEM, RunOptions
from pytest_mmeval.redaction import without_secrets
from pytest_mmeval.runs.catalog import Catalog
from pytest_mmeval.text import short_path

from .bundled import BundledModule
from .loading import chosen_settings

# Outputs of pytest and of common plugins that an empty value turns off.
_OUTPUT_FILES = ("--junitxml", "--junit-xml", "--html", "--report-log", "--log-file")
# Each flag in full, as a project may have a --cov-type of its own.
_OTHER_OUTPUTS = re.compile(
    r"--cov(-(append|branch|config|context|fail-under|precision|report|reset))?|"
    r"--json-report(-(file|indent|omit|summary|verbosity))?|"
    r"--md-report(-(color|duration-precision|error-color|exclude-outcomes|flavor|margin|mark-cols|output|"
    r"show-duration|skip-color|success-color|tee|verbose|zeros))?|"
    r"--(alluredir|clean-alluredir|basetemp|cache-clear|ctrf|debug|excelreport|"
    r"nunit-?xml|pastebin|store-durations|benchmark-(json|save|autosave))"
)
# These could leave the item out another time, or misread its path.
_OTHER_SELECTIONS = re.compile(
    r"--(lf|last-failed|lfnf|last-failed-no-failures|(sw|stepwise)(-skip|-reset)?|pyargs|testmon(-.*)?|picked|"
    r"shard-id|num-shards|test-group(-count)?)"
)
_CONFIGURATION_FILES = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)


def arguments(item: pytest.Function, case: Case, options: RunOptions) -> list[str]:
    config, suite = item.config, item.getparent(BundledModule)
    given, configured = command_line.given(config), command_line.configured(config)
    kept = [each for each in given if _stays(each, case, options)]
    if suite:
        target, folder = f"{flag_for(config, 'suite')}={suite.suite_name}", config.invocation_params.dir
    else:
        names = item.nodeid.partition("[")[0].split("::")[1:]
        target, folder = "::".join([short_path(item.path), *names]), item.path.parent
    return [
        target,
        *_folders_with_options(config, folder),
        *_same_configuration(config, folder, kept),
        *_words(kept),
        *_against_configured(config, configured, case, options),
        *_same_replies(config, options),
    ]


def environment(options: RunOptions, judge: Spec | None) -> dict[str, str]:
    variables = {}
    # What matters of it is among the arguments. Its paths, outputs and gates would apply again.
    if os.environ.get("PYTEST_ADDOPTS", "").strip():
        variables["PYTEST_ADDOPTS"] = ""
    url, specs = os.environ.get("OPENAI_BASE_URL"), [options.model, options.stt, judge]
    specs += [rival.spec for rival in options.rivals.values()]
    keys = [spec.provider.key_variable for spec in specs if spec and spec.provider]
    # Without it, a bare model name would go to OpenAI itself.
    if url and PROVIDERS["openai"].key_variable in keys:
        variables["OPENAI_BASE_URL"] = without_secrets(url)
    return variables


def _words(kept: list[Argument]) -> list[str]:
    return [word for argument in kept for word in argument.joined().without_secrets().words]


def _stays(argument: Argument, case: Case, options: RunOptions) -> bool:
    flag, benchmark = argument.flag, case.benchmark
    if argument.ours is None:
        is_output = flag in _OUTPUT_FILES or _OTHER_OUTPUTS.fullmatch(flag)
        return bool(flag) and not is_output and not _OTHER_SELECTIONS.fullmatch(flag)
    name, key = argument.ours.name, "".join(argument.values).partition("=")[0].strip()
    # A setting or a source that is meant for another benchmark would be refused.
    if name == "set":
        return key.removeprefix(f"{benchmark.name}.") in chosen_settings(benchmark, options)
    if name == "data":
        return key == benchmark.name or key not in options.data
    return name not in (*NOT_FOR_ONE_ITEM, "only", "max-errors")


def _against_configured(
    config: pytest.Config, configured: list[Argument], case: Case, options: RunOptions
) -> list[str]:
    """What undoes the outputs and selections of the configuration file, which will apply again."""
    kept = [each for each in configured if _stays(each, case, options)]
    unwanted = [each for each in configured if each not in kept and not _is_set_aside(config, each)]
    if all(each.flag in _OUTPUT_FILES for each in unwanted):
        words = list(dict.fromkeys(f"{each.flag}=" for each in unwanted))
    else:
        words = [f"--override-ini=addopts={shlex.join(_words(kept))}"]
    if config.pluginmanager.has_plugin("logging") and config.getini("log_file"):
        words.append("--override-ini=log_file=")
    return words


def _is_set_aside(config: pytest.Config, argument: Argument) -> bool:
    """--only sets these aside, unless the command has their name: --suite, or a project's own --out."""
    name = argument.ours.name if argument.ours else ""
    return name in NOT_FOR_ONE_ITEM and name != "suite" and flag_for(config, name) == f"--{name}"


def _same_replies(config: pytest.Config, options: RunOptions) -> list[str]:
    reuse, flag = options.reuse, flag_for(config, "reuse")
    # By the time of the command, `last` is another run.
    if reuse and reuse.text == "last":
        with contextlib.suppress(SetupError):
            return [f"{flag}={short_path(Catalog(config.rootpath).find(reuse.text, reuse.folder))}"]
    # Without --resume, an offline run would have no replies.
    if options.resume and options.offline and options.out and not reuse:
        return [f"{flag}={short_path(options.out)}"]
    return []


def _same_configuration(config: pytest.Config, folder: Path, kept: list[Argument]) -> list[str]:
    """pytest looks for its configuration file upwards from the paths, and from this folder it may find another."""
    if config.inipath is None or any(each.flag in ("-c", "--config-file") for each in kept):
        return []
    for each in (folder, *folder.parents):
        if each == config.inipath.parent:
            return []
        if any((each / name).is_file() for name in _CONFIGURATION_FILES):
            break
    return ["-c", short_path(config.inipath)]


def _folders_with_options(config: pytest.Config, folder: Path) -> list[str]:
    """pytest knows the options of a conftest file only if a path leads to it."""
    plugins = [hook.plugin_name for hook in config.hook.pytest_addoption.get_hookimpls()]
    homes = [Path(plugin).parent for plugin in plugins if plugin.endswith("conftest.py")]
    return [short_path(home) for home in homes if not folder.is_relative_to(home)]
