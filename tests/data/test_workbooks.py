"""A workbook gives the rows that its sheet shows."""

import datetime
import io
import zipfile

import openpyxl
import pytest

from pytest_mmeval import SampleError, SetupError, read_rows
from support.loading import SPEECH, samples_of
from support.media import wav

COLUMNS = ["id", "audio", "text"]


def workbook(hidden=(), **sheets):
    """A cell is its value, or its value and its number format."""
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for number, row in enumerate(rows, 1):
            for column, cell in enumerate(row, 1):
                value, format = cell if isinstance(cell, tuple) else (cell, None)
                written = sheet.cell(number, column, value)
                written.number_format = format or written.number_format
    book.save(file)
    return file.getvalue()


def edited(content, old, new):
    """With what a spreadsheet would have written in the first sheet."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            member = source.read(name)
            if name.endswith("sheet1.xml"):
                assert old in member
                member = member.replace(old, new)
            target.writestr(name, member)
    return file.getvalue()


def test_every_cell_is_the_text_that_it_shows(project):
    shown = [
        ("007", "007"),
        ((7, "000"), "007"),
        ((7, '"clip-"00'), "clip-07"),
        (1.0, "1"),
        ((1, "0.0"), "1.0"),
        ((1.256, "0.0"), "1.256"),
        (0.1 + 0.2, "0.3"),
        (1e-7, "0.0000001"),
        (123456789012345, "123456789012345"),
        ((0.45, "0%"), "45%"),
        ((0.5, "0%"), "50%"),
        ((-1200.5, "[$$-409]#,##0.00;[RED]-[$$-409]#,##0.00"), "-$1200.50"),
        (True, "TRUE"),
        (None, ""),
        (" two_x000D_\nlines ", "two\nlines"),
        (datetime.date(2024, 2, 1), "2024-02-01"),
        (datetime.datetime(2024, 2, 1, 9, 30), "2024-02-01 09:30:00"),
        ((datetime.time(1, 30), "h:mm"), "1:30"),
        ((datetime.time(15, 30), "h:mm AM/PM"), "3:30 PM"),
        ((datetime.time(0, 1, 10), "hh:mm:ss"), "00:01:10"),
        ((datetime.time(0, 1, 2, 500_000), "mm:ss.0"), "1:02.5"),
        ((datetime.timedelta(hours=25, seconds=20), "[h]:mm:ss"), "25:00:20"),
    ]
    rows = [["id", "text"], *([number, cell] for number, (cell, _) in enumerate(shown))]
    read = read_rows(project.write("rows.xlsx", workbook(Rows=rows)), COLUMNS)
    assert [row["text"] for row in read] == [text for _, text in shown]


def test_the_table_is_found_among_sheets_titles_and_blank_rows(project):
    rows = [
        ["My set"],
        [],
        [None, "ID", "Audio", "Text"],
        [None, "a", "a.wav", "low", "check"],
        [],
        [None, "b", "a.wav"],
    ]
    content = workbook(Notes=[["id", "remark"]], Rows=rows, Old=[COLUMNS, ["x"]], Empty=[], hidden=["Old"])
    project.write("set/~$rows.xlsx", b"a lock")
    samples = samples_of(project.write("set/rows.xlsx", content).parent, **SPEECH)
    assert {id: sample["text"] for id, sample in samples.items()} == {"a": "low", "b": ""}
    assert samples["b"].place.endswith("rows.xlsx, sheet 'Rows', row 6")


def test_a_formula_gives_its_result_and_a_wrong_size_loses_no_row(project):
    content = workbook(Rows=[["id", "text"], ["a", "=1+1"], ["b", '=""']])
    content = edited(content, b"<f>1+1</f><v></v>", b"<f>1+1</f><v>2</v>")
    content = edited(content, b'<c r="B3">', b'<c r="B3" t="str">')
    content = edited(content, b'ref="A1:B3"', b'ref="A1:A1"')
    assert read_rows(project.write("rows.xlsx", content)) == [{"id": "a", "text": "2"}, {"id": "b", "text": ""}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: workbook(S=[COLUMNS, ["a", "a.wav", "#N/A"]]), "sheet 'S', row 2: the cell C2 holds the error #N/A"),
        (lambda: workbook(S=[COLUMNS, ["=B2"]]), "row 2: the formula in A2 was never calculated"),
        (lambda: workbook(test=[COLUMNS[1:]], train=[COLUMNS]), "which of the sheets 'test', 'train'"),
        (lambda: workbook(S=[["id", "ID"]]), "row 1: two columns are named 'id'"),
        (lambda: workbook(S=[]), "the workbook is empty"),
        (lambda: workbook(S=[COLUMNS])[:-50], "damaged workbook"),
        (lambda: edited(workbook(S=[COLUMNS]), b"</sheetData>", b""), "cannot read it as a workbook"),
    ],
)
def test_a_faulty_workbook_is_refused_with_the_cause(project, content, message):
    with pytest.raises(SetupError, match=message):
        read_rows(project.write("rows.xlsx", content()), COLUMNS)


def test_one_workbook_serves_as_the_data_and_the_answers(project):
    project.write("a.wav", wav())
    rows = [COLUMNS, [(7, "000"), "a.wav", "low"], [7, "a.wav", 1989]]
    project.write("rows.xlsx", workbook(Clips=rows, Replies=[["id", "reply"], ["7", "1989"], ["007", "low"]]))
    run = project.pytest("--suite=asr", "--data=rows.xlsx", "--model=file:rows.xlsx")
    assert run.outcomes == {"007": "passed", "7": "passed"}, run


def test_radio_reads_its_truth_and_results_from_workbooks(project):
    clock = [(datetime.time(0, minute, 30), "h:mm:ss") for minute in range(3)]
    project.write("monday.xlsx", workbook(S=[[*clock[:2], "news"], [], [*clock[1:], "weather, at sea"]]))
    found = [["Label", "Start", "End"], ["news", 30, 90], ["weather, at sea", 90, 150.0]]
    project.write("found.xlsx", workbook(S=found))
    run = project.pytest("--suite=radio", "--data=monday.xlsx", "--model=file:found.xlsx")
    assert (run.means["f1"], run.means["mean_iou"]) == (1, 1), run


def test_an_error_in_another_column_fails_only_what_reads_it(project):
    project.write("a.wav", wav())
    path = project.write("rows.xlsx", workbook(S=[[*COLUMNS, "reply", "note"], ["a", "a.wav", "low", "low", "#N/A"]]))
    sample = samples_of(path, **SPEECH)["a"]
    assert sample["text"] == "low"
    with pytest.raises(SampleError, match="row 2: the cell E2 holds the error #N/A"):
        sample["note"]
    with pytest.raises(SampleError, match="the cell E2"):
        read_rows(path, COLUMNS)[0].get("note")
    with pytest.raises(SetupError, match="row 2: the cell E2"):
        samples_of(path, **SPEECH, prepare=lambda row: {**row, "text": row["note"]})
    assert project.pytest("--suite=asr", "--data=rows.xlsx", "--model=file:rows.xlsx").outcomes == {"a": "passed"}
    assert project.mmeval("check", "asr", "--data=rows.xlsx").code == 0
