"""`read_segments` and `read_recordings`."""

import contextlib
import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval import SampleError, Segment, read_recordings, read_segments

RTTM = "SPEAKER a 1 0.5 1.25 <NA> <NA> ann <NA> <NA>\nSPEAKER b 1 2 1 <NA> <NA> bob <NA> <NA>\n"
TURNS = {"a": [Segment(0.5, 1.75, "ann")], "b": [Segment(2, 3, "bob")]}
TIMES = st.integers(0, 10**7).map(lambda milliseconds: milliseconds / 1000)
TEXTS = st.lists(st.sampled_from(["so", "l'été", "7", "#1", "a;b", "天気"]), max_size=3).map(" ".join)
ROWS = st.tuples(TIMES, TIMES, st.sampled_from(["ann", "7", "Zoë"]), TEXTS)


def written(tmp_path, name, content):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@given(st.lists(ROWS, min_size=1, max_size=4))
def test_what_is_written_is_read_back(rows):
    true = [Segment(min(a, b), max(a, b), speaker, text=text) for a, b, speaker, text in rows]
    stm = "".join(f"x 1 {each.label} {each.start} {each.end} {each.text}\n" for each in true)
    rttm = "".join(
        f"SPEAKER x 1 {each.start} {each.end - each.start:.3f} <NA> <NA> {each.label} <NA> <NA>\n" for each in true
    )
    seglst = [
        {"session_id": "x", "speaker": e.label, "start_time": str(e.start), "end_time": e.end, "words": e.text}
        for e in true
    ]
    assert read_recordings(stm) == read_recordings(json.dumps(seglst)) == {"x": true}
    assert read_segments(rttm) == [Segment(each.start, each.end, each.label) for each in true]


@given(st.lists(st.sampled_from([*'\n\n  []{}",:;', "SPEAKER ", "a 1 ", "2.5 ", "-1 ", "<NA> ", "nan ", '"start"'])))
def test_any_text_gives_segments_or_an_error_of_ours(pieces):
    with contextlib.suppress(SampleError):
        found = read_recordings("".join(pieces) + "\n")
        assert all(0 <= each.start <= each.end for segments in found.values() for each in segments)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.rttm.gz", gzip.compress(RTTM.encode(), mtime=0)),
        ("a.txt", RTTM.replace("\n", "\r\n").encode("utf-16")),
        ("misnamed.stm", RTTM),
        ("a.rttm", ";; made by hand\nSPKR-INFO a 1 <NA> <NA> <NA> unknown ann <NA>\n" + RTTM.replace(" ", "\t")),
        ("a.rttm", RTTM.replace(".", ",")),
        ("a.stm", "a 1 inter_segment_gap 0 0.5\na A ann 0.5 1.75 <o,f0,female>\nb 1 bob 0:02 0:03\n"),
    ],
)
def test_files_as_tools_and_people_save_them(tmp_path, name, content):
    assert read_recordings(written(tmp_path, name, content)) == TURNS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RTTM + "SPEAKER b 1 2", "line 3: an RTTM row has at least 8"),
        (RTTM + "Traceback (most recent call last):", "line 3: expected an RTTM row"),
        (RTTM.replace("1.25", "-1"), "line 1: expected seconds"),
        (RTTM.replace("0.5", "nan"), "line 1: expected seconds"),
        (RTTM.replace(" a ", " my show "), "line 1: .* can have no space"),
        (RTTM.replace(" 2 ", " 1,234 "), "line 2: 1,234 may be 1.234 or 1234"),
        ("a 1 ann 5 4 hello\n", "line 1: the segment ends at 4"),
        ("a 1 ann 0 4 { a / b }\n", "line 1: .* is a choice of words"),
        ('[{"session_id": "a", "speaker": "x", "start_time": 1, "words": ""}]', "line 1: it has a start and no end"),
        ('[{"session_id": "a", "words": "x"},\n{"words": "y"}]', "line 2: the 'session_id' is missing"),
        ('[{"words": "x", "start_time": 0, "end_time": 1},\n{"words": "y"}]', "line 2: only some segments"),
        (";; nothing\n", "the file is empty"),
    ],
)
def test_a_bad_line_is_an_error_with_its_place(text, message):
    with pytest.raises(SampleError, match=f"^f.*{message}"):
        read_recordings(text, name="f")


def test_one_of_several_recordings_is_named(tmp_path):
    path = written(tmp_path, "all.rttm", RTTM)
    assert read_segments(path, "b") == read_segments(path, "clips/b.wav") == TURNS["b"]
    with pytest.raises(SampleError, match="has several recordings: a, b"):
        read_segments(path)
    with pytest.raises(SampleError, match="has no recording 'c', only a, b"):
        read_segments(path, "c")
    with pytest.raises(SampleError, match="has no recording"):
        read_segments(RTTM.replace(" a ", " monday/1 "), "tuesday/1.wav")


def test_a_folder_has_each_recording_once(tmp_path):
    for name, content in {"ab.rttm": RTTM, "c.rttm": "", "a.uem": "a 1 0 9\n", "notes.txt": "Hello"}.items():
        written(tmp_path, name, content)
    written(tmp_path, "d.json", json.dumps({"segments": [{"start": 1, "end": 2, "speaker": 0}], "words": []}))
    assert read_recordings(tmp_path) == TURNS | {"c": [], "d": [Segment(1, 2, "0")]}
    assert read_recordings(tmp_path, format="uem") == {"a": [Segment(0, 9)]}
    written(tmp_path, "more/b.stm", "b 1 bob 0 1 hello\n")
    with pytest.raises(SampleError, match="both have the recording 'b'"):
        read_recordings(tmp_path)
