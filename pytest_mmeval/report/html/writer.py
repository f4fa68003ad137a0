"""Runs as one HTML page, which opens from disk and fetches nothing."""

import shlex
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from pytest_mmeval.errors import SetupError
from pytest_mmeval.gates.verdict import gate_word, verdict
from pytest_mmeval.jsonio import dumps, write_whole
from pytest_mmeval.report import summary
from pytest_mmeval.report.candidates import columns, run_labels, short_labels
from pytest_mmeval.report.caveats import run_caveats
from pytest_mmeval.report.comparison import compare
from pytest_mmeval.report.figures import interval_text, repeat_figures
from pytest_mmeval.report.mistakes import Mistakes
from pytest_mmeval.report.robustness import robustness_of
from pytest_mmeval.report.summary import TONES, started, status, usage_lines
from pytest_mmeval.runs.formats import kept_media_only_in_pages
from pytest_mmeval.runs.record import OUTCOMES, SCORED
from pytest_mmeval.runs.run import Run
from pytest_mmeval.text import count, short_path

from . import charts
from .curves import curves
from .media import PageMedia, media_folder
from .samples import Samples, flip_key
from .templates import script_hash, templates_in

# A browser reads the whole page before it is open, so the text of further samples goes into the folder beside it.
MOST_TEXT_IN_PAGE = 4_000_000

_ASSETS = Path(__file__).with_name("page")
_SCRIPTS = (
    "dom.js",
    "clipping.js",
    "detail.js",
    "frames.js",
    "threads.js",
    "places.js",
    "rows.js",
    "filters.js",
    "view.js",
    "theme.js",
    "page.js",
)


def write_report(runs: Sequence[Run], page: Path, media: str = "auto", accepted: Collection[str] = ()) -> Path | None:
    """Returns the folder that must travel with the page, if it has one."""
    labels, page_media = [column.label for column in columns(runs)], PageMedia(page, media, runs)
    comparisons = compare(runs, accepted if runs[1:] else [*accepted, *runs[0].header["accepted"]])
    samples = Samples(labels, comparisons, page_media)
    inside, addresses = _place_chunks(samples, page_media, all_inside=media in ("embed", "none"))
    _check_nothing_is_lost(page, [run for run in runs if run.folder in page_media.runs_with_lost_files])
    script = "\n".join((_ASSETS / name).read_text("utf-8") for name in _SCRIPTS)
    template = _templates().get_template("page.html.j2")
    pieces = template.generate(
        runs=list(zip(run_labels(runs), runs, strict=True)),
        labels=labels,
        results=[(comparison, charts.Charts(comparison)) for comparison in comparisons],
        short=short_labels(labels),
        groups=samples.groups,
        # A function, because the index lists the groups that the template adds as it draws the page.
        index=lambda: _json(samples.index()),
        chunks=inside,
        scripts=_json([None] * len(inside) + addresses),
        media=_json(page_media.publish()),
        style=Markup("\n".join(path.read_text("utf-8") for path in sorted(_ASSETS.glob("*.css")))),
        script=Markup(script),
        script_hash=script_hash(script),
    )
    # Encoded piece by piece: as one string, a single emoji would make the whole page take four bytes a character.
    write_whole(page, b"".join(piece.encode() for piece in pieces))
    return None if page_media.embeds else media_folder(page)


def _check_nothing_is_lost(page: Path, runs_with_lost_files: Sequence[Run]) -> None:
    if page.exists() and any(kept_media_only_in_pages(run.header) for run in runs_with_lost_files):
        raise SetupError(
            f"{short_path(page)} was not replaced. Some of the run's media can no longer be found, and that page may "
            "hold the only copies. Name another file with -o, or delete the page first"
        )


def _place_chunks(samples: Samples, page_media: PageMedia, *, all_inside: bool) -> tuple[list[Markup], list[str]]:
    """Returns the first chunks, which go into the page, and the addresses of the rest in the folder beside it."""
    inside, addresses = [], []
    size = 0
    for chunk in map(_json, samples.chunks()):
        size += len(chunk)
        if all_inside or size <= MOST_TEXT_IN_PAGE:
            inside.append(chunk)
        else:
            # A page on disk may not fetch JSON, but it may load a script.
            addresses.append(page_media.add_script(f"document.currentScript.rows = {chunk};".encode()))
    return inside, addresses


def _templates() -> jinja2.Environment:
    templates = templates_in(_ASSETS)
    templates.filters["commas"] = "{:,}".format
    templates.globals.update(
        summary=summary,
        run_caveats=run_caveats,
        interval_text=interval_text,
        repeat_figures=repeat_figures,
        status=status,
        verdict=verdict,
        gate_word=gate_word,
        tones=TONES,
        Mistakes=Mistakes,
        robustness_of=robustness_of,
        curves=curves,
        started=started,
        differences=charts.differences,
        flip_key=flip_key,
        provenance=_provenance,
        count=count,
        outcomes=(*OUTCOMES, SCORED),
    )
    return templates


def _json(value: Any) -> Markup:
    """JSON that cannot end the element which holds it."""
    return Markup(dumps(value).replace(b"<", b"\\u003c").decode())


def _provenance(run: Run) -> Iterator[tuple[str, str]]:
    header, spec = run.header, run.spec
    settings = [
        f"{part.plan.suite}: {key}={value}"
        for part in run.parts
        for key, value in part.plan.settings.items()
        if value is not None
    ]
    shards = header.get("merged_from", ())
    command_title = "A shard's command" if shards else "Command"
    folder_title = "Baseline file" if run.is_baseline_file else "Run folder"
    facts = {
        "Model": run.model,
        "Endpoint": spec.endpoint,
        "Rivals": "\n".join(spec.versus.values()),
        "Transcriber": spec.stt,
        "Judge": spec.judge,
        "Parameters": spec.params and dumps(spec.params).decode(),
        "System prompt": spec.system,
        "Settings": "\n".join(dict.fromkeys(settings)),
        "Started": started(header),
        "Took": header.get("seconds") and f"{header['seconds']:,.1f} s",
        "Usage": "\n".join(usage_lines(run)),
        "Merged from": "\n".join(shards),
        command_title: shlex.join(["pytest", *header["args"]]) if "args" in header else None,
        folder_title: short_path(run.folder),
        "Version": spec.version and f"pytest-mmeval {spec.version}",
    }
    return ((name, str(value)) for name, value in facts.items() if value)
