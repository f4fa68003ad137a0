import csv
import io
import json

import pytest

from pytest_mmeval import load_run
from pytest_mmeval.bundled import bundled_names
from pytest_mmeval.cli import main
from support.made_runs import make_run, record

ESCAPES = "\x1b[2Jclear\x9b\u202e"


@pytest.fixture
def mmeval(tmp_path, monkeypatch, capsys):
    """The command in this process: its exit code, and what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        try:
            code = main(args)
        except SystemExit as exit:
            code = exit.code
        return code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def runs(tmp_path):
    return tmp_path / ".mmeval/runs"


def test_init_writes_a_benchmark_that_runs_and_every_command_reads(project):
    assert project.mmeval("init").code == 0
    oracle = project.pytest("--model=oracle", "--name=right")
    baseline = project.pytest("--model=baseline", "--name=guess", "--gate=tones.accuracy > 0.9")
    assert oracle.code == 0
    assert oracle.means["accuracy"] == 1
    assert len(oracle.records) == 12
    assert baseline.code == 1
    assert baseline.result["errors"] == 0

    latest, earliest = project.mmeval("runs").out.splitlines()[1:]
    assert "guess" in latest and "1 gate failed" in latest
    assert "tones: accuracy 100.0% (n=12)" in earliest
    assert "gate FAILED: tones.accuracy > 0.9" in project.mmeval("show").out
    assert json.loads(project.mmeval("show", "right", "--json").out)["results"] == oracle.run["results"]
    assert "right against guess" in project.mmeval("compare", "guess", "right").out
    assert "register, length" in project.mmeval("list", ".").out


@pytest.mark.parametrize("name", ["test_tones.py", "tones.csv", "tones/tone-12.wav", "tones"])
def test_init_overwrites_nothing(mmeval, tmp_path, name):
    mine = tmp_path / "new" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    code, out = mmeval("init", "new")
    assert code == 4
    assert mine.read_text() == "mine"
    assert name in out
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [mine]


def test_list_describes_the_bundled_suites(mmeval):
    code, out = mmeval("list")
    assert code == 0
    assert all(f"pytest --suite={name} " in out for name in bundled_names())
    _, out = mmeval("list", "mmau")
    assert all(words in out for words in ("speech", "test-mini", "shuffle=false", "accuracy (headline)", "difficulty"))
    assert "crate" not in out


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["shwo"], "invalid choice"),
        (["list", "mmaau"], "Did you mean 'mmau'?"),
        (["list", "."], "there is no @benchmark"),
        (["show", "b"], "there is no run 'b'"),
        (["compare", "a", "last"], "two different runs"),
        (["report", "-o", "run.json"], "ends in .html"),
        (["export", "-o", "a.xlsx"], "ends in .csv or .parquet"),
        (["export", "a", "a.csv"], "pass --out=a.csv"),
        (["export", "--format=parquet"], "needs a file"),
    ],
)
def test_bad_usage_is_named(mmeval, runs, args, words):
    make_run(runs / "a", "10")
    code, out = mmeval(*args)
    assert code == 4
    assert words in out


def test_runs_says_what_a_number_is_worth(mmeval, runs):
    assert "no runs here yet" in mmeval("runs")[1]
    make_run(runs / "a", "1e", complete=False, plan={"data_is_sample": True})
    (runs / "b").mkdir()
    (runs / "b/run.json").write_text('{"format": 1, "results": []}')
    _, out = mmeval("runs")
    assert "incomplete  quiz: accuracy 100.0% (n=1, bundled sample, partial, errors=1)" in out
    assert "damaged" in out


def test_a_terminal_obeys_nothing_in_a_run(mmeval, runs):
    records = [record(0, tags={ESCAPES: ESCAPES}, answer=ESCAPES), record(1, "e", tags={ESCAPES: "x"}, message=ESCAPES)]
    make_run(runs / "a", records, name=ESCAPES, model=ESCAPES, notes=[ESCAPES])
    make_run(runs / "b", "10")
    for args in (["runs"], ["show", "a"], ["show", "a", "--json"], ["compare", "a", "b"], ["export", "a"]):
        code, out = mmeval(*args)
        assert code == 0 and "clear" in out
        assert not set(out) & set("\x1b\x9b\u202e")


def test_report_finds_a_place(mmeval, runs, tmp_path):
    make_run(runs / "a", "10")
    make_run(runs / "b", [], complete=False)
    assert mmeval("report", "a") == (0, "wrote .mmeval/runs/a/report.html\n")
    assert mmeval("report", "a", "b") == (0, "wrote comparison.html\n")
    assert mmeval("report", "b", "-o", "new/b.html")[0] == 0
    assert "INCOMPLETE" in (tmp_path / "new/b.html").read_text("utf-8")


def replying(number, text, **fields):
    return record(number, transcript=[{"role": "assistant", "text": text}], **fields)


def test_csv_keeps_text_as_text_and_numbers_as_numbers(mmeval, runs, tmp_path):
    formulas = ["=1+1", "+1", "-A1", "@SUM(A1)", "  =1", "\n=1", "\tx", "＝1", "'quoted"]
    plain = ['a,"b"\nc', "é 音", "007", "a=b"]
    records = [replying(n, text, scores={"accuracy": -0.5}) for n, text in enumerate(formulas + plain)]
    make_run(runs / "a", records, name="=name")
    assert mmeval("export", "-o", "a.csv") == (0, "wrote a.csv: 13 rows\n")
    text = (tmp_path / "a.csv").read_bytes().decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text), quoting=csv.QUOTE_NONNUMERIC))
    assert [row["reply"] for row in rows] == [f"'{each}" for each in formulas] + plain
    assert {(row["run"], row["score.accuracy"]) for row in rows} == {("'=name", -0.5)}


def test_parquet_loses_no_column_and_scores_no_error(mmeval, runs, tmp_path):
    import pyarrow.parquet

    make_run(runs / "a", [record(0, "e"), replying(1, "=1\x00", answer=["x", 1]), record(2, "0", answer=4)], name="x")
    make_run(runs / "b", [record(0, tags={"level": "hard"}, answer="4")], name="x", complete=False)
    code, out = mmeval("export", "a", "b", "-o", "all.parquet")
    assert code == 0 and "x (b): INCOMPLETE" in out
    columns = pyarrow.parquet.ParquetFile(tmp_path / "all.parquet").read().to_pydict()
    assert columns["run"] == ["x (a)"] * 3 + ["x (b)"]
    assert columns["score.accuracy"] == [None, 1, 0, 1]
    assert columns["answer"] == [None, '["x",1]', "4", "4"]
    assert columns["reply"][1] == "=1\x00"
    assert columns["tag.level"][3] == "hard"


def test_a_run_loads_into_pandas(mmeval, runs):
    import pandas

    make_run(runs / "a", [record(n, mark, tags={"level": "ab"[n % 2]}) for n, mark in enumerate("1110e")])
    frame = pandas.DataFrame(load_run("a").rows())
    assert frame.groupby("tag.level")["score.accuracy"].mean().to_dict() == {"a": 1, "b": 0.5}
