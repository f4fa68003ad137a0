"""What every page is built with, so that users' and models' text stays text in all of them."""

import base64
import hashlib
from pathlib import Path

import jinja2

from pytest_mmeval.report.caveats import Remark
from pytest_mmeval.text import printable


def templates_in(folder: Path) -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) in (str, Remark) else value,
    )


def script_hash(script: str) -> str:
    """For the page's content security policy, which lets this script run."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
