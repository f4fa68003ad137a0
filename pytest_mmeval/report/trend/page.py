"""Trends as one HTML page in the report's style, which opens from disk and fetches nothing."""

import base64
import hashlib
import sys
from importlib.resources import files
from pathlib import Path

import jinja2
from markupsafe import Markup

from pytest_mmeval.jsonio import write_whole
from pytest_mmeval.report.summary import interval_text
from pytest_mmeval.stats.history import WHOLE
from pytest_mmeval.text import printable

from . import sentences
from .curves import Curves
from .trends import Trends

_OWN_ASSETS = Path(__file__).parent
_REPORT_ASSETS = files("pytest_mmeval.report.html") / "page"


def write_trends(trends: Trends, page: Path) -> None:
    """They must have been followed `for_page`."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_OWN_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    script = (_REPORT_ASSETS / "theme.js").read_text("utf-8") + "startTheme();\n"
    styles = (_REPORT_ASSETS / "base.css", _OWN_ASSETS / "trend.css")
    pieces = templates.get_template("trend.html.j2").generate(
        trends=trends,
        sentences=sentences,
        Curves=Curves,
        interval_text=interval_text,
        whole=WHOLE,
        every=sys.maxsize,
        style=Markup("\n".join(path.read_text("utf-8") for path in styles)),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    content = bytearray()
    for piece in pieces:
        content += piece.encode()
    write_whole(page, bytes(content))
