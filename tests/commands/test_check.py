"""`mmeval check` says what the data holds, and names every fault in it."""

import pytest

from pytest_mmeval.bundled import import_suite
from pytest_mmeval.commands.answer_keys import check_answers
from pytest_mmeval.commands.suites import declared_in
from pytest_mmeval.data.dataset import Dataset
from support.media import clip, picture, wav

BODY = """
    from pytest_mmeval import Choices, benchmark

    @benchmark("quiz", data="data", audio="clip", image="photo", splits=["test", "train", "extra"], prepare=PREPARE)
    async def test_quiz(sample, model, score):
        open("ran", "w")
        Choices(sample["choices"], sample["answer"])
"""


def row(id, clip="a.wav", **cells):
    return {"id": id, "clip": clip, "choices": ["Wren", "Owl"], "answer": "Owl", **cells}


def add(project, rows, prepare="None"):
    project.write("test_quiz.py", BODY.replace("PREPARE", prepare))
    project.write("data/test.jsonl", rows)
    project.write("data/a.wav", wav(seconds=36, rate=8000))
    project.write("data/b.flac", clip("FLAC", seconds=2))
    project.write("data/c.png", picture(size=(30, 20)))


def test_sound_data_is_described_without_running_a_body(project):
    add(project, [row("a"), row("b", "b.flac", photo="c.png")])
    project.write("data/train.jsonl", [row("c")])
    checked = project.mmeval("check")
    assert checked.code == 0, checked
    for fact in (
        "quiz, split test",
        "2, from data/test.jsonl, line 1 on",
        "id, clip, choices, answer, photo",
        "2 clips, 0.01 hours (38 s): 1 wav, 1 flac; 2.0 to 36.0 s each; 8, 16 kHz",
        "1 picture: 1 png; the largest is 30 by 20",
        "quiz, split train",
        "Not checked: quiz's extra.",
        "100%|",
        "Found no problem.",
    ):
        assert fact in checked.out
    assert not (project.path / "ran").exists()


def test_every_fault_is_named_with_its_row(project):
    missing = [row(f"m{number}", f"gone{number}.wav") for number in range(20)]
    faulty = [
        row("m0"),
        row("m1"),
        row(""),
        row("cut", "cut.flac"),
        row("photo", photo="a.wav", answer="B"),
        row("bare", ""),
        row("ambiguous", choices=["C", "A", "B"], answer="A"),
        row("stray", answer="Gull"),
        row("unprepared", size="x"),
        row("keyless", answer="", split="train"),
        row("held out", split="test"),
        {"id": "Total", "clip": "", "size": 36},
    ]
    add(project, missing + faulty, prepare='lambda row: {**row, "size": int(row.get("size", 0))}')
    project.write("data/cut.flac", clip("FLAC", seconds=2)[:3000])
    project.write("data/train.jsonl", b'{"id": "a"')
    checked = project.mmeval("check", "test_quiz.py")
    assert checked.code == 1, checked
    for fault in (
        *(f"line {number + 1}: data/gone{number}.wav: there is no such audio file" for number in range(20)),
        "line 21: the id 'm0' is repeated from data/test.jsonl, line 1",
        "line 22: the id 'm1' is repeated",
        "line 23: the 'id' is empty",
        "line 24: data/cut.flac: the audio is corrupt",
        "line 25: data/a.wav: not image",
        "line 26: it has no audio and no image",
        "line 27: the answer 'A' is ambiguous",
        "line 28: the answer 'Gull' is not among the choices",
        "line 29: invalid literal for int()",
        "line 30: it has no 'answer'",
        "the 'split' column has test, train, which would be scored together",
        "line 32: this row is a total of the others",
        "data/train.jsonl, line 1: not valid JSON",
        "Found 33 problems.",
    ):
        assert fault in checked.out


def test_what_a_folder_lacks_and_what_is_left_out_of_it_are_named(project):
    add(project, [])
    project.write("loose/a.wav", wav())
    project.write("loose/b.ac3", b"\x0b\x77")
    checked = project.mmeval("check", "--data=loose")
    assert checked.code == 0, checked
    assert "loose has no column 'answer'" in checked.out
    assert "left out  b.ac3" in checked.out


@pytest.mark.parametrize(
    ("keys", "code", "finding"),
    [
        (["B", "b", "(A)"], 0, "another's text in q7. The other keys are letters"),
        (["Owl", "Wren"], 0, "another's text in q7. The other keys are texts"),
        ([], 0, "another's text in q7. See that Choices gets"),
        (["B", "Owl"], 1, "line 1: the answer 'A' is ambiguous"),
        (["B", "C"], 1, "line 3: the answer 'C' is not among the choices"),
        (["Owl", "Wren", "b"], 1, "line 4: the answer 'b' is not among the choices"),
        ([0, 1], 0, "no option's letter or text in 2 of 3 rows"),
        (["B", "AB", ["Wren", "Owl"]], 0, "names several options, which Choices refuses, in r1, r2"),
    ],
    ids=["letters", "texts", "alone", "mixed", "broken", "letter among texts", "numbers", "several"],
)
def test_a_key_is_judged_by_the_others_in_its_column(project, keys, code, finding):
    others = [row(f"r{number}", "b.flac", answer=key) for number, key in enumerate(keys)]
    add(project, [row("q7", "b.flac", choices=["C", "A", "B"], answer="A"), *others])
    checked = project.mmeval("check")
    assert checked.code == code, checked
    assert finding in checked.out


@pytest.mark.parametrize(
    ("file", "broken"),
    [
        ("mmau/mmau-test-mini.json", 0),
        ("mmau/mmau-test-mini.broken.json", 146),
        ("vision/mmmu_llava.jsonl", 0),
        ("vision/mmmu_pro_gpt4o_direct.jsonl", 0),
    ],
)
def test_of_real_keys_only_the_broken_are_problems(reference, file, broken):
    (suite,) = declared_in(import_suite("mmau" if file.startswith("mmau") else "mmmu"))
    dataset = Dataset(suite, suite.splits[0], reference / file, {}, lambda line, is_last: None)
    problems, (note,) = check_answers(dataset)
    assert len(problems) == broken
    assert all("is not among the choices" in problem for problem in problems)
    assert "one option's letter and another's text" in note


def test_a_suite_is_checked_on_other_data_with_its_columns_mapped(project):
    add(project, [row("a", question="Who?")])
    unmapped = project.mmeval("check", "mmau", "--data=data/test.jsonl")
    assert unmapped.code == 1, unmapped
    assert "--set column.audio=THEIRS" in unmapped.out
    mapped = project.mmeval("check", "mmau", "--data=mmau=data/test.jsonl", "--set=column.audio=clip")
    assert mapped.code == 0, mapped
    assert "1 clip," in mapped.out


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "there is no @benchmark in ."),
        (["raido"], "Did you mean 'radio'?"),
        (["mmau", "--split=dev"], "mmau has no such split"),
        (["mmau", "--data=gone"], "there is no file or folder"),
        (["mmau", "--set=colum.a=b"], "--set colum.a: unknown setting"),
        (["mmau", "--set=column.qestion=id"], "nothing in mmau reads a column 'qestion'. Did you mean 'question'?"),
    ],
)
def test_a_wrong_command_is_a_usage_error(project, args, message):
    checked = project.mmeval("check", *args)
    assert checked.code == 4
    assert message in checked.out


@pytest.mark.parametrize(
    ("name", "configuration"),
    [
        (
            "pytest.ini",
            "[pytest]\nmmeval_suite = asr\nmmeval_data = asr=data/test.jsonl\nmmeval_set = column.audio=clip",
        ),
        (
            "pyproject.toml",
            '[tool.pytest.ini_options]\naddopts = "--suite=asr --set=column.audio=clip --data=data/test.jsonl"',
        ),
    ],
)
def test_the_configuration_file_is_read_as_by_a_run(project, name, configuration):
    project.write(name, configuration)
    project.write("data/test.jsonl", [row("a", "gone.wav", text="hello")])
    project.write("other.csv", "id,clip,text\na,a.wav,hello\n")
    project.write("a.wav", wav())
    configured = project.mmeval("check")
    assert configured.code == 1, configured
    assert "data/gone.wav: there is no such audio file" in configured.out
    assert project.mmeval("check", "--data=other.csv").code == 0


def test_the_configured_paths_are_searched_and_imported_from(project):
    add(project, [row("a")])
    project.write("pytest.ini", "[pytest]\npythonpath = lib\ntestpaths = evals\nmmeval_data = data")
    project.write("lib/shapes.py", "same = dict")
    project.write(
        "evals/test_own.py", "    from shapes import same\n" + BODY.replace("PREPARE", "same").replace("quiz", "own")
    )
    checked = project.mmeval("check")
    assert checked.code == 0, checked
    assert "own, split test" in checked.out
    assert "quiz" not in checked.out


def test_a_fault_that_a_benchmarks_own_reader_found_is_named(project):
    project.write("truth/monday.txt", "0:00 - 1:00 Новости\n".encode("cp1251"))
    checked = project.mmeval("check", "radio", "--data=truth")
    assert checked.code == 1
    assert "monday.txt, line 1: not valid UTF-8" in checked.out
