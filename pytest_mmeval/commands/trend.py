"""`mmeval trend`."""

import argparse
from pathlib import Path
from typing import Any

from pytest_mmeval.doubts import read_accepted
from pytest_mmeval.errors import SetupError
from pytest_mmeval.report.trend.terminal import trend_lines
from pytest_mmeval.report.trend.trends import follow
from pytest_mmeval.runs.baseline import is_baseline_file
from pytest_mmeval.runs.catalog import Catalog, find_run
from pytest_mmeval.text import short_path

from .common import RUN_HELP, add_accept_option, check_is_no_part_of_a_run, print_lines


def register(commands: Any) -> None:
    trend = commands.add_parser("trend", help="follow the scores over many runs, and name lasting drops")
    trend.add_argument("sources", metavar="RUN", nargs="*", help=f"{RUN_HELP}; by default all of the project's")
    trend.add_argument("-o", "--out", metavar="FILE", type=Path, help="also draw the curves, as an HTML page")
    trend.add_argument("-v", "--verbose", action="store_true", help="print every run and every drop")
    add_accept_option(trend)
    trend.set_defaults(run=show_trend)


def show_trend(options: argparse.Namespace) -> int:
    page: Path | None = options.out
    if page:
        if page.is_dir() or page.suffix.lower() not in (".html", ".htm"):
            raise SetupError(f"--out needs the name of a file that ends in .html, such as trend.html, not {page}")
        check_is_no_part_of_a_run(page)
    paths = [Path(name).absolute() if is_baseline_file(Path(name)) else find_run(name) for name in options.sources]
    paths = paths or sorted(Catalog.around(Path.cwd()).folders())
    if not paths:
        raise SetupError("there are no runs here yet. Name their folders, as in: mmeval trend results/*")
    trends = follow(paths, read_accepted(options.accept), for_page=page is not None)
    print_lines(trend_lines(trends, in_full=options.verbose))
    if page:
        from pytest_mmeval.report.trend.page import write_trends

        write_trends(trends, page)
        print_lines([(f"wrote {short_path(page)}", "")])
    return 0
