"""`sample.examples`: a seeded draw from another split."""

import pytest

from pytest_mmeval import benchmark
from support.media import wav

TEST = """
from pytest_mmeval import benchmark

@benchmark("shots", data="rows", audio="clip", splits=["test", "train"], examples="train", settings={"shots": 3})
async def test_shots(sample, model, score):
    shown = sample.examples(sample.settings["shots"])
    reply = await model.ask(sample.audio, examples=[(each.audio, each["answer"]) for each in shown])
    score.expect_equal("accuracy", reply.text, sample["answer"])
    score.details["shown"] = [each.id for each in shown]
"""


@pytest.fixture
def shots(project):
    """`train` has a copy of the first sample of `test`, under another id and file name."""
    for split, seeds in {"test": [0, 100, 101], "train": range(8)}.items():
        for seed in seeds:
            project.write(f"rows/{split}{seed}.wav", wav(seed))
        rows = [{"id": f"{split}{seed}", "clip": f"{split}{seed}.wav", "answer": "yes"} for seed in seeds]
        project.write(f"rows/{split}.jsonl", rows)
    project.write("test_shots.py", TEST)
    return project


def drawn(project, *args):
    return {record["id"]: record["details"]["shown"] for record in project.pytest("--model=oracle", *args).records}


def test_the_draw_depends_on_the_seed_and_the_row_alone_and_is_nested(shots):
    three = drawn(shots)
    assert len({tuple(ids) for ids in three.values()}) == 3
    assert drawn(shots, "--sample=test100", "--repeats=2", "--set=shots=2") == {"test100": three["test100"][:2]}
    assert drawn(shots, "--seed=1") != three


def test_a_sample_is_never_its_own_example(shots):
    assert sorted(drawn(shots, "--set=shots=7")["test0"]) == [f"train{n}" for n in range(1, 8)]
    assert not any(id in shown for id, shown in drawn(shots, "--set=shots=7", "-m", "train").items())


@pytest.mark.parametrize(
    ("declared", "others"),
    [('audio="clip"', ["clip"]), ('audio="clip", columns=["q"]', ["clip", "question"]), ("", ["question"])],
    ids=["media", "media-and-columns", "text"],
)
def test_a_copy_is_no_example_whatever_its_other_cells_say(project, declared, others):
    row = {"id": "own", "clip": "a.wav", "q": "How many birds sing?", "answer": 4, "source": "x"}
    changes = {
        "source": {"source": "y"},
        "case": {"q": "how many birds sing "},
        "answer": {"answer": "four"},
        "clip": {"clip": "b.wav"},
        "question": {"q": "Which bird sings?"},
    }
    project.write("rows/a.wav", wav("a"))
    project.write("rows/b.wav", wav("b"))
    project.write("rows/test.jsonl", [row])
    project.write("rows/train.jsonl", [{**row, "id": id, **change} for id, change in changes.items()])
    project.write(
        "test_copies.py",
        f"""
        from pytest_mmeval import benchmark

        @benchmark("copies", data="rows", splits=["test", "train"], examples="train", {declared})
        async def test_copies(sample, model, score):
            offered = score.details["shown"] = []
            sample.examples(1, where=lambda each: offered.append(each.id))
        """,
    )
    assert sorted(drawn(project)["own"]) == others


def test_examples_stay_references_and_apart_from_the_rows_own_media(shots, serve):
    run = shots.pytest(f"--model={serve().spec}", "--limit=1")
    assert [each.get("made", False) for each in run.records[0]["media"]] == [False, True, True, True]
    assert not (run.folder / "media").exists()


def test_where_narrows_the_draw(shots):
    shots.write("test_shots.py", TEST.replace('"shots"])', '"shots"], where=lambda each: each.id > "train4")'))
    assert sorted(drawn(shots)["test0"]) == ["train5", "train6", "train7"]


def test_too_few_rows_stop_the_run(shots):
    run = shots.pytest("--model=oracle", "--set=shots=9")
    assert run.code == 2
    assert "9 examples are wanted" in run.out


def test_one_file_for_both_splits_is_warned_of(shots):
    run = shots.pytest("--model=oracle", "--data=rows/test.jsonl", "--set=shots=2")
    assert "has no train split of its own" in run.out
    assert sorted(run.by_id["test0"]["details"]["shown"]) == ["test100", "test101"]


def test_the_split_must_be_declared():
    with pytest.raises(TypeError, match="not among its `splits`"):
        benchmark("shots", examples="train")
