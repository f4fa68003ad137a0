"""Cells that are not what they seem: lists as text, empty questions, stray commas and names in another Unicode form."""

import csv
import io
import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mmeval import SampleError, SetupError, read_rows
from support.loading import SPEECH, samples_of
from support.media import picture, wav


def answers(folder, cells, **others):
    text = io.StringIO()
    csv.writer(text).writerows(
        [["id", "answer", *others], *([n, cell, *others.values()] for n, cell in enumerate(cells))]
    )
    (folder / "rows.csv").write_bytes(text.getvalue().encode())
    return [sample["answer"] for sample in samples_of(folder / "rows.csv").values()]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (['["the lift"]', "['64']", "stairs", "[]"], ["the lift", "64", "stairs", ""]),
        (["[64]", "[1.5]"], ["64", "1.5"]),
        (['["a", "b"]', "['c']", "['d' 'e'\n 'f']"], [["a", "b"], ["c"], ["d", "e", "f"]]),
        (["[noise] yes [laughs]", "[Gambia, Niger]", "[0, 1]", "[3]"], None),
    ],
)
def test_a_list_in_a_cell_loses_its_brackets_and_other_brackets_stay(tmp_path, cells, expected):
    assert answers(tmp_path, cells) == (expected or cells)


@settings(max_examples=40)
@given(st.lists(st.text("a'\"\\\n\0[], é😀", max_size=6), min_size=2, max_size=4), st.sampled_from([json.dumps, repr]))
def test_whatever_list_a_program_wrote_is_read_back(tmp_path_factory, items, write):
    assert answers(tmp_path_factory.getbasetemp(), [write(items)]) == [items]


def test_an_answer_that_is_one_of_the_options_stays_text(tmp_path):
    assert answers(tmp_path, ["['a', 'b']"], options="['a', 'b']|['b', 'a']") == ["['a', 'b']"]


@pytest.mark.parametrize("cell", ["['it's broken']", "[“curly”]"])
def test_a_broken_list_is_refused_with_its_line(tmp_path, cell):
    with pytest.raises(SampleError, match="line 3: the 'answer' looks like a list"):
        answers(tmp_path, ["fine", cell])


@pytest.mark.parametrize(
    "table",
    [
        "id,text,\na,No,\nb,Yes, please\n",
        "id,text,,\na,No,,\nb,Yes,please,\n",
        "id;text;\na;No;\nb;Yes; please\n",
        "id,text,speaker\na,No,\nb,Yes, please,\n",
    ],
)
def test_an_unquoted_delimiter_never_cuts_a_cell_short(project, table):
    with pytest.raises(SetupError, match=r"line 3: .* needs quotes"):
        read_rows(project.write("rows.csv", table), ["id"])


@pytest.mark.parametrize(
    "table",
    ['id,text,\nb,"Yes, please",\n', 'id,text\nb,"Yes, please",\n', "id\ttext\t\nb\tYes, please\tcheck this\n"],
)
def test_a_trailing_delimiter_alone_changes_nothing(project, table):
    assert read_rows(project.write("rows.csv", table), ["id"]) == [{"id": "b", "text": "Yes, please"}]


@pytest.mark.parametrize(("on_disk", "in_table"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_file_is_found_whatever_the_unicode_form_of_its_name(project, on_disk, in_table):
    project.write(f"{unicodedata.normalize(in_table, 'été')}/{unicodedata.normalize(on_disk, '한 café')}.wav", wav())
    project.write(unicodedata.normalize(on_disk, "noël/a.wav"), wav())
    table = unicodedata.normalize(in_table, "audio,text\nété/한 café.wav,low\nnoël/a.wav,low\n")
    samples = samples_of(project.write("rows.csv", table), **SPEECH)
    assert [sample.audio.data for sample in samples.values()] == [wav(), wav()]


def test_each_faulty_row_is_an_error_to_the_oracle_and_a_problem_to_check(project):
    project.write("good.png", picture())
    project.write("cut.png", picture()[:40])
    project.write(
        "rows.csv",
        """\
        id,image,query,label
        listed,good.png,What is the peak?,['64']
        unasked,good.png, ,3
        broken,good.png,Whose?,['Ann's']
        gone,gone.png,How many?,3
        cut,cut.png,How many?,3
        bare,,How many?,3
        """,
    )
    faults = {
        "unasked": "line 3: the 'question' is empty",
        "broken": "line 4: the 'answer' looks like a list",
        "gone": "gone.png: there is no such image file",
        "cut": "cut.png: ",
        "bare": "line 7: it has no image",
    }
    run = project.pytest("--suite=chartqa", "--data=rows.csv", "--model=oracle")
    assert run.outcomes == {"listed": "passed", **dict.fromkeys(faults, "error")}
    checked = project.mmeval("check", "chartqa", "--data=rows.csv")
    assert "Found 5 problems." in checked.out
    for id, fault in faults.items():
        assert fault in run.by_id[id]["message"]
        assert fault in checked.out


def test_a_transcript_in_a_list_is_scored_as_its_words(project):
    project.write(
        "rows.csv", 'id,transcription,reply\na,"[""the lift is broken""]",the lift is broken\nb,go up,go up\n'
    )
    run = project.pytest("--suite=asr", "--data=rows.csv", "--model=file:rows.csv")
    assert run.outcomes == {"a": "passed", "b": "passed"}
