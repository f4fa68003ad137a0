"""A row may have several clips or pictures: in columns of their own, or as a list in one cell."""

import pytest

from pytest_mmeval import Audio
from support.hub_server import parquet
from support.media import clip, picture, wav

PICTURES = [picture(seed=seed) for seed in range(3)]


def add(project, media, asked="*sample.images", data="rows.jsonl"):
    for number, content in enumerate(PICTURES):
        project.write(f"{number}.png", content)
    project.write(
        "test_many.py",
        f"""
        from pytest_mmeval import benchmark

        @benchmark("many", data={data!r}, {media})
        async def test_many(sample, model, score):
            await model.ask({asked}, "?")
            score.record("right", 1)
        """,
    )


def test_columns_come_in_order_and_know_their_place(project, serve):
    add(project, 'image=["a", "b", "c"]', "*sample.images, str([(i.column, i.number) for i in sample.images])")
    project.write("rows.jsonl", [{"id": "x", "c": "0.png", "b": "", "a": "2.png"}])
    server = serve()
    run = project.pytest(f"--model={server.spec}")
    assert server.requests[0].media == [PICTURES[2], PICTURES[0]]
    assert "[('a', 1), ('c', 3)]" in server.requests[0].text
    assert [each["digest"] is not None for each in run.by_id["x"]["media"]] == [True, True]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("rows.jsonl", [{"all": ["1.png", None, "0.png"]}]),
        ("rows.csv", """id,all\nx,"['1.png', '0.png']"\n"""),
        ("rows.parquet", parquet([{"all": [{"bytes": PICTURES[n], "path": None} for n in (1, 0)]}])),
    ],
    ids=["json", "csv", "parquet"],
)
def test_a_cell_may_hold_a_list(project, serve, name, content):
    add(project, 'image="all"', data=name)
    project.write(name, content)
    server = serve()
    project.pytest(f"--model={server.spec}")
    assert server.requests[0].media == [PICTURES[1], PICTURES[0]]


def test_a_row_that_is_asked_without_any_picture_is_in_doubt(project, serve):
    add(project, 'image="all"')
    project.write("rows.jsonl", [{"id": "one", "all": ["0.png"]}, {"id": "none", "all": []}])
    model = f"--model={serve().spec}"
    assert (
        "DOUBT (missing-media, 1 sample): Some rows have no image, and the model was asked" in project.pytest(model).out
    )
    assert project.pytest(model, "--sample=one").run["doubts"] == []


def test_the_single_picture_never_drops_the_others(project, serve):
    add(project, 'image=["a", "b"]', "sample.image")
    project.write("rows.jsonl", [{"id": "one", "b": "0.png"}, {"id": "two", "a": "0.png", "b": "1.png"}])
    run = project.pytest(f"--model={serve().spec}")
    assert run.outcomes == {"one": "passed", "two": "error"}
    assert "Use sample.images" in run.by_id["two"]["message"]


@pytest.mark.parametrize("second", ["gone.wav", "https://127.0.0.1:9/a.wav"])
def test_one_unreadable_clip_of_several_costs_no_call(project, serve, second):
    add(project, 'audio=["a", "b"]', "*sample.clips")
    project.write("a.wav", wav())
    project.write("rows.jsonl", [{"id": "x", "a": "a.wav", "b": second}])
    server = serve()
    assert project.pytest(f"--model={server.spec}").outcomes == {"x": "error"}
    assert not server.requests


@pytest.mark.parametrize("format", ["WAV", "FLAC", "OGG", "MP3"])
def test_a_clip_knows_its_length(format):
    assert Audio(clip(format, seconds=1.5)).seconds == pytest.approx(1.5, abs=0.001)
