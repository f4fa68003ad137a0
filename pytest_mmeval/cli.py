"""The `mmeval` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import metadata
from typing import NoReturn

from .commands import checking, exporting, gating, starter, suites, trend, viewing
from .errors import SetupError
from .redaction import hide_secrets_in, redact, watch_environment
from .text import printable

USAGE_ERROR = 4


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """argparse would exit with 2. Our exit codes are pytest's, in which 2 means that a run was cut short."""
        self.print_usage(sys.stderr)
        self.exit(USAGE_ERROR, f"{self.prog}: {printable(redact(message))}\n")


def main(args: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if args is None else args)
    hide_secrets_in(arguments)
    with watch_environment():
        return _run(arguments)


def _read_project(paths: Sequence[str], data: Sequence[str], settings: Sequence[str]) -> checking.Project:
    """Only the plugin may import pytest, and only one command needs it."""
    from .plugin.project import ConfiguredProject

    return ConfiguredProject(paths, data, settings)


def _run(args: list[str]) -> int:
    parser = _Parser(
        prog="mmeval",
        description="Start a benchmark, and work with the runs that pytest-mmeval records.",
        epilog="A RUN is a run's folder, its --name, or `last`.",
    )
    parser.add_argument("--version", action="version", version=f"pytest-mmeval {metadata.version('pytest-mmeval')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for module in (starter, suites, checking, viewing, trend, exporting, gating):
        module.register(commands)
    parser.set_defaults(read_project=_read_project)
    options = parser.parse_args(args)
    if "run" not in options:
        parser.print_help()
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code = int(options.run(options))
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (SetupError, OSError) as error:
        print(f"mmeval: {printable(redact(str(error)))}", file=sys.stderr)
        return USAGE_ERROR
    return code
