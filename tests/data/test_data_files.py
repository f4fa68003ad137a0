"""Files as people save them give the clean file's rows, or a message with the cause, the file and the line."""

import csv
import io
import json
import struct
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval import Audio, Image, SampleError, SetupError, read_rows
from pytest_mmeval.data.tables.reader import read_table
from support import quiz
from support.hub_server import parquet
from support.media import clip, picture, wav

CLEAN = 'id,question,answer\n1,"Café, or tea?",café\n2,"Two\nlines",“yes”\n'
ROWS = [
    {"id": "1", "question": "Café, or tea?", "answer": "café"},
    {"id": "2", "question": "Two\nlines", "answer": "“yes”"},
]
SEMICOLONS = 'id;question;answer\n1;Café, or tea?;café\n2;"Two\nlines";“yes”\n'
SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-le"),
    "utf-32": CLEAN.encode("utf-32"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "semicolons": SEMICOLONS.encode(),
    "sep line": f"sep=;\n{SEMICOLONS}".encode(),
    "tabs": SEMICOLONS.replace(";", "\t").encode(),
    "title rows": f'My "quiz, version 2, final, really,,\nMade on,Monday\n\n{CLEAN}'.encode(),
    "blank rows": CLEAN.replace("\n2,", "\n\n,,\n2,").encode(),
    "header case": CLEAN.replace("id,question", " ID ,Question").encode(),
    "empty column": SEMICOLONS.replace("r\n", "r;\n").replace("é\n", "é;\n").replace("”\n", "”;\n").encode(),
    "json": json.dumps(ROWS, indent=1).encode("utf-16"),
    "wrapped json": json.dumps({"version": 1, "data": ROWS}).encode(),
    "json lines": "\r\n\r\n".join(map(json.dumps, ROWS)).encode(),
    "objects over several lines": "".join(json.dumps(row, indent=1) for row in ROWS).encode(),
    "parquet": parquet(ROWS),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_gives_the_clean_rows_however_it_was_saved(project, name):
    assert read_rows(project.write("rows.txt", SAVED[name]), ["id", "answer"]) == ROWS


cells = st.text(st.characters(exclude_categories=["Cs", "Cc"], include_characters="\n"), max_size=8).map(str.strip)


@given(
    st.lists(st.tuples(cells, cells), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_whatever_a_csv_writer_wrote_is_read_back(tmp_path_factory, pairs, delimiter, encoding):
    rows = [{"id": str(n), "a": a, "b": b} for n, (a, b) in enumerate(pairs)]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([list(rows[0]), *(row.values() for row in rows)])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    assert read_rows(path, ["id", "a", "b"]) == rows


@given(st.lists(st.tuples(cells, st.sampled_from([None, 1]), st.integers(0, 2)), min_size=1, max_size=5), st.booleans())
def test_each_json_object_knows_the_line_on_which_it_starts(tmp_path_factory, objects, in_a_list):
    path, text, expected = tmp_path_factory.getbasetemp() / "written.json", "", []
    for cell, indent, line_ends in objects:
        if in_a_list:
            text += "," if text else "["
        text += "\n" * line_ends
        line = text.count("\n") + 1
        expected.append(({"a": [cell]}, f"{path}, line {line}"))
        text += json.dumps({"a": [cell]}, indent=indent, ensure_ascii=False)
    path.write_bytes(f"{text}\n]".encode() if in_a_list else text.encode())
    assert read_table(path) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"id,a\n1,x\n2,x,y\n", "a.csv, line 3: 3 cells"),
        ("a.csv", b"id,a\n1\n", "a.csv, line 2: 1 cell"),
        ("a.csv", b'id,a\n1,"x\n2,y\n', "a.csv, line 2: a quote is unclosed"),
        ("a.csv", b"id,a,A\n1,x,y\n", "line 1: two columns are named 'a'"),
        ("a.csv", "id,a\n1,é\n".encode() + b"2,\xe9\n", "a.csv, line 3: not valid UTF-8"),
        ("a.csv", CLEAN.encode("cp1252"), "a.csv, line 2: not valid UTF-8.*Save it as UTF-8"),
        ("a.csv", "id,a\r1,x\r2,Поезд\r".encode("cp1251"), "a.csv, line 3: not valid UTF-8"),
        ("a.csv", b"\xef\xbb\xbf" + "id,a\r\n火车,x".encode("gbk"), "a.csv, line 2: not valid UTF-8"),
        ("a.csv", "id,a\n1,上\n2,x".encode("utf-16")[:-1], "a.csv, line 3: not valid UTF-16"),
        ("a.csv", b"PK\x03\x04", "workbook"),
        ("a.csv", b" \n", "empty"),
        ("a.jsonl", b'{"id": 1}\n{"id": 2\n{"id": 3}\n', "a.jsonl, line 3: not valid JSON"),
        ("a.json", b'[{"id": 1},\n{"id": 2}', "a.json, line 2: not valid JSON"),
        ("a.json", b'[{"id": 1},\n7]', "a.json, line 2: expected an object"),
        ("a.json", b'[{"id": 1}]\n[{"id": 2}]', "a.json, line 1: expected an object"),
        ("a.jsonl", b'{"id": 1}\n\n7\n', "a.jsonl, line 3: expected an object"),
        ("a.json", b"[" * 100_000, "nested deeper than"),
        ("a.json", b'[{"a":' + b"[" * 101 + b"]" * 101 + b"}]", "nested deeper than"),
        ("a.parquet", parquet(ROWS)[:-20], "cannot read it as Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_refused_with_its_cause_and_line(project, name, content, message):
    with pytest.raises(SetupError, match=message):
        read_rows(project.write(name, content), ["id"])


def test_repeated_ids_and_missing_answers_are_named(project):
    quiz.add(project, 3)
    project.write("answers.csv", "ID;Reply\nq0;yes\nq2;\n")
    run = project.pytest("--model=file:answers.csv")
    assert run.outcomes == {"q0": "passed", "q1": "error", "q2": "missed"}
    assert "has no answer for the id 'q1'" in run.out

    project.write("answers.csv", "id,reply\nq0,yes\nq0,no\n")
    assert "answers.csv, line 3: the id 'q0' is repeated from" in project.pytest("--model=file:answers.csv").out
    project.write("quiz.jsonl", quiz.rows(3) + quiz.rows(1))
    assert "quiz.jsonl, line 4: the id 'q0' is repeated from" in project.pytest("--model=oracle").out


def test_a_missing_column_is_named_and_can_be_mapped(project, serve):
    project.write("data/clips/0.wav", wav())
    project.write("data/rows.csv", "id,Prompt,choices,answer,Sound File\nx,Who?,Man|Woman,Man,clips\\0.wav\n")
    server = serve()
    options = ["--suite=mmau", "--data=data/rows.csv", f"--model={server.spec}"]

    assert "has no column 'question'. Its columns: id, prompt," in project.pytest(*options).out
    assert "--set column.audio=THEIRS" in project.pytest(*options, "--set=column.question=Prompt").out
    run = project.pytest(*options, "--set=column.question=Prompt", "--set=column.audio=Sound File")
    assert run.means["accuracy"] == 1
    assert [request.media for request in server.requests] == [[wav()]]


def test_a_tag_in_another_case_stays_in_its_slice(project):
    quiz.add(project, 4)
    project.write("quiz.jsonl", [*quiz.rows(3), quiz.rows(4)[3] | {"level": "Easy", "category": "ODD"}])
    assert set(project.pytest("--model=oracle", "-m", "odd and tag(level='easy')").by_id) == {"q1", "q3"}


def test_ids_never_come_from_positions(project):
    quiz.add(project, 4)
    rows = [{key: value for key, value in row.items() if key != "id"} | {"clip": "clips/0.wav"} for row in quiz.rows(4)]

    def questions(rows):
        project.write("quiz.jsonl", rows)
        return {id: record["transcript"][0]["text"] for id, record in project.pytest("--model=oracle").by_id.items()}

    assert questions(rows[:1:-1]).items() < questions(rows).items()


def test_a_folder_of_media_is_labelled_by_its_subfolders(project):
    for name in ("cat/a.png", "dog/b.png", "dog/.hidden.png", "notes.txt"):
        project.write(f"pets/{name}", picture())
    project.write(
        "test_pets.py",
        """
        from pytest_mmeval import benchmark

        @benchmark("pets", data="pets", image="file", answer="label")
        async def test_pets(sample, model, score):
            score.expect_equal("right", (await model.ask(sample.image)).text, "dog")
            assert sample.image.open().size == (16, 16)
        """,
    )
    assert project.pytest("--model=oracle").outcomes == {"cat/a": "missed", "dog/b": "passed"}


def test_a_folder_never_gives_another_split_or_part_of_one(project):
    row = {"id": "x", "question": "?", "choices": ["a", "b"], "answer": "a"}
    project.write("one/test.jsonl", [row])
    project.write("two/data/test_mini-00000-of-00002.parquet", parquet([row]))
    assert (
        "cannot tell which file is the test_mini split"
        in project.pytest("--suite=mmau", "--model=oracle", "--data=one").out
    )
    assert (
        "only 1 of the test_mini split's 2 files" in project.pytest("--suite=mmau", "--model=oracle", "--data=two").out
    )


def test_media_beyond_the_limits_is_refused_without_being_decoded(project):
    header = b"IHDR" + struct.pack(">IIBBBBB", 12_000, 12_000, 8, 2, 0, 0, 0)
    small = picture()
    huge = small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]
    with pytest.raises(SampleError, match="80,000,000 pixels"), pytest.warns():
        Image(huge).open()
    with project.write("long.wav", wav()).open("ab") as sparse:
        sparse.truncate(300 << 20)
    with pytest.raises(SampleError, match=r"long\.wav: over the limit of 256 MiB"):
        Audio(project.path / "long.wav").encoded()


def test_a_clip_streams_in_blocks_at_the_rate_asked_for():
    audio = Audio(clip("FLAC", seconds=10, rate=44_100, channels=2))
    assert [len(block) for block in audio.blocks(3, 8000)] == [24_000] * 3 + [8000]
    assert abs(audio.samples()).max() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("prompt", ["sample.prompt()", "Choices('yes|no').prompt(sample['question'])"])
def test_a_null_question_is_an_error_and_is_never_asked(project, prompt):
    project.write("rows.jsonl", [{"id": "whole", "question": "Is it?"}, {"id": "null", "question": None}])
    project.write(
        "test_rows.py",
        f"""
        from pytest_mmeval import Choices, benchmark

        @benchmark("rows", data="rows.jsonl", prompt="{{question}}", baseline=lambda sample: "yes")
        async def test_rows(sample, model, score):
            score.expect_equal("accuracy", (await model.ask({prompt})).text, "yes")
        """,
    )
    run = project.pytest("--model=baseline")
    assert run.by_id["whole"]["outcome"] == "passed"
    assert run.by_id["null"]["outcome"] == "error"
    assert "is null" in run.by_id["null"]["message"]
    assert not run.by_id["null"].get("transcript")
