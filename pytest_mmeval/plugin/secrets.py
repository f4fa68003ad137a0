"""Finds the secrets that a run was given, so that they can be hidden in all that it writes."""

import pytest

from pytest_mmeval import redaction


def hide_secrets(config: pytest.Config) -> None:
    redaction.hide_environment_keys()


def safe_arguments(config: pytest.Config) -> list[str]:
    """The command line, as it may be stored and shown."""
    return [redaction.redact(str(argument)) for argument in config.invocation_params.args]
