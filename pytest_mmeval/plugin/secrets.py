"""Finds the secrets that a run was given, and hides them in what pytest reports."""

import contextlib
from collections.abc import Callable

import pytest

from pytest_mmeval.redaction import hide_secrets_in, safe_message, watch_environment, without_secrets

from . import private
from .options import command_line


def hide_secrets(config: pytest.Config) -> None:
    watching = contextlib.ExitStack()
    watching.enter_context(watch_environment())
    config.add_cleanup(watching.close)
    for argument in (*command_line.configured(config), *command_line.given(config)):
        hide_secrets_in(argument.words)
    # An option also has a value by default, or under a short flag that tells nothing.
    for name, value in vars(config.option).items():
        hide_secrets_in({name: value})
    for name in private.ini_names(config):
        # A value of the wrong type is for its owner to complain of.
        with contextlib.suppress(TypeError, ValueError, pytest.UsageError):
            hide_secrets_in({name: config.getini(name)})
    config.pluginmanager.register(_SafeReports(), "mmeval-secrets")


def safe_arguments(config: pytest.Config) -> list[str]:
    """The command line, as it may be stored and shown."""
    typed = command_line.read(config, config.invocation_params.args)
    return [word for argument in typed for word in argument.without_secrets().words]


def hide_in_report(report: pytest.TestReport | pytest.CollectReport, safe: Callable[[str], str]) -> None:
    if isinstance(report.longrepr, tuple):
        report.longrepr = (*report.longrepr[:2], safe(report.longrepr[2]))
    elif report.longrepr and (changed := safe(text := str(report.longrepr))) != text:
        report.longrepr = changed
    if isinstance(report, pytest.TestReport) and hasattr(report, "wasxfail"):
        report.wasxfail = safe(report.wasxfail)
    if report.sections:
        report.sections = [(title, safe(content)) for title, content in report.sections]


class _SafeReports:
    """Sees each report before JUnit and xdist do. Ordinary tests count too, since they share the JUnit file."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        hide_in_report(report, safe_message)
        if report.user_properties:
            report.user_properties = [_safe_property(each) for each in report.user_properties]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        hide_in_report(report, safe_message)


def _safe_property(pair: tuple[str, object]) -> tuple[str, object]:
    name, value = pair
    if isinstance(value, float) or name == "mmeval.outcome":
        return pair
    # A score that is a truth value is a 0 or a 1, and is in every item's reports.
    if isinstance(value, int) and value in (0, 1):
        return pair
    text = str(value)
    safe = safe_message(without_secrets({name: text})[name])
    return pair if safe == text else (name, safe)
