"""A figure of the user's own: `Metric(formula=…)` and `score.count`."""

import csv
import json
import re
from decimal import Decimal

import numpy
import pytest

from pytest_mmeval import Metric, SampleError, Score, SetupError
from support.server import completion

EVENTS = """
    import os
    import pytest
    from pytest_mmeval import Metric, benchmark

    METRICS = {{
        "f1": Metric(0, 1, higher_is_better=True, formula=os.getenv("F1", "2 * hit / (2 * hit + extra + lost)")),
        "precision": Metric(0, 1, higher_is_better=True, formula="hit / (hit + extra)"),
        "polite": Metric(),
        {more}
    }}

    @benchmark("events", data="events.jsonl", answer="sounds", tags=["room"], metrics=METRICS, {declared})
    async def test_events(sample, model, score):
        reply = await model.ask(sample.id)
        said, true = set(reply.text.split()), set(sample["sounds"].split())
        {first}
        score.count(hit=len(said & true), extra=len(said - true), lost=len(true - said))
"""
RIGHT = "dog bell"
OTHER_FORMULA = {"F1": "hit / (hit + lost)"}
RECALL = {"recall": Metric(formula="hit / (hit + lost)")}


def add(project, size, first="", more="", declared=""):
    project.write("test_events.py", EVENTS.format(first=first, more=more, declared=declared))
    rows = [{"id": n, "sounds": RIGHT, "room": "hall" if n % 2 else "yard", "day": n // 2} for n in range(size)]
    project.write("events.jsonl", rows)


def heard(project, replies, *args, **options):
    project.write("replies.jsonl", [{"id": n, "reply": each} for n, each in enumerate(replies) if each is not None])
    return project.pytest("--model=file:replies.jsonl", *args, **options)


def gates(*texts):
    return [f"--gate={text}" for text in texts]


def test_formulas_share_counts_and_get_slices_gates_and_exports(project, workers):
    add(project, 4)
    limits = gates("events.f1>=70%", "events.f1[room=hall]>=70%", "min(events.f1)>=0.4")
    run = heard(project, [RIGHT, "dog", RIGHT, "dog cat owl"], "--repeats=2", "--stop-early", *limits, *workers)
    assert run.means == pytest.approx({"f1": 12 / 16, "precision": 6 / 8})
    assert run.result["slices"]["room"]["hall"]["f1"]["mean"] == 0.5
    assert run.verdicts == [True, False, True]
    assert "f1: 2 * hit / (2 * hit + extra + lost)" in run.out
    assert "--stop-early is off: events.f1 is a score of the whole set" in run.out
    rows = csv.DictReader(project.mmeval("export").out.splitlines())
    assert sum(float(row["count.f1.lost"]) for row in rows) == 4


def test_shards_merge_and_compare_without_the_benchmarks_code(project):
    add(project, 12, declared='cluster="day"')
    heard(project, [RIGHT] * 12)
    assert project.mmeval("baseline", "last", "old.json").code == 0
    replies = ["dog cat", "dog", "bell"] * 4
    whole = heard(project, replies)
    shards = [heard(project, replies, f"--shard={n}/2").folder for n in (1, 2)]
    (project.path / "test_events.py").unlink()

    merged = project.mmeval(
        "merge", *shards, "--out=all", "--against=old.json", *gates("events.precision>=baseline-25%")
    )
    merged.folder = project.path / "all"
    assert merged.result["metrics"] == whole.result["metrics"]
    assert merged.verdicts == [True, False]
    assert "paired randomisation over 6 clusters" in merged.out
    assert project.mmeval("compare", "old.json", "all").out.splitlines()[-1].endswith("worse")


def test_a_changed_formula_does_not_compare_rank_merge_or_resume(project):
    add(project, 6, 'if os.getenv("F1"): return score.count(hit=2, extra=0, lost=0)')
    replies, changed = [RIGHT] * 6, "the formula of f1 was '2 * hit / (2 * hit + extra + lost)'"
    heard(project, replies, "--name=old")
    project.mmeval("baseline", "old", "old.json")
    waivers = "--accept=changed-scorer,changed-code"
    new = heard(project, replies, "--against=old.json", *gates("events.f1>=baseline"), waivers, env=OTHER_FORMULA)
    assert new.verdicts == [False, False]
    assert changed in new.out
    assert "Not ranked: the formula of f1" in project.mmeval("compare", "old", new.folder, waivers).out

    shards = heard(project, replies, "--shard=1/2"), heard(project, replies, "--shard=2/2", env=OTHER_FORMULA)
    assert f"mismatched shards: {changed}" in project.mmeval("merge", *(each.folder for each in shards)).out

    heard(project, [None, *replies[1:]], "--out=cut", "--max-errors=1")
    assert changed in heard(project, replies, "--out=cut", "--resume", env=OTHER_FORMULA).out
    assert heard(project, replies, "--out=cut", "--resume").means["f1"] == 1


def test_a_zero_denominator_gives_no_figure_and_fails_every_gate_on_it(project):
    add(project, 6, 'said -= {"nothing"}', declared='headline="precision"')
    heard(project, [RIGHT] * 6, "--name=old")
    limits = gates("events.precision>=0.1", "events.precision<=baseline", "p10(events.precision)>=0.1")
    run = heard(project, ["nothing"] * 6, "--against=old", *limits, "--html-report=page.html")
    assert run.means == {"f1": 0}
    assert run.verdicts == [False] * 4
    why = "its denominator, hit + extra, is zero (hit=0, extra=0)"
    assert [why in gate["message"] for gate in run.run["gates"]] == [True, True, False, True]
    assert f"precision has no figure: {why}" in (project.path / "page.html").read_text("utf-8")
    assert project.mmeval("compare", "old", run.folder).code == 0

    # Only one sample has a precision, so there is none without it. The others count at the worst in a quantile.
    run = heard(project, [RIGHT, *["nothing"] * 5], "--against=old", *limits)
    assert run.result["metrics"]["precision"] == {"mean": 1, "low": None, "high": None, "n": 6}
    assert run.verdicts[:3] == [True, True, False]


def test_a_figure_beyond_its_range_is_none(project):
    add(project, 4, more='"hits": Metric(0, 5, formula="hit"),')
    run = heard(project, [RIGHT] * 4, *gates("events.hits>=1"))
    assert run.verdicts == [False]
    assert "it comes to 8, outside its range of 0 to 5" in run.out


@pytest.mark.parametrize(
    ("first", "reply"),
    [
        ("", None),
        ('if "pardon" in said: pytest.skip()', "pardon"),
        ('if score.expect("polite", "pardon" in said): return', "pardon"),
    ],
    ids=["error", "skip", "other-score"],
)
def test_a_sample_without_counts_fails_the_gates(project, first, reply):
    add(project, 6, first)
    heard(project, [RIGHT] * 6)
    limits = gates("events.f1>=0.1", "events.precision>=0.1", "events.f1[room=hall]>=0.1")
    run = heard(project, [reply, *[RIGHT] * 5], "--max-errors=1", "--against=last", *limits)
    assert run.verdicts == [False, False, True, False]
    assert "f1 has no worst value" in run.out


def test_a_cut_off_reply_may_lower_a_figure_and_is_doubted_where_it_may_raise_one(project, serve):
    add(project, 4)
    replies = iter([completion("cat owl", "length")])
    model = f"--model={serve(lambda request: next(replies, RIGHT)).spec}"
    limits = gates("events.f1>=0.8", "events.precision>=0.9")
    run = project.pytest(model, *limits)
    assert run.means == pytest.approx({"f1": 12 / 14, "precision": 1})
    assert run.verdicts == [True, False]
    assert "doubt (empty-replies)" in run.out
    assert project.pytest(model, *limits, "--reuse=last", "--offline", "--accept=empty-replies").code == 0


def test_a_run_is_not_ranked_first_for_its_cut_off_replies(project, serve):
    add(project, 12, declared='headline="precision"')
    cut = serve(lambda request: completion(RIGHT, "stop" if request.text == "0" else "length"))
    project.pytest(f"--model={serve(lambda request: 'dog cat').spec}", "--out=whole", "--name=whole")
    project.pytest(f"--model={cut.spec}", "--out=cut", "--name=cut")
    compared = project.mmeval("compare", "whole", "cut")
    assert re.search(r"– +cut", compared.out), compared
    assert "its replies are in doubt (empty-replies)" in compared.out
    assert re.search(r"1 +cut", project.mmeval("compare", "whole", "cut", "--accept=empty-replies").out)
    refused = project.mmeval("baseline", "cut", "cut.json")
    assert refused.code == 4, refused
    assert "--accept=empty-replies" in refused.out
    assert project.mmeval("baseline", "cut", "cut.json", "--accept=empty-replies").code == 0


def test_a_sum_over_more_samples_is_no_drop_in_a_trend(project):
    add(
        project, 24, more='"lost": Metric(0, None, higher_is_better=False, formula="lost"),', declared='headline="lost"'
    )
    replies = ["dog", "cat", "bell"] * 8
    folders = [heard(project, replies, *limit).folder for limit in [["--limit=12"]] * 3 + [[]] * 3]
    trend = project.mmeval("trend", *folders)
    assert "lost depends on their number" in " ".join(trend.out.split()), trend
    assert "DROP" not in trend.out


def test_a_smoothed_ratio_keeps_its_line_when_samples_are_added(project):
    lost = '"lost": Metric(0, 1, higher_is_better=False, formula="lost / (hit + lost + 1)"),'
    add(project, 21, more=lost, declared='headline="lost"')
    folders = [heard(project, [RIGHT] * 19 + ["dog"] * 2, "--limit=20").folder for _ in range(2)]
    folders += [heard(project, ["dog"] * 21).folder for _ in range(2)]
    assert "DROP" in project.mmeval("trend", *folders).out


@pytest.mark.parametrize("declared", [{"higher_is_better": "no"}, {"share": "yes"}])
def test_a_metric_that_makes_no_sense_is_refused_where_it_is_declared(declared):
    with pytest.raises(TypeError, match="a Metric's"):
        Metric(**declared)


def test_zero_means_that_lower_is_better():
    assert Metric(higher_is_better=0).wants_more is False


def test_an_epsilon_in_the_denominator_does_not_hide_that_doubt(project, serve):
    add(project, 4, more='"smoothed": Metric(0, 1, higher_is_better=True, formula="hit / (hit + extra + 1e-9)"),')
    replies = iter([completion("cat owl", "length")])
    run = project.pytest(f"--model={serve(lambda request: next(replies, RIGHT)).spec}", *gates("events.smoothed>=0.9"))
    assert run.verdicts == [False]
    assert "doubt (empty-replies)" in run.out


def test_a_file_s_blank_replies_are_doubted_in_over_half_of_the_samples(project):
    add(project, 4)
    limits = gates("events.precision>=0.9", "events.f1>=0.3")
    assert heard(project, [RIGHT, RIGHT, "", ""], *limits).verdicts == [True, True]
    assert heard(project, [RIGHT, "", "", ""], *limits).verdicts == [False, True]


def test_a_class_s_precision_is_doubted_likewise_and_rests_on_its_predictions_alone(project, serve):
    project.write("rows.jsonl", [{"id": n, "answer": "yes" if n < 10 else "no"} for n in range(40)])
    project.write(
        "test_classes.py",
        """
        from pytest_mmeval import benchmark

        @benchmark("classes", data="rows.jsonl")
        async def test_classes(sample, model, score):
            reply = await model.ask(sample.id)
            score.classification(reply.text, sample["answer"], classes=["yes", "no"], positive="yes")
        """,
    )
    replies = iter(["yes"])
    server = serve(lambda request: next(replies, completion("yes", "length")))
    run = project.pytest(f"--model={server.spec}", *gates("classes.precision>=0.9"))
    assert run.means["precision"] == 1
    assert run.result["metrics"]["precision"]["low"] < 0.25
    assert run.verdicts == [False]
    assert "doubt (empty-replies)" in run.out


def test_a_ratio_that_a_cut_off_reply_may_have_improved_is_doubted_too(project, serve):
    add(project, 4, 'score.ratio("invented", len(said - true), 2)', '"invented": Metric(higher_is_better=False),')
    replies = iter([completion("cat owl", "length")])
    model = f"--model={serve(lambda request: next(replies, 'cat owl')).spec}"
    run = project.pytest(model, *gates("events.invented<=0.8"))
    assert run.means["invented"] == 6 / 8
    assert run.verdicts == [False]
    assert "doubt (empty-replies)" in run.out


def test_mistakes_in_a_formula_or_its_gate_stop_the_run_before_any_call(project, serve):
    add(project, 2)
    server = serve()
    broken = project.pytest(f"--model={server.spec}", env={"F1": "hit / sqrt(lost)"})
    assert "cannot use the formula “hit / sqrt(lost)”: it calls a function" in broken.out
    assert "Did you mean 80%?" in project.pytest(f"--model={server.spec}", *gates("events.f1>=80")).out
    assert server.requests == []


def test_without_a_direction_nothing_is_compared(project):
    add(project, 6, more='"noise": Metric(0, None, formula="extra / hit"),', declared='headline="noise"')
    heard(project, [RIGHT] * 6)
    run = heard(project, [RIGHT] * 6, "--against=last")
    assert run.verdicts == [False]
    assert "nothing says whether a higher noise is better" in run.out


@pytest.mark.parametrize("name", ["run.json", "samples.jsonl", "old.json"])
def test_a_stored_formula_cannot_run_code(project, name):
    add(project, 2)
    run = heard(project, [RIGHT] * 2)
    project.mmeval("baseline", "last", "old.json")
    path = project.path / name if name == "old.json" else run.folder / name
    code = json.dumps("open('ran', 'w').write('x') + hit + extra")
    path.write_text(path.read_text("utf-8").replace('"hit / (hit + extra)"', code), "utf-8")
    shown = project.mmeval("compare", "old.json", run.folder)
    assert "is damaged" in shown.out
    assert "cannot use the formula" in shown.out
    assert not (project.path / "ran").exists()


@pytest.mark.parametrize(
    ("counts", "error", "message"),
    [
        ({"hit": 1, "losst": 0}, SetupError, "given 'losst', which no formula uses. Did you mean 'lost'"),
        ({"hit": 1}, SetupError, "not given lost, which the formula of recall needs"),
        ({"hit": 1, "lost": -1}, SampleError, "cannot be negative"),
        ({"hit": 1, "lost": float("nan")}, SampleError, "finite number"),
        ({"hit": 1, "lost": float("inf")}, SampleError, "finite number"),
        ({"hit": 1, "lost": 10**400}, SampleError, "beyond the limit"),
        ({"hit": 1, "lost": "2"}, SampleError, "finite number"),
        ({"hit": 1, "lost": None}, SampleError, "finite number"),
        ({"hit": 1, "lost": numpy.ones(2)}, SampleError, "finite number"),
    ],
)
def test_bad_counts_name_their_cause(counts, error, message):
    with pytest.raises(error, match=message):
        Score(RECALL).count(**counts)


@pytest.mark.parametrize("one", [True, numpy.True_, numpy.int8(1), numpy.float32(1), Decimal(1)])
def test_a_count_may_be_any_number_or_a_truth_value(one):
    score = Score(RECALL)
    score.count(hit=one, lost=3)
    assert json.dumps(score.sheet().measures["recall"]["counts"]) == "[1.0, 3.0]"


def test_a_formula_gets_its_value_from_one_call_of_count_and_from_nothing_else():
    with pytest.raises(SetupError, match="needs a metric with a formula"):
        Score({}).count(hit=1)
    with pytest.raises(SetupError, match="has a formula"):
        Score(RECALL).record("recall", 1)
    with pytest.raises(SetupError, match="has a formula"):
        Score(RECALL).classification("a", "a", classes=["a", "b"], positive="a")
    with pytest.raises(SampleError, match="outside its range"):
        Score({"share": Metric(formula="part / whole")}).count(part=2, whole=1)
    score = Score(RECALL)
    score.count(hit=1, lost=0)
    with pytest.raises(SampleError, match="called twice"):
        score.count(hit=1, lost=0)
