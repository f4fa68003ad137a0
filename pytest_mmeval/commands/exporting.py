"""`mmeval export`."""

import argparse
import csv
import io
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pytest_mmeval.errors import SetupError
from pytest_mmeval.jsonio import dumps, write_whole
from pytest_mmeval.metric import TIME_METRICS
from pytest_mmeval.report.candidates import run_labels
from pytest_mmeval.report.summary import state_lines
from pytest_mmeval.runs.run import Run
from pytest_mmeval.text import count, encodable, printable

from .common import RUN_HELP, check_is_no_part_of_a_run, load_runs, print_lines

Columns = dict[str, list[Any]]

_FORMATS = ("csv", "parquet")
# A spreadsheet reads a cell that starts like this as a formula, unless an apostrophe comes first. A cell that starts
# with an apostrophe of its own gets one too, so that it is not lost.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t']")


def register(commands: Any) -> None:
    export = commands.add_parser("export", help="write a row for each sample, as CSV or Parquet")
    export.add_argument("sources", metavar="RUN", nargs="*", help=f"{RUN_HELP} (the default)")
    export.add_argument("-o", "--out", metavar="FILE", type=Path, help="default: CSV on standard output")
    export.add_argument("--format", choices=_FORMATS, help="default: by the file's suffix")
    export.set_defaults(run=export_runs)


def export_runs(options: argparse.Namespace) -> int:
    out: Path | None = options.out
    for name in options.sources:
        if name.lower().endswith((".csv", ".parquet")) and not Path(name).is_dir() and not out:
            raise SetupError(f"{name} is not a run. To write to it, pass --out={name}.")
    format = options.format or (out.suffix.lower().lstrip(".") if out else "csv")
    if format not in _FORMATS or (out and out.is_dir()):
        raise SetupError(f"--out needs the name of a file that ends in .csv or .parquet, not {out}")
    if format == "parquet" and not out:
        raise SetupError("Parquet needs a file: pass --out=FILE.parquet")
    runs = load_runs(options.sources)
    columns = columns_of(runs)
    for label, run in zip(run_labels(runs), runs, strict=True):
        for line in state_lines(run):
            print(printable(f"{label}: {line}"), file=sys.stderr)
    if out is None:
        sys.stdout.buffer.write(as_csv(columns).encode())
        return 0
    check_is_no_part_of_a_run(out)
    # Without the byte order mark, Excel misreads UTF-8.
    write_whole(out, as_csv(columns).encode("utf-8-sig") if format == "csv" else as_parquet(columns))
    print_lines([(f"wrote {out}: {count(len(columns['id']), 'row')}", "")])
    return 0


def columns_of(runs: Sequence[Run]) -> Columns:
    """The rows of all the runs, by column. A cell that a row lacks is None."""
    rows = [{**row, "run": label} for label, run in zip(run_labels(runs), runs, strict=True) for row in run.rows()]
    if not rows:
        raise SetupError("there is nothing to export: no sample was recorded")
    # Scores and tags stay together, though a later row may bring new ones.
    names = list(dict.fromkeys(name for row in rows for name in row))
    names.sort(key=lambda name: (name.startswith("tag."), name.startswith("count."), name.startswith("score.")))
    return {name: [row.get(name) for row in rows] for name in names}


def as_csv(columns: Columns) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_cell, row) for row in (columns, *zip(*columns.values(), strict=True)))
    return text.getvalue()


def _cell(value: Any) -> Any:
    if value is None or type(value) in (int, float):
        return value
    text = printable(_text(value).replace("\r\n", "\n"))
    return f"'{text}" if _FORMULA.match(text) else text


def as_parquet(columns: Columns) -> bytes:
    import pyarrow
    import pyarrow.parquet

    def array(name: str, cells: list[Any]) -> Any:
        """The same type for a column in every export, so that files can be joined."""
        if name in ("repeat", "input_tokens", "output_tokens", "interrupted"):
            return pyarrow.array(cells, pyarrow.int64())
        if name in TIME_METRICS or name.startswith(("score.", "count.")):
            return pyarrow.array(cells, pyarrow.float64())
        return pyarrow.array([None if cell is None else _text(cell) for cell in cells], pyarrow.string())

    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table({name: array(name, cells) for name, cells in columns.items()}), file)
    return file.getvalue()


def _text(value: Any) -> str:
    return encodable(value) if isinstance(value, str) else dumps(value).decode()
