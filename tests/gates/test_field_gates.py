"""Gates on the fields of structured answers."""

import csv
import json

import pyarrow
import pyarrow.parquet
import pytest

BENCHMARK = """
    from pytest_mmeval import benchmark

    @benchmark("r", data="rows.jsonl", tags=["shop"])
    async def test_r(sample, model, score):
        score.fields((await model.ask("Read it.")).json, sample["answer"])
"""


def truth(number):
    """Only the odd ones have a tip."""
    return {"total": number, "date": f"day {number}", "tip": 1 if number % 2 else None}


@pytest.fixture
def receipts(project):
    """Runs twenty receipts. `reply` gives the answer for one: text as it is, and None for an error."""
    project.write("test_r.py", BENCHMARK)
    project.write("rows.jsonl", [{"id": n, "shop": "ab"[n % 2], "answer": truth(n)} for n in range(20)])

    def run(reply, *args, gates=()):
        project.write("replies.jsonl", [{"id": n, "reply": reply(n)} for n in range(20)])
        return project.pytest("--model=file:replies.jsonl", *args, *(f"--gate={gate}" for gate in gates))

    return run


def wrong_totals(number):
    return {**truth(number), "total": -1} if number < 8 else truth(number)


def by_field(run, metric="field_f1"):
    return {name: each[metric]["mean"] for name, each in run.result["slices"]["field"].items()}


def test_each_field_is_a_slice(receipts, workers):
    gates = {
        "r.field_f1 >= 80%": True,
        "r.field_f1[field=total] >= 60%": True,
        "r.field_f1[field=total] > 60%": False,
        "r.field_f1[field=*] >= 60%": True,
        "r.field_recall[field=*] >= 70%": False,
        "r.exact[field=date] >= 100%": True,
        "r.field_f1[field=*, shop=*] >= 60%": True,
        "r.field_f1[field=tip, shop=a] >= 1%": False,
        "median(r.field_f1[field=total]) >= 100%": True,
        "r.field_f1[field=total] >= r.field_f1[field=date] - 39%": False,
        "r.field_f1[field=total] >= r.field_f1[field=date] - 41%": True,
        "r.field_f1[field=totl] >= 1%": False,
    }
    run = receipts(wrong_totals, *workers, gates=gates)
    assert dict(zip(gates, run.verdicts, strict=True)) == gates, run
    assert (run.result["headline"], by_field(run)) == ("field_f1", {"date": 1, "tip": 1, "total": 0.6})
    assert run.means == pytest.approx({"field_f1": 0.84, "field_precision": 0.84, "field_recall": 0.84, "exact": 0.6})
    assert "field=total" in run.out and "Did you mean 'total'?" in run.out


def test_an_object_is_the_slice_of_all_its_fields(project, receipts):
    project.write("rows.jsonl", [{"id": n, "answer": {"a": {"x": 1, "y": 2}, "ab": 3}} for n in range(20)])
    gates = ["r.field_f1[field=a] >= 47.5%", "r.field_f1[field=a] > 47.5%"]
    run = receipts(lambda n: {"a": {"x": 1, "y": 0}, "ab": 3} if n else None, "--max-errors=1", gates=gates)
    assert run.verdicts == [True, False], run


def test_a_metric_without_fields_is_refused_before_any_call(receipts):
    run = receipts(truth, gates=["r.latency[field=total] <= 1"])
    assert run.code == 4 and "only these metrics have" in run.out, run


def test_invented_fields_get_no_slice_and_escape_no_gate(receipts):
    def inventive(number):
        return truth(number) | {f"x{number}-{each}": 1 for each in range(50)}

    run = receipts(inventive, gates=["r.field_f1[field=*] >= 50%", "r.field_f1[field=x0-0] <= 50%"])
    assert (run.verdicts, list(by_field(run))) == ([False, False], ["date", "tip", "total"]), run
    assert "No sample expects 1,000 fields" in run.out and "x7-" not in run.out.partition("= mmeval =")[2]
    assert "the whole is judged too" in run.out
    once = receipts(lambda n: truth(n) | ({} if n else {"x": 1}), gates=["r.field_f1[field=*] >= 95%"])
    assert once.verdicts == [True], once


def test_errors_and_unreadable_replies_count_against_each_field(receipts):
    def failing(number):
        return {1: None, 3: '{"total": '}.get(number, truth(number))

    gates = ["r.field_recall[field=tip] >= 80%", "r.field_recall[field=tip] > 80%", "r.field_precision >= 95%"]
    run = receipts(failing, "--max-errors=1", gates=gates)
    assert run.verdicts == [True, False, False], run
    assert (run.means["field_precision"], run.by_id["3"]["miss"]) == (1, "unreadable")
    assert "88.0% over 20 samples, with 1 error and 1 missing answer counted as wrong in every field" in run.out


def test_an_error_has_no_worst_case_if_the_body_changes_the_truth(project, receipts):
    scoring = 'score.fields((await model.ask("Read it.")).json, sample["answer"])'
    changing = 'reply = await model.ask("Read it."); sample["answer"]["x"] = 1; score.fields(reply, sample["answer"])'
    project.write("test_r.py", BENCHMARK.replace(scoring, changing))
    run = receipts(lambda n: truth(n) if n else None, "--max-errors=1", gates=["r.field_recall >= 1%"])
    assert run.verdicts == [False] and "1 error cannot be counted" in run.out, run


@pytest.mark.parametrize("is_file", [False, True], ids=["folder", "file"])
def test_against_a_baseline(project, receipts, is_file):
    def before(number):
        return "no" if number == 19 else truth(number)

    baseline = receipts(before).folder
    if is_file:
        assert project.mmeval("baseline", baseline, "baseline.json").code == 0
        baseline = "baseline.json"
    gates = [f"r.field_precision[field={name}] >= baseline" for name in ("*", "date", "tip")]
    assert receipts(before, f"--against={baseline}", gates=gates).verdicts == [True] * 4
    # The new tips are on receipts that have none, and for which the baseline gave none.
    run = receipts(lambda n: wrong_totals(n) | {"tip": 1}, f"--against={baseline}", gates=gates)
    assert run.verdicts == [False, True, False, False], run
    assert "got worse: field=total" in run.out


def test_shards_merge_into_the_same_figures(project, receipts):
    shards = [receipts(wrong_totals, f"--shard={number}/2").folder for number in (1, 2)]
    merged = project.mmeval("merge", *shards, "--out=all", "--gate=r.field_f1[field=*] > 60%")
    merged.folder = project.path / "all"
    assert (merged.verdicts, by_field(merged)) == ([False], {"date": 1, "tip": 1, "total": 0.6}), merged


def test_repeats_rivals_and_stopping_early(project, receipts):
    project.write("rival.jsonl", [{"id": n, "reply": truth(n)} for n in range(20)])
    gates = [
        "every(r.field_f1[field=date]) >= 100%",
        "every(r.exact[field=total]) > 60%",
        "r.field_f1[field=*] >= r.field_f1[model=file:rival.jsonl] - 39%",
        "r.field_f1[field=date] >= r.field_f1[model=file:rival.jsonl]",
    ]
    run = receipts(wrong_totals, "--repeats=2", "--versus=file:rival.jsonl", gates=gates)
    assert run.verdicts == [True, False, False, True], run
    early = receipts(truth, "--stop-early", gates=["r.exact >= 1%", "r.exact[field=tip] >= 1%"])
    assert len(early.records) == 20 and "a part of each sample" in early.out, early


def test_the_truth_may_come_from_a_csv_or_from_parquet(project, receipts):
    rows = [{"id": n, "shop": "a", "answer": {k: v for k, v in truth(n).items() if v is not None}} for n in range(20)]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), project.path / "rows.parquet")
    with open(project.path / "rows.csv", "w", newline="") as file:
        csv.writer(file).writerows([["id", "shop", "answer"], *([n, "a", json.dumps(truth(n))] for n in range(20))])
    for name in ("rows.csv", "rows.parquet"):
        gates = ["r.field_recall[field=tip] >= 90%", "r.field_recall[field=tip] > 90%"]
        run = receipts(lambda n: None if n == 1 else truth(n), f"--data={name}", "--max-errors=1", gates=gates)
        assert (run.means["exact"], run.verdicts) == (1, [True, False]), run


def test_a_key_in_a_fields_name_or_value_stays_hidden(project, receipts):
    keys = {"OPENAI_API_KEY": "sk-Zq81mVx0Lp4Tr7Yw2Nb5Kd93", "A_API_KEY": "Zq8-1mVx", "B_API_KEY": "opensesame"}
    project.env |= keys
    run = receipts(lambda n: {key: {"total": key, key: 1} for key in keys.values()}, "--html-report=page.html")
    assert run.code == project.mmeval("baseline", run.folder, "baseline.json").code == 0, run
    files = [*run.folder.rglob("*.*"), project.path / "baseline.json", project.path / "page.html", run.junit_path]
    written = run.out + "".join(path.read_text("utf-8") for path in files)
    assert not [key for key in keys.values() if key.lower() in written.lower()]


def test_the_figure_for_real_receipts_is_reproduced(project, reference):
    project.write(
        "test_sroie.py",
        """
        from pytest_mmeval import benchmark

        @benchmark("sroie", answer="entities")
        async def test_sroie(sample, model, score):
            read = (await model.ask("Read it.")).json
            names = {"company": "vendor", "date": "date", "address": "address", "total": "total"}
            score.fields(read and {ours: read.get(theirs) for ours, theirs in names.items()}, sample["entities"])
        """,
    )
    path = reference / "receipts/sroie_qwen25vl.jsonl"
    run = project.pytest(f"--data={path}", f"--model=file:{path}")
    counts = [record["measures"]["fields"]["counts"] for record in run.records]
    assert [sum(column) for column in zip(*counts, strict=True)] == [1168, 1372, 1388, 4], run
    assert run.means["field_f1"] == pytest.approx(0.8464, abs=5e-5)
