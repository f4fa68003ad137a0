"""What the subcommands share."""

import argparse
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from pytest_mmeval.errors import SetupError
from pytest_mmeval.models.calls.sent_media import MEDIA_FOLDER
from pytest_mmeval.report.text.columns import Line
from pytest_mmeval.runs.baseline import beside_runs, is_baseline_file, read_baseline
from pytest_mmeval.runs.catalog import find_run
from pytest_mmeval.runs.run import JOURNAL_FILE, RUN_FILE, SAMPLES_FILE, Run
from pytest_mmeval.text import printable, short_path

RUN_HELP = "a folder, a label or `last`"
_PARTS_OF_A_RUN = (RUN_FILE, SAMPLES_FILE, JOURNAL_FILE, MEDIA_FOLDER, "files")
_STYLES = {"bold": 1, "red": 31, "green": 32, "yellow": 33}


def add_accept_option(command: argparse.ArgumentParser) -> None:
    command.add_argument("--accept", metavar="NAME", action="append", default=[], help="waive this kind of doubt")


def load_runs(names: Sequence[str]) -> list[Run]:
    """Each run once, by however many names it was given. With none, the last. A baseline file may be among them."""
    names = names or ["last"]
    files = [name for name in names if is_baseline_file(Path(name))]
    runs = {name: Run.read(find_run(name), compact=True) for name in names if name not in files}
    baselines = {}
    for name in files:
        baseline = read_baseline(Path(name).absolute())
        baseline.header["name"] = name
        baselines[name] = beside_runs(baseline, list(runs.values()))
    by_name = runs | baselines
    by_folder = {by_name[name].folder.resolve(): by_name[name] for name in names}
    return list(by_folder.values())


def check_is_no_part_of_a_run(file: Path, *, beside: Sequence[Run] = ()) -> None:
    """Before a command writes to a path that the user gave. A run's report may hold the only copies of its media."""
    path, own = file.resolve(), [run.folder.resolve() for run in beside]
    for folder in (each for each in path.parents if (each / RUN_FILE).is_file() and (each / SAMPLES_FILE).is_file()):
        is_anothers_page = path.parent == folder and path.suffix.startswith(".htm") and folder not in own
        if path.exists() and (is_anothers_page or path.relative_to(folder).parts[0] in _PARTS_OF_A_RUN):
            raise SetupError(f"{file} is part of the run in {short_path(folder)}. Choose another file.")


def print_lines(lines: Iterable[Line]) -> None:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    for text, style in lines:
        print(f"\x1b[{_STYLES[style]}m{printable(text)}\x1b[0m" if coloured and style else printable(text))
