import json

import pytest

from support.hub_server import IMAGE, parquet
from support.media import picture

slow = pytest.mark.slow


@pytest.mark.parametrize("coordinates", ["pixels", "unit", "thousand", "gemini", "qwen2.5"])
def test_the_oracle_is_right_in_every_convention(project, coordinates):
    run = project.pytest("--suite=screenspot", "--model=oracle", f"--set=coordinates={coordinates}", "-m", "image")
    assert (run.code, run.means, len(run.records)) == (0, {"accuracy": 1}, 12), run
    assert "far better" not in run.out


def test_the_baseline_hits_the_one_button_in_the_middle(project):
    run = project.pytest("--suite=screenspot", "--model=baseline")
    assert [id for id, outcome in run.outcomes.items() if outcome != "missed"] == ["notes-save"], run
    assert "far better" not in run.out


def test_a_csv_with_sizes_and_boxes_as_text(project):
    project.write("a.png", picture(size=(200, 100)))
    rows = """\
        id,img_filename,instruction,bbox,img_size,reply
        absent,gone.png,go,"[90, 40, 110, 60]","[200, 100]","(500, 500)"
        measured,a.png,go,"90,40,110,60",,"(500, 500)"
        unreadable,a.png,go,90 40 110 60,200x100,There.
        scaled,a.png,go,90 40 110 60,400x200,"(500, 500)"
        no box,a.png,go,90 40,200x100,"(500, 500)"
    """
    project.write("rows.csv", rows)
    run = project.pytest("--suite=screenspot", "--data=rows.csv", "--model=file:rows.csv")
    assert [*run.outcomes.values()] == ["passed", "passed", "missed", "error", "error"], run


@slow
def test_the_hub_dataset(project, hub, serve):
    image = {"bytes": picture(size=(200, 100)), "path": None}
    row = {"id": "a", "image": image, "instruction": "go", "bbox": [0, 0, 20, 20], "img_size": [200, 100]}
    hub.add("TIGER-Lab/ScreenSpot-Pro", {"data/test-00000-of-00001.parquet": parquet([row], {"image": IMAGE})})
    server = serve(lambda request: "[50, 100]")
    assert project.pytest("--suite=screenspot", "--data=hub", f"--model={server.spec}").outcomes == {"a": "passed"}
    assert "each from 0 to 1000" in server.requests[0].text


def right_in(figures):
    return round(figures["accuracy"]["mean"] * figures["accuracy"]["n"])


@pytest.mark.parametrize(
    ("model", "coordinates", "right", "better"),
    [
        ("qwen25vl", "qwen2.5", 323, None),
        pytest.param("qwen2vl", "thousand", 23, None, marks=slow),
        pytest.param("qwen25vl", "pixels", 309, None, marks=slow),
        pytest.param("qwen25vl", "thousand", None, "qwen2.5", marks=slow),
        pytest.param("qwen2vl", "pixels", None, "thousand", marks=slow),
    ],
)
def test_the_published_figures_are_reproduced(project, reference, model, coordinates, right, better):
    path = reference / f"grounding/screenspot_pro_{model}.jsonl"
    run = project.pytest(
        "--suite=screenspot", f"--data={path}", f"--model=file:{path}", f"--set=coordinates={coordinates}"
    )
    assert (run.code, len(run.records)) == (0, 1581), run
    if better:
        assert f"fit coordinates={better} far better" in run.out
        return
    assert right_in(run.result["metrics"]) == right
    assert "far better" not in run.out
    if coordinates != "pixels":
        rows = map(json.loads, path.read_bytes().splitlines())
        published = {row["id"] for row in rows if row["upstream"] == "correct"}
        assert {id for id, outcome in run.outcomes.items() if outcome == "passed"} == published
    if coordinates == "qwen2.5":
        assert {name: right_in(each) for name, each in run.result["slices"]["ui_type"].items()} == {
            "text": 291,
            "icon": 32,
        }


@slow
def test_three_more_are_right_once_the_five_broken_calls_are_mended(project, reference):
    path = reference / "grounding/screenspot_pro_qwen25vl.jsonl"
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    mended = [row | {"reply": row["reply"].replace('"arguments": [', '"coordinate": [')} for row in rows]
    assert sum(one != other for one, other in zip(rows, mended, strict=True)) == 5
    project.write("mended.jsonl", mended)
    run = project.pytest(
        "--suite=screenspot", f"--data={path}", "--model=file:mended.jsonl", "--set=coordinates=qwen2.5"
    )
    assert right_in(run.result["metrics"]) == 326
