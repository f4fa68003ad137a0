"""`score.box` and `score.point`."""

import json

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval import SampleError, Score, SetupError, find_box, find_point

BENCHMARK = """
    import os
    from pytest_mmeval import benchmark, find_box

    @benchmark("boxes", data="rows.jsonl")
    async def test_boxes(sample, model, score):
        reply = await model.ask("Where?")
        box = find_box(reply.text, (2000, 500), coordinates=os.environ.get("COORDINATES", "thousand"))
        score.box(box, sample["box"], iou=float(os.environ.get("IOU", 0.5)))
"""
REFCOCO = """
    from pytest_mmeval import benchmark, find_box

    @benchmark("refcoco", data="rows.jsonl", image="file_name", modes=["only", "first", "last"])
    async def test_refcoco(sample, model, score):
        reply = await model.ask(sample.image, sample["answer"][0])
        box = find_box(reply.text, sample.image, coordinates="pixels", pick=sample.mode)
        score.box(box, sample["bbox"], expected_as="xywh")
"""
SPANS = st.tuples(st.integers(0, 12), st.integers(1, 8))
BOXES = st.builds(lambda x, y: (x[0], y[0], sum(x), sum(y)), SPANS, SPANS)


def scores(method, *values, **options):
    score = Score({})
    getattr(score, method)(*values, **options)
    return score.sheet().values


@given(BOXES, BOXES)
def test_iou_is_what_counting_squares_gives(one, other):
    ours, theirs = ({(x, y) for x in range(a, c) for y in range(b, d)} for a, b, c, d in (one, other))
    iou = len(ours & theirs) / len(ours | theirs)
    assert scores("box", one, other) == {"accuracy": iou >= 0.5, "iou": pytest.approx(iou)}


@pytest.mark.parametrize(
    "true",
    [
        *("[10, 20, 30, 40]", "10,20,30,40", " 10; 20; 30; 40", "[10. 20. 30. 40.]", "(10,20),(30,40)"),
        *("['10', '20', '30', '40']", '{"x": 10, "y": 20, "width": 20, "height": 20}', [[10, 20, 30, 40]]),
        *({"xmin": 10, "ymin": 20, "xmax": 30, "ymax": 40, "label": "cat"}, numpy.array([10, 20, 30, 40])),
    ],
    ids=str,
)
def test_a_true_box_as_people_save_it(true):
    assert scores("box", (10, 20, 30, 40), true) == {"accuracy": 1, "iou": 1}


@pytest.mark.parametrize(
    "true",
    [None, "", [1, 2, 3], [1, 2, None, 4], [1, 2, float("nan"), 4], "1,5; 2,5; 3; 4", [5, 5, 5, 9], {"x": 1, "y": 2}],
    ids=str,
)
def test_a_bad_true_box_is_the_datas_error_whatever_the_reply(true):
    for method in ("box", "point"):
        with pytest.raises(SampleError, match="the true box"):
            scores(method, None, true)


def test_a_true_box_in_another_form_is_named():
    box = find_box("[10, 20, 15, 25]", (100, 50), coordinates="pixels")
    assert scores("box", box, [10, 20, 5, 5], expected_as="xywh")["iou"] == 1
    for true, message in {(10, 20, 5, 5): "xywh", (0.1, 0.2, 0.5, 1): "0 to 1", (10, 60, 40, 90): "outside"}.items():
        with pytest.raises(SampleError, match=message):
            scores("box", box, true)


@pytest.mark.parametrize("given", [None, (30, 40, 10, 20), [1, 2], ["a", 2, 3, 4], {"a": 1}, [1e999] * 4], ids=str)
def test_what_is_no_box_is_a_miss(given):
    assert scores("box", given, [10, 20, 30, 40]) == {"accuracy": 0, "iou": 0}


def test_edges_count():
    assert scores("point", find_point("[0.07, 0.57]", (100, 100), coordinates="unit"), [0, 57, 7, 60])["accuracy"] == 1
    assert scores("point", (7.01, 57), [0, 57, 7, 60])["accuracy"] == 0


def test_a_slip_in_the_benchmark_is_no_miss():
    with pytest.raises(TypeError, match="find_box"):
        scores("box", "[1, 2, 3, 4]", [1, 2, 3, 4])
    with pytest.raises(SetupError, match="above 0"):
        scores("box", None, [1, 2, 3, 4], iou=50)


@pytest.fixture
def boxes(project):
    """Replies in thousandths, of which the first cannot be read. Returns the option that names them."""
    project.write("test_boxes.py", BENCHMARK)
    rows = [{"id": n, "box": [1000 + 2 * n, 100, 1400, 200], "reply": f"[{500 + n}, 200, 700, 400]"} for n in range(12)]
    project.write("rows.jsonl", [rows[0] | {"reply": "Nowhere."}, *rows[1:]])
    project.write("later.jsonl", [*rows[:-1], rows[-1] | {"reply": "Nowhere."}])
    return "--model=file:rows.jsonl"


def test_other_rules_are_another_scorer(project, boxes):
    first = project.pytest(boxes, "--gate=boxes.iou>=90%")
    assert (first.code, first.means) == (0, pytest.approx({"accuracy": 11 / 12, "iou": 11 / 12})), first
    assert first.by_id["0"]["miss"] == "unreadable"
    assert "far better" not in first.out
    assert project.mmeval("baseline", first.folder, "baseline.json").code == 0
    same = project.pytest("--model=file:later.jsonl", "--against=baseline.json")
    assert same.code == 0, same

    looser = project.pytest(boxes, "--against=baseline.json", env={"IOU": "0.1"})
    assert (looser.code, "“right at an IoU of 0.5 or more”" in looser.out) == (1, True), looser
    # Another model, which is just as right in its own convention.
    project.write("own.jsonl", [{"id": n, "reply": f"[{1000 + 2 * n}, 100, 1400, 200]"} for n in range(12)])
    for earlier, accepted, code in (("baseline.json", [], 1), (first.folder, ["--accept=changed-scorer"], 0)):
        other = project.pytest(
            "--model=file:own.jsonl", f"--against={earlier}", *accepted, env={"COORDINATES": "pixels"}
        )
        assert (other.code, "“thousand”" in other.out) == (code, True), other


def test_a_note_names_the_coordinates_that_fit(project, boxes):
    shards = [project.pytest(boxes, f"--shard={n}/2", env={"COORDINATES": "gemini"}) for n in (1, 2)]
    merged = project.mmeval("merge", *(each.folder for each in shards), "--out=merged")
    note = (
        "The replies fit coordinates=thousand far better than coordinates=gemini. Right, of 11 places: 0 as gemini, 11"
    )
    assert note in " ".join(merged.out.split()), merged
    assert project.mmeval("report", "merged", "-o", "page.html").code == 0
    assert note in (project.path / "page.html").read_text("utf-8")


def test_refcocos_published_figure(reference):
    rows = [json.loads(line) for line in (reference / "grounding/refcoco_val_qwen25vl.jsonl").read_bytes().splitlines()]
    for pick, right in {"only": 1795, "first": 1795, "last": 1796}.items():
        boxes = (find_box(row["reply"], coordinates="pixels", pick=pick) for row in rows)
        found = [scores("box", box, row["bbox"], expected_as="xywh") for box, row in zip(boxes, rows, strict=True)]
        assert sum(each["accuracy"] for each in found) == right
        assert pick == "last" or round(sum(each["iou"] for each in found) / 2000, 4) == 0.8027


@pytest.mark.slow
def test_refcocos_published_figure_in_a_run(project, reference):
    path = reference / "grounding/refcoco_val_qwen25vl.jsonl"
    project.write("test_refcoco.py", REFCOCO)
    run = project.pytest(f"--data={path}", f"--model=file:{path}", "-m", "only or first or last")
    figures = {each["mode"]: each["metrics"] for each in run.run["results"]}
    assert {mode: round(2000 * each["accuracy"]["mean"]) for mode, each in figures.items()} == {
        "only": 1795,
        "first": 1795,
        "last": 1796,
    }
    assert round(figures["first"]["iou"]["mean"], 4) == 0.8027


def test_a_place_from_a_replys_json_is_read_by_its_names():
    true = [10, 20, 30, 40]
    assert scores("box", {"x": 10, "y": 20, "width": 20, "height": 20}, true) == {"accuracy": 1, "iou": 1}
    assert scores("point", {"y": 35, "x": 15}, true) == {"accuracy": 1}
    assert scores("point", {"row": 15, "column": 35}, true) == {"accuracy": 0}
