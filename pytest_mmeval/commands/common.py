"""What the subcommands share."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from pytest_mmeval.gates.baseline import Baseline
from pytest_mmeval.gates.baseline_run import as_run
from pytest_mmeval.report.terminal import Line
from pytest_mmeval.results.catalog import Catalog, load_run
from pytest_mmeval.results.run import RUN_FILE, Run
from pytest_mmeval.text import printable

RUN_HELP = "a folder, a label or `last`"
_STYLES = {"bold": 1, "red": 31, "green": 32, "yellow": 33}


def load_runs(names: Sequence[str]) -> list[Run]:
    """Each run once, by however many names it was given. With none, the last. A baseline file may be among them."""
    files = [name for name in names if Path(name).is_file() and Path(name).name != RUN_FILE]
    runs = {name: load_run(name) for name in names or ["last"] if name not in files}
    here = Path.cwd()
    baselines = {name: as_run(Baseline.find(name, Catalog.around(here), here), list(runs.values())) for name in files}
    return list({run.folder.resolve(): run for run in map((runs | baselines).__getitem__, names or runs)}.values())


def print_lines(lines: Iterable[Line]) -> None:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    for text, style in lines:
        print(f"\x1b[{_STYLES[style]}m{printable(text)}\x1b[0m" if coloured and style else printable(text))
