"""What the subcommands share."""

import os
import sys
from collections.abc import Iterable, Sequence

from pytest_mmeval.report.terminal import Line
from pytest_mmeval.results.catalog import load_run
from pytest_mmeval.results.run import Run
from pytest_mmeval.text import printable

RUN_HELP = "a folder, a label or `last`"
_STYLES = {"bold": 1, "red": 31, "green": 32, "yellow": 33}


def load_runs(names: Sequence[str]) -> list[Run]:
    """Each run once, by however many names it was given. With none, the last."""
    return list({run.folder.resolve(): run for run in map(load_run, names or ["last"])}.values())


def print_lines(lines: Iterable[Line]) -> None:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    for text, style in lines:
        print(f"\x1b[{_STYLES[style]}m{printable(text)}\x1b[0m" if coloured and style else printable(text))
