import contextlib
import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval import SampleError, Segment
from suites.radio.readers import read_segments, text_of
from suites.radio.readers.times import seconds

TWO = [(63, 85.5, "news"), (90, 3725, "the weather")]
UNLABELLED = [(63, 85.5, ""), (90, 3725, "")]


def rows(reading):
    return [(each.start, each.end, each.label) for each in reading.segments]


def read(text):
    return read_segments(text, "f")


def lines_of(messages):
    return [int(message.split(", line ")[1].split(":")[0]) for message in messages]


SPELLINGS = [
    "[00:01:03.000] - [00:01:25.500] news\n[00:01:30.000] - [01:02:05.000] the weather",
    "[00:01:03 - 00:01:25.5] news\n[00:01:30 - 01:02:05] the weather",
    "[1:03][1:25.5]news\n[1:30][62:05]the weather",
    "00:01:03,000 - 00:01:25,500 : news\n00:01:30,000 - 01:02:05,000 : the weather",
    "00:01:03,000 --> 00:01:25,500 news\n00:01:30,000 --> 01:02:05,000 the weather",
    "00:01:03:000 - 00:01:25:500 news\n00:01:30:000 - 01:02:05:000 the weather",
    "1:03-1:25.5 news\n1:30–62:05 — the weather",
    "1:03\u00a0→\u00a01:25.5\tnews\n\n  1:30 -> 1:02:05 | the weather  \n",
    "1:03 to 1:25.5: news\nde 1:30 à 62:05, the weather",
    "1:03 1:25.5 news\n1:30 62:05 the weather",
    "1:03 - 1:25,5, news\n1:30 - 62:05, the weather",
    "1. 1:03 - 1:25.5 news\n2) 1:30 - 62:05 the weather",
    "#1 1:03 - 1:25.5 news\n#2 1:30 - 62:05 the weather",
    "1 - 1:03 - 1:25.5 - news\n2 - 1:30 - 62:05 - the weather",
    "1 1:03 1:25.5 news\n2 1:30 62:05 the weather",
    "1 63.0 85.5 news\n2 90.0 3725.0 the weather",
    '- **1:03 - 1:25.5** "news"\n* 1:30 - 62:05 (the weather)',
    "1:03 - 1:25.5 (22.5s) news\n1:30 - 62:05 the weather (duration: 60:35)",
    "1m03 - 1m25.5s news\n1 min 30 s - 1h02m05s the weather",
    "1'03\" - 1'25.5\" news\n1'30 - 62'05 the weather",
    "63s - 85.5s news\n90 s - 3725 s the weather",
    "63 - 85.5 news\n90 - 3725 the weather",
    "63 85.5 news\n90 3725 the weather",
    "63,0 85,5 news\n90,0 3725,0 the weather",
    "start=63 end=85.5 news\nStart: 1:30, End: 62:05 the weather",
    "news 1:03 - 1:25.5\nthe weather: 1:30 - 62:05",
    "news (1:03 - 1:25.5)\nthe weather [1:30] - [62:05]",
    "news - 1:03 - 1:25.5\nthe weather - 1:30 - 62:05",
    "news 63 85.5\nthe weather 90 3725",
    "news from 1:03 to 1:25.5\nthe weather from 1:30 to 62:05",
    "Segment 1: 1:03 - 1:25.5 (news)\nSegment 2: 1:30 - 62:05 the weather",
    "Part 1 (1:03 - 1:25.5) : news\nPart 2 [1:30 - 62:05] - the weather",
    "63.000000\t85.500000\tnews\n\\\t100.0\t2000.0\n90.000000\t3725.000000\tthe weather\n",
    "63,000000\t85,500000\tnews\n90,000000\t3725,000000\tthe weather\n",
    "63,85.5,news\n90,3725,the weather",
    "news;63;85,5\nthe weather;90;3 725",
    "1,63,85.5,news\n2,90,3725,the weather",
    "00:01:03,000,00:01:25,500,news\n00:01:30,000,01:02:05,000,the weather",
    "1:03|1:25.5|news\n1:30|1:02:05|the weather",
    "1:03\t1:25.5\tnews\n1:30 - 62:05 the weather",
    "label,start,end\nnews,63,85.5\nthe weather,90,3725",
    'sep=;\n"End (s)";"Start (s)";"Name"\n85,5;63;news\n;;\n3.725,0;90;the weather',
    ",start_ms,end_ms,label\n0,63000,85500,news\n1,90000,3725000,the weather",
    "startTime,duration,show name\n63,22.5,news\n90,3635,the weather",
    "Début;Fin;Durée;Titre\n0:01:03;0:01:25,5;22,5;news\n0:01:30;1:02:05;;the weather",
    "# onset\toffset\tevent_label\n63\t85.5\tnews\n90\t3725\tthe weather",
    "start end label\n63 85.5 news\n90 3725 the weather",
    "| Start | End | Label |\n|---|--:|---|\n| 1:03 | 1:25.5 | news |\n| 1:30 | 62:05 | the weather |",
    'start,end,label\n63,85.5,news\nstart,end,label\n90,3725,"the\nweather"',
    "filename\tonset\toffset\tevent_label\na.wav\t63\t85.5\tnews\na.wav\t90\t3725\tthe weather",
    "a.wav 63 85.5 news\na.wav 90 3725 the weather",
    "SPKR-INFO a 1 <NA> <NA> <NA> unknown news <NA> <NA>\nSPEAKER a 1 63 22.5 <NA> <NA> news <NA> <NA>\n"
    "SPEAKER a 1 90.0 3635.0 <NA> <NA> the weather <NA> <NA>",
    "1\n00:01:03,000 --> 00:01:25,500\n<i>news</i>\n\n2\n00:01:30,000 --> 01:02:05,000\nthe\nweather\n",
    "1\n00:01:03,000 --> 00:01:25,500\nnews\n2\n00:01:30,000 --> 01:02:05,000\nthe weather\n",
    "WEBVTT - show\nKind: chapters\n\nSTYLE\n::cue {}\n\nfirst\n01:03.000 --> 01:25.500 align:start\n<v Ann>news\n\n"
    "01:30.000 --> 01:02:05.000\nthe&#32;weather",
    '// by me\n[{"label": "news", "start": 63, "end": 85.5}, /* [ */\n'
    '{"label": "the weather", "start": "1:30", "end": "1:02:05",}, // last\n]',
    '{"model": "x", "tags": ["a"], "detections": [{"label": "news", "start": 63, "end": 85.5},'
    '{"name": "the weather", "start_time": 90, "duration": 3635}]}',
    '{"start": 0, "result": {"chroniques": [{"nom": "news", "timecode_debut": "00:01:03,000", '
    '"timecode_fin": "00:01:25,500"}, {"nom": "the weather", "timecode_debut": 90, "timecode_fin": 3725}]}}',
    '{"label": "news", "start": 63, "end": 85.5}\n{"label": "the weather", "offset": 90, "duration": 3635}',
    '[[63, 85.5, "news"], ["the weather", 90, 3725]]',
    '{"news": [63, 85.5], "the weather": {"start": 90, "end": 3725}}',
    '{"chunks": [{"text": "news", "timestamp": [63, 85.5]},'
    '{"label": "the weather", "segment": {"start": 90, "end": 3725}}]}',
]


@pytest.mark.parametrize("text", SPELLINGS, ids=range(len(SPELLINGS)))
def test_each_spelling_gives_the_same_rows_and_no_warning(text):
    reading = read(text)
    assert rows(reading) == TWO, text
    assert reading.notes == reading.doubts == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1:03 - 1:25,500\n1:30.000 - 62:05.000", UNLABELLED),
        ("00:01:03,000 --> 00:01:25,500\n00:01:30,000 --> 01:02:05,000\n", UNLABELLED),
        ("63\t85.5\t\n90\t3725\t", UNLABELLED),
        ("1:03|1:25.5\n1:30|1:02:05", UNLABELLED),
        ("[63, 85.5]\n[90, 3725]", UNLABELLED),
        ("0\t1\t7\n1\t2\t0\n2\t3\t1", [(0, 1, "7"), (1, 2, "0"), (2, 3, "1")]),
        ("0.0\t1.0\t3\n1.0\t2.0\t4", [(0, 1, "3"), (1, 2, "4")]),
        ("0:10 - 0:20 80 secondes\n0:20 - 0:30 7h30", [(10, 20, "80 secondes"), (20, 30, "7h30")]),
        ("Top 50 - 1:00 - 2:00\nJournal de 8h 2:00 - 3:00", [(60, 120, "Top 50"), (120, 180, "Journal de 8h")]),
        ("Les 80 1:00 2:00", [(60, 120, "Les 80")]),
        ("80,10,20\nnews,20,30\nsport,30,40", [(10, 20, "80"), (20, 30, "news"), (30, 40, "sport")]),
        ("0,10,news, live\n10,20,sport", [(0, 10, "news, live"), (10, 20, "sport")]),
        ("start,end,label\n0,10,news, live", [(0, 10, "news, live")]),
        ("label,start,end\n#1 hits,0,10", [(0, 10, "#1 hits")]),
        ('0\t10\t"Live" at five\n10\t20\t12" single', [(0, 10, '"Live" at five'), (10, 20, '12" single')]),
        ("01.a.m4a\t0\t10\n02.b.m4a\t10\t20", [(0, 10, "01.a.m4a"), (10, 20, "02.b.m4a")]),
        ("speaker 1 0.0 5.0\nspeaker 2 5.0 9.0", [(0, 5, "speaker 1"), (5, 9, "speaker 2")]),
        ('[{"label": "http://a // b, ]", "start": 1.234, "end": "2,5"}]', [(1.234, 2.5, "http://a // b, ]")]),
        ("0:00 Intro\n12:40 - 80 seconds\n[13:00] end", [(0, 0, "Intro"), (760, 760, "80 seconds"), (780, 780, "end")]),
        ("12.5\n30\n", [(12.5, 12.5, ""), (30, 30, "")]),
        ("time,label\n5,news", [(5, 5, "news")]),
        ('[{"start": 5, "label": "news"}]', [(5, 5, "news")]),
        ("[]", []),
        ('{"detections": []}', []),
        ("label,start,end\n", []),
        ("WEBVTT\n", []),
    ],
)
def test_labels_and_numbers_are_told_apart(text, expected):
    reading = read(text)
    assert rows(reading) == expected
    assert reading.notes == reading.doubts == []


@pytest.mark.parametrize(
    ("text", "noted", "doubted"),
    [
        ("Show of 12-03-2026\n7h - 9h\n1:03 - 1:25.5 news\n====\n1:30 - 62:05 the weather\n2 more to do", [1], [2, 6]),
        ("2026-03-12\n1:03 - 1:25.5 news\n# 1:26 - 1:27 ad\n1:30 - 62:05 the weather", [1, 3], []),
        ("1:03 - 1:25.5 news\n1:30 - 62:05 the weather\nNOT FOUND:\nsport (5:00 - 6:00)\nquiz (7:00 - )", [3], [4, 5]),
        (
            "1:03 - 1:25.5 news\n1:26 - ? ad\n??:?? - 1:28 ad\n1:29 -\n1:29 ad\n1:30 - 62:05 the weather",
            [],
            [2, 3, 4, 5],
        ),
        ("Show 7-9\nnews 1:03 - 1:25.5\nad inconnu - inconnu\nthe weather 1:30 - 62:05", [], [1, 3]),
        (
            "Monday\n\nlabel,start,end\nnews,63,85.5\nad,,\nad,86,n/a\nthe weather,90,3725\nchecked twice",
            [1, 8],
            [5, 6],
        ),
        ("63\t85.5\tnews\n86\t\tad\n?\t?\tad\nchecked twice\n90\t3725\tthe weather", [4], [2, 3]),
        ("news,63,85.5,70,0.9\nthe weather,90,3725,95,0.8", [], [1]),
        ("label,start,end\nnews,63,85.5\nthe weather,90,3725\nTotal,153,3810.5", [4], []),
        ("1:03 - 1:25.5 news\n1:26 (3:00) ad\n1:30 - 62:05 the weather", [], [2]),
        ("show,63,85.5,news\nshow,90,3725,the weather", [], [1]),
        ("von,bis,was\n63,85.5,news\n90,3725,the weather", [1], []),
        ("start - end label\n1:03 - 1:25.5 news\n1:30 - 62:05 the weather", [1], []),
        (
            "WEBVTT\n\nNOTE check\n\n01:03.000 --> 01:25.500\nnews\n\nstray\n\n01:30.000 --> 62:05.000\nthe weather",
            [3, 8],
            [],
        ),
        (
            '[\n{"label": "news", "start": 63, "end": 85.5},\n{"label": "ad", "start": 86},\n{"note": "hm"},\n'
            '{"start": null, "end": 3},\n{"label": "the weather", "start": 90, "end": 3725}]',
            [4],
            [3, 5],
        ),
        ("Episode 12\n1:03 - 1:25.5 news\n86 ad\n1:30 - 62:05 the weather", [1], [3]),
        (
            "1\n01:03,000 --> 01:25,500\nnews\n\n2\n01:26 -> 01:27\nad\n\n3\n01:30,000 --> 62:05,000\nthe weather",
            [],
            [5],
        ),
        (
            "SPEAKER a 1 63 22.5 <NA> <NA> news <NA> <NA>\nLEXEME a 1 63 1 hi lex news <NA> <NA>\n"
            "SPEAKR a 1 86 2 <NA> <NA> ad <NA> <NA>\nSPEAKER a 1 90 3635 <NA> <NA> the weather <NA> <NA>",
            [2],
            [3],
        ),
        ('[["news", 63, 85.5],\n{"label": "ad"},\n["the weather", 90, 3725]]', [], [2]),
        ('{"segments": [["news", 63, 85.5], ["the weather", 90, 3725]],\n"ads": [["ad", 86, 88]]}', [], [2]),
    ],
)
def test_each_row_that_is_left_out_is_a_note_or_a_doubt(text, noted, doubted):
    reading = read(text)
    assert rows(reading) == TWO
    assert (lines_of(reading.notes), lines_of(reading.doubts)) == (noted, doubted)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0:01 - 0:02 a\n0:30 - 0:20 b", r"line 2: the end \(20 s\) is before the start"),
        ("0:01 - 0:02 a\n\nNaN - 0:20 b", "line 3: start: NaN is not a finite"),
        ("0:01 - 0:02 a\n0:03 - 0:75 b", "line 2: end: 0:75 has more than 59"),
        ("00:00:01:12 - 00:00:02:00 a", "line 1: .* counts frames"),
        ("0:01 - 0:02 a\n12.30 - 13:00 b", "line 2: 12.30 may be seconds, or 12:30"),
        ("0\t1\ta\n2\tnan\tb", "line 2: end: nan"),
        ("0\t1\ta\n-2\t3\tb", "line 2: the start .* before the recording"),
        ("start,end\n0,1\n2,3O", "line 3: end: '3O' is not a time"),
        ("start,duration\n5,-1", "line 2: the end"),
        ("start,end,label\n0,5,10,5,news", "line 2: 5 cells"),
        ("0,5,10,5,news\n10,5,20,25,sport", "line 1: .*decimal"),
        ("start_sample,end_sample\n0,16000", "line 2: the start counts samples"),
        ("at,length,label\n10,30,news", "line 1: this header"),
        ('start,end\n0.5,"1,234"', "line 2: 1,234 may be 1.234 or 1234"),
        ('[\n{"start": 0, "end": 1},\n{"start": NaN, "end": 1}]', "line 3: start: NaN"),
        ('[\n/* a\nb */\n{"start": 0, "end": 1e999}]', "line 4: end: inf"),
        ('[{"start": 0, "end": 1, "detected_at": NaN}]', "line 1: detected_at"),
        ('[{"start": 0, "end": 1, "confidence": NaN}]', "line 1: confidence is nan"),
        ('[{"start": true, "end": 1}]', "line 1: start: 'true' is not a time"),
        ('[{"start": 0, "end": 1, "end": 2}]', "line 1: the key 'end' is repeated"),
        ('[\n{"start": 0, "end": 1},\n{"start": 2, ', "line 3: not valid JSON"),
        ('[{"a": 0, "b": 1}]', "line 1: expected a start and an end among the keys: a, b"),
        ('{"status": "timed out"}', "line 1: expected a list of segments"),
        ('{"detections": [], "error": "timed out"}', "line 1: .*timed out"),
        ('{"a": [[0, 1]], "b": [[0, 2]]}', "cannot tell which list to read: a, b"),
        ("1\n00:00:05,000 --> 00:00:04,000\nnews", "line 2: the end"),
        ("SPEAKER a 1 0 1 <NA> <NA> x <NA> <NA>\nSPEAKER a 1 2", "line 2: an RTTM row"),
        ("Traceback (most recent call last):", "line 1: .* No row of the file"),
        ("12:00:01 ERROR the model failed to load\nTraceback:\n  File x\nKeyError", "No row of the file"),
        (" \n", "the file is empty"),
        ("[" * 500_000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_row_is_an_error_with_its_place(text, message):
    with pytest.raises(SampleError, match=f"^f.*{message}"):
        read(text)


def test_detected_at_and_confidence_are_read():
    expected = [Segment(1, 2, "a", 90, 0.75)]
    assert read("label;start;end;Detected at;Confidence\na;1;2;1:30;75 %").segments == expected
    assert read('[{"label": "a", "start": 1, "end": 2, "detectedAt": 90, "score": 0.75}]').segments == expected


def test_an_end_under_an_unknown_name_is_not_passed_over():
    (doubt,) = read("start,last,label\n0,5,a\n5,9,b").doubts
    assert "line 2: read the rows as start markers" in doubt


def test_recordings_are_kept_apart():
    reading = read("audio/a.wav\tstreet\t0\t1\tcar\naudio/b.wav\tstreet\t2\t3\tbus\naudio/c.wav\tstreet")
    assert reading.by_recording() == {
        "audio/a": [Segment(0, 1, "car")],
        "audio/b": [Segment(2, 3, "bus")],
        "audio/c": [],
    }


@pytest.mark.parametrize(
    ("name", "count", "first", "last", "doubts"),
    [
        ("audacity_decimal_comma.txt", 2, 43352.824046, 43531.343483, 0),
        ("audacity_spectral.txt", 18, 0.101385, 19.465889, 0),
        ("chroniques_unknown_times.json", 4, 0, 459, 13),
        ("dcase_system.txt", 35, 4.45, 95.6, 0),
        ("dcase_truth.txt", 27, 15.78237, None, 0),
        ("ina_tab_separated.csv", 12, 0, 74.5, 0),
        ("rlac_audio_pretrained.json", 9, 10, 7250, 0),
        ("rlac_deepseek.json", 15, 0, 6840, 0),
        ("rlac_hybrid.json", 16, 0, 7250.75, 0),
        ("rlac_ml_audio.json", 80, 4, None, 0),
        ("rlac_truth.json", 16, 8.347, 7250.749, 0),
        ("typed_brackets.txt", 14, 6465.312, 6994.829, 0),
        ("typed_no_labels.txt", 17, 0, 7163.24, 0),
        ("typed_with_notes.txt", 14, 2072.7, 3992.28, 4),
        ("voxconverse.rttm", 6, 0, 121.72, 0),
    ],
)
def test_real_files(reference, name, count, first, last, doubts):
    reading = read(text_of(reference / "segments" / name))
    segments = reading.segments
    assert len(segments) == count
    assert segments[0].start == first
    assert len(reading.doubts) == doubts
    assert last in (None, segments[-1].end)
    assert all(each.label for each in segments) == (name != "typed_no_labels.txt")


def clock(time, mark="."):
    return f"{time // 3600:02.0f}:{time % 3600 // 60:02.0f}:{time % 60:06.3f}".replace(".", mark)


def as_csv(table, delimiter, header):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows([*header, *table])
    return text.getvalue()


WRITERS = [
    lambda table: json.dumps([{"start": a, "end": b, "label": label} for a, b, label in table], indent=1),
    lambda table: "".join(f"[{clock(a)}] - [{clock(b)}] {label}\n" for a, b, label in table),
    lambda table: "".join(f"{clock(a, ',')} - {clock(b, ',')} : {label}\n" for a, b, label in table),
    lambda table: "".join(f"{a:.6f}\t{b:.6f}\t{label}\n" for a, b, label in table),
    lambda table: "".join(f"1\n{clock(a, ',')} --> {clock(b, ',')}\n{label}\n\n" for a, b, label in table),
    lambda table: as_csv(table, ",", []),
    lambda table: as_csv(table, ";", [("start", "end", "label")]),
]
TIMES = st.integers(0, 20_000_000).map(lambda milliseconds: milliseconds / 1000)
WORDS = st.sampled_from(["news", "l'édito", "7h30", "80", "a,b", "x;y", "1,2,3", "- and", "12:30", "to", "end", "天気"])
LABELS = st.lists(WORDS, max_size=3).map(lambda words: " ".join(["show", *words]))
ROWS = st.tuples(TIMES, TIMES, LABELS).map(lambda row: (*sorted(row[:2]), row[2]))


@given(st.lists(ROWS, min_size=1, max_size=4))
def test_what_is_written_is_read_back(table):
    for write in WRITERS:
        reading = read(write(table))
        assert rows(reading) == table, write(table)
        assert reading.notes == reading.doubts == []


@given(st.lists(st.sampled_from([*'\n\n\t ,;|-"[]{}:#?', "1", "2.5", "0:30", "start", "end", "a", "-->", "nan", "²"])))
def test_any_text_gives_segments_or_an_error_of_ours(pieces):
    with contextlib.suppress(SampleError):
        assert all(0 <= each.start <= each.end for each in read("".join(pieces)).segments)


def test_times():
    spelled = {"1h02": 3720, "PT1M30S": 90, "500ms": 0.5, "1,234.5": 1234.5, "1e3": 1000, "0:59:60.000": 3600}
    assert {text: seconds(text) for text in spelled} == spelled
