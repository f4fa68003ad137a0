"""Trends as one HTML page in the report's style, which opens from disk and fetches nothing."""

import sys
from importlib.resources import files
from pathlib import Path

from markupsafe import Markup

from pytest_mmeval.jsonio import write_whole
from pytest_mmeval.report.figures import interval_text
from pytest_mmeval.report.html.templates import script_hash, templates_in
from pytest_mmeval.stats.history import WHOLE

from . import sentences
from .curves import Curves
from .trends import Trends

_OWN_ASSETS = Path(__file__).parent
_REPORT_ASSETS = files("pytest_mmeval.report.html") / "page"


def write_trends(trends: Trends, page: Path) -> None:
    """They must have been followed `for_page`."""
    script = (_REPORT_ASSETS / "theme.js").read_text("utf-8") + "startTheme();\n"
    styles = (_REPORT_ASSETS / "base.css", _OWN_ASSETS / "trend.css")
    pieces = (
        templates_in(_OWN_ASSETS)
        .get_template("trend.html.j2")
        .generate(
            trends=trends,
            sentences=sentences,
            Curves=Curves,
            interval_text=interval_text,
            whole=WHOLE,
            every=sys.maxsize,
            style=Markup("\n".join(path.read_text("utf-8") for path in styles)),
            script=Markup(script),
            script_hash=script_hash(script),
        )
    )
    content = bytearray()
    for piece in pieces:
        content += piece.encode()
    write_whole(page, bytes(content))
