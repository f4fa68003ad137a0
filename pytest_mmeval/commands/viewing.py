"""`mmeval runs`, `show`, `compare` and `report`."""

import argparse
import json
import webbrowser
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pytest_mmeval.doubts import read_accepted
from pytest_mmeval.errors import SetupError
from pytest_mmeval.jsonio import dumps
from pytest_mmeval.metrics.kinds import metric_behind
from pytest_mmeval.models.calls.sent_media import MEDIA_FOLDER
from pytest_mmeval.report.candidates import columns
from pytest_mmeval.report.html.media import MEDIA_CHOICES, media_folder
from pytest_mmeval.report.summary import started, status
from pytest_mmeval.report.text.columns import table
from pytest_mmeval.report.text.markdown import markdown, ranking_markdown
from pytest_mmeval.report.text.ranking import ranking_lines
from pytest_mmeval.report.text.terminal import summary_lines, verdict_lines
from pytest_mmeval.runs.catalog import Catalog, load_run
from pytest_mmeval.runs.header import Header
from pytest_mmeval.runs.plan import ResultPlan
from pytest_mmeval.runs.run import Run
from pytest_mmeval.runs.spec import RunSpec
from pytest_mmeval.runs.stored import decode
from pytest_mmeval.text import one_line, short_path

from .common import RUN_HELP, add_accept_option, check_is_no_part_of_a_run, load_runs, print_lines

_MARKDOWN_HELP = "print it as Markdown, as for a comment on a pull request"


def register(commands: Any) -> None:
    runs = commands.add_parser("runs", help="list this project's runs, the latest first")
    runs.set_defaults(run=list_runs)

    show = commands.add_parser("show", help="print a run's scores and gates")
    show.add_argument("source", metavar="RUN", nargs="?", default="last", help=f"{RUN_HELP} (the default)")
    form = show.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print it in the format of run.json")
    form.add_argument("--markdown", action="store_true", help=_MARKDOWN_HELP)
    show.set_defaults(run=show_run)

    compare = commands.add_parser("compare", help="rank runs, with paired differences")
    compare.add_argument("sources", metavar="RUN", nargs="+", help=RUN_HELP)
    compare.add_argument("--markdown", action="store_true", help=_MARKDOWN_HELP)
    add_accept_option(compare)
    compare.set_defaults(run=compare_runs)

    report = commands.add_parser("report", help="write runs as an HTML page that opens from disk")
    report.add_argument("sources", metavar="RUN", nargs="*", help=f"{RUN_HELP} (the default)")
    report.add_argument(
        "-o",
        "--out",
        metavar="FILE",
        type=Path,
        help="default: report.html in the run's folder, or for several runs ./comparison.html",
    )
    report.add_argument(
        "--media",
        choices=MEDIA_CHOICES,
        default="auto",
        help="put media in the page, in a folder beside it, or nowhere; by default its size decides",
    )
    report.add_argument("--open", action="store_true", help="open the page in a browser")
    add_accept_option(report)
    report.set_defaults(run=write_page)


def list_runs(options: argparse.Namespace) -> int:
    catalog = Catalog.around(Path.cwd())
    rows = [row for folder, header in catalog.runs() for row in _run_rows(folder, header)]
    rows += [(_short_name(folder), "", "", "", "damaged", "") for folder in catalog.damaged()]
    if not rows:
        print("There are no runs here yet. Try: pytest --suite=mmau --model=baseline")
        return 0
    heading, *lines = table([("run", "name", "started", "model", "status", "headline"), *rows], "<<<<<<")
    print_lines([(heading, "bold"), *((line, "") for line in lines)])
    return 0


def _short_name(folder: Path) -> str:
    return folder.name if folder.parent.match(".mmeval/runs") else short_path(folder)


def _run_rows(folder: Path, header: Header) -> Iterator[tuple[str, ...]]:
    name = _short_name(folder)
    try:
        spec = decode(header, RunSpec, folder)
        model = one_line(spec.model, 50) + (" --blind" if spec.blind else "")
        about = (name, header["name"] or "", started(header), model, status(header).text)
        headlines = [_headline(result, header) for result in header["results"] if result["samples"]]
    except (SetupError, LookupError, TypeError, ValueError, AttributeError):
        yield name, "", "", "", "damaged", ""
        return
    # Each result has a row, and only the first row describes the run.
    for headline in headlines or [""]:
        yield *about, headline
        about = ("", "", "", "", "")


def _headline(result: Mapping[str, Any], header: Header) -> str:
    plan, name = decode(result["plan"], ResultPlan, "a result"), result["headline"]
    notes = {
        "bundled sample": plan.data_is_sample,
        "from transcripts": plan.floor,
        "in doubt": any(list(plan.key) in doubt["results"] for doubt in header["doubts"]),
        "partial": not header["complete"] or header["settled_early"],
        f"errors={result['errors']:,}": result["errors"],
    }
    said = [note for note, holds in notes.items() if holds]
    if name not in result["metrics"]:
        return f"{plan.title}: no score" + (f" ({', '.join(said)})" if said else "")
    figure = result["metrics"][name]
    metric = metric_behind(name, plan.metrics, has_rules="rules" in result)
    shown, size = metric.show(figure["mean"]), f"n={figure['n']:,}"
    return f"{plan.title}: {name} {shown} ({', '.join([size, *said])})"


def show_run(options: argparse.Namespace) -> int:
    run = load_run(options.source)
    if options.json:
        content = {**run.to_json(), "folder": run.folder}
        # In ASCII, which holds no character that a terminal would obey.
        print(json.dumps(json.loads(dumps(content)), indent=2))
    elif options.markdown:
        print(markdown(run).rstrip())
    else:
        print_lines([(_heading(run), "bold"), ("", ""), *summary_lines(run, in_full=True), *verdict_lines(run)])
    return 0


def _heading(run: Run) -> str:
    verdict = status(run.header).text
    return f"{one_line(run.label)} · {started(run.header)} · {verdict}"


def compare_runs(options: argparse.Namespace) -> int:
    runs = load_runs(options.sources)
    if len(columns(runs)) < 2:
        raise SetupError("compare needs two different runs or more. `mmeval runs` lists them.")
    accepted = read_accepted(options.accept)
    if options.markdown:
        print(ranking_markdown(runs, accepted).rstrip())
    else:
        print_lines(ranking_lines(runs, accepted))
    return 0


def write_page(options: argparse.Namespace) -> int:
    from pytest_mmeval.report.html.writer import write_report

    runs = load_runs(options.sources)
    page = options.out or (runs[0].folder / "report.html" if len(runs) == 1 else Path("comparison.html"))
    if page.is_dir() or page.suffix.lower() not in (".html", ".htm"):
        raise SetupError(f"--out needs the name of a file that ends in .html, such as report.html, not {page}")
    check_is_no_part_of_a_run(page, beside=runs)
    folder = write_report(runs, page, options.media, read_accepted(options.accept))
    beside = f" and the folder {short_path(folder)}. Keep the two together." if folder else ""
    print_lines([(f"wrote {short_path(page)}{beside}", "")])
    media_folders = [media_folder(page)]
    if options.media == "none":
        media_folders += [run.folder / MEDIA_FOLDER for run in runs]
    left = [short_path(each) for each in media_folders if each.is_dir()]
    if folder is None and left:
        print_lines(
            [(f"The page does not need {' or '.join(left)}, which holds media and was left in place.", "yellow")]
        )
    if options.open and not webbrowser.open(page.absolute().as_uri()):
        print("No browser could be opened.")
    return 0
