"""`score.diarization` on one recording: against brute force, and against pyannote.metrics and MeetEval if installed."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from pytest_mmeval import Reply, SampleError, Score, Segment
from pytest_mmeval.metrics.speakers.pool import Diarizations

# Times are whole tenths of a second, which floating point cannot hold exactly.
TICKS = 10
STRETCHES = st.tuples(st.integers(0, 60), st.integers(1, 25)).map(lambda each: (each[0], sum(each)))
TEXTS = st.lists(st.sampled_from("abcd"), min_size=1, max_size=4).map(" ".join)
COLLARS = st.sampled_from([0, 0, 1, 3])
UEMS = st.none() | st.lists(STRETCHES, min_size=1, max_size=3)


def turns(speakers, least=0):
    return st.lists(st.tuples(STRETCHES, st.sampled_from(speakers), TEXTS), min_size=least, max_size=7)


def segments(listed):
    return [Segment(start / TICKS, end / TICKS, speaker, text=text) for (start, end), speaker, text in listed]


def in_seconds(uem):
    return uem and [(start / TICKS, end / TICKS) for start, end in uem]


def scored(found, true, **options):
    score = Score({})
    score.diarization(found, true, **{"normalize": "none", **options})
    return score.sheet()


def counts(found, true, key, **options):
    return scored(segments(found), segments(true), **options).measures[key]["counts"]


def pairings(found, true):
    """Every way to pair the speakers of two sides, where None is nobody."""
    sides = [sorted({speaker for _, speaker, _ in side}) for side in (found, true)]
    size = max(map(len, sides))
    ours, theirs = (side + [None] * (size - len(side)) for side in sides)
    return [list(zip(ours, order, strict=True)) for order in itertools.permutations(theirs)]


def speaking(listed, tick):
    return {speaker for (start, end), speaker, _ in listed if start <= tick < end}


@given(turns("WXYZ"), turns("ABC", least=1), COLLARS, UEMS)
def test_der_is_that_of_the_best_pairing_tick_by_tick(found, true, collar, uem):
    edges = [edge for stretch, _, _ in true for edge in stretch]
    moments = [
        (speaking(found, tick), speaking(true, tick))
        for tick in range(90)
        if not any(edge - collar <= tick < edge + collar for edge in edges)
        and (uem is None or any(start <= tick < end for start, end in uem))
    ]
    right = max(
        sum(ours in heard and theirs in said for heard, said in moments for ours, theirs in pairing)
        for pairing in pairings(found, true)
    )
    expected = [
        sum(max(0, len(said) - len(heard)) for heard, said in moments),
        sum(max(0, len(heard) - len(said)) for heard, said in moments),
        sum(min(len(heard), len(said)) for heard, said in moments) - right,
        sum(len(said) for _, said in moments),
    ]
    assert counts(found, true, "der", collar=collar / TICKS, uem=in_seconds(uem)) == tuple(n / TICKS for n in expected)


@given(turns("WXYZ"), turns("ABC", least=1))
def test_cpwer_is_that_of_the_best_pairing(found, true):
    def words(listed, speaker):
        return " ".join(text for _, who, text in sorted(listed, key=lambda each: each[0][0]) if who == speaker).split()

    fewest = min(
        sum(Levenshtein.distance(words(found, ours), words(true, theirs)) for ours, theirs in pairing)
        for pairing in pairings(found, true)
    )
    *edits, length = counts(found, true, "cpwer")
    assert (sum(edits), length) == (fewest, sum(len(text.split()) for _, _, text in true))


def without_self_overlap(listed):
    """pyannote.metrics counts a speaker twice where two of their own segments overlap."""
    kept = []
    for (start, end), speaker, text in listed:
        if not any(who == speaker and start < until and since < end for (since, until), who, _ in kept):
            kept.append(((start, end), speaker, text))
    return kept


@pytest.mark.filterwarnings("ignore:'uem' was approximated")
def test_der_agrees_with_pyannote_metrics():
    metrics, core = pytest.importorskip("pyannote.metrics.diarization"), pytest.importorskip("pyannote.core")

    def annotation(listed):
        made = core.Annotation()
        for track, each in enumerate(segments(listed)):
            made[core.Segment(each.start, each.end), track] = each.label
        return made

    @given(turns("WXYZ").map(without_self_overlap), turns("ABC", least=1).map(without_self_overlap), COLLARS, UEMS)
    def check(found, true, collar, uem):
        timeline = uem and core.Timeline([core.Segment(*each) for each in in_seconds(uem)]).support()
        metric = metrics.DiarizationErrorRate(collar=2 * collar / TICKS)
        theirs = metric(annotation(true), annotation(found), uem=timeline, detailed=True)
        sheet = scored(segments(found), segments(true), collar=collar / TICKS, uem=in_seconds(uem))
        names = ("missed detection", "false alarm", "confusion", "total")
        assert sheet.measures["der"]["counts"] == pytest.approx([theirs[name] for name in names], abs=1e-6)
        assert sheet.values["der"] == pytest.approx(theirs["diarization error rate"], abs=1e-6)

    check()


def test_cpwer_agrees_with_meeteval():
    meeteval = pytest.importorskip("meeteval")

    def seglst(listed, uem):
        rows = [
            {"session_id": "a", "speaker": speaker, "start_time": start, "end_time": end, "words": text}
            for (start, end), speaker, text in listed
        ]
        whole = meeteval.io.SegLST(rows)
        return whole.filter_by_uem(meeteval.io.UEM([meeteval.io.uem.UEMLine("a", 1, *uem)])) if uem else whole

    @given(turns("WXYZ", least=1), turns("ABC", least=1), st.none() | STRETCHES)
    def check(found, true, uem):
        theirs = meeteval.wer.cp_word_error_rate(seglst(true, uem), seglst(found, uem))
        *edits, length = counts(found, true, "cpwer", uem=uem and in_seconds([uem]))
        assert (sum(edits), length) == (theirs.errors, theirs.length)

    check()


TRUE = [Segment(0, 10, "ann", text="It costs twenty five dollars."), Segment(8, 12, "bob", text="Too much!")]


def test_one_speaker_for_all_is_wrong_in_both_figures():
    sheet = scored([Segment(0, 12, "A", text="It costs twenty five dollars. Too much!")], TRUE)
    assert sheet.values == {"der": pytest.approx(4 / 14), "cpwer": pytest.approx(4 / 7)}
    assert sheet.misses == ["2.0 s missed, 2.0 s confusion in 14.0 s of speech", "4 edits in 7 words"]


def test_words_are_joined_before_they_are_normalised():
    found = [(0, 5, "A", "it costs twenty"), (5, 10, "A", "five dollars"), (8, 12, "B", "too much")]
    true = [Segment(0, 10, "ann", text="It costs $25."), TRUE[1]]
    assert scored(found, true, normalize="spoken").values == {"der": 0, "cpwer": 0}


def test_a_speaker_counts_once_where_their_own_segments_overlap():
    assert scored([*TRUE, Segment(1, 3, "ann")], TRUE).values["der"] == 0


def test_a_stretch_that_the_reference_ignores_is_not_scored():
    true = [*TRUE, Segment(20, 30, "excluded_region", text="ignore_time_segment_in_scoring")]
    assert scored(Reply("", segments=[*TRUE, Segment(21, 25, "ann", text="aside")]), true).values == {
        "der": 0,
        "cpwer": 0,
    }


def test_what_a_system_leaves_out_is_counted_as_missed():
    without_words = scored([Segment(each.start, each.end, each.label) for each in TRUE], TRUE)
    assert (without_words.values, without_words.measures["cpwer"]["counts"]) == ({"der": 0}, (0, 7, 0, 7))
    without_times = scored([{"speaker": each.label, "text": each.text} for each in TRUE], TRUE)
    assert (without_times.values, without_times.measures["der"]["counts"]) == ({"cpwer": 0}, (14, 0, 0, 14))


def test_words_without_times_are_in_doubt_where_only_a_part_is_scored():
    untimed = [{"speaker": each.label, "text": each.text} for each in TRUE]
    assert not scored(untimed, TRUE, uem=[(0, 20)]).doubts
    assert not scored(TRUE, TRUE, uem=[(0, 5)]).doubts
    assert "have no times" in scored(untimed, TRUE, uem=[(0, 5)]).doubts["benchmark"]
    assert scored(untimed, [*TRUE, Segment(20, 30, text="ignore_time_segment_in_scoring")]).doubts


def test_the_counts_are_named_whatever_the_wording_of_their_rules():
    measures = scored(TRUE, TRUE).measures
    names = {key: Diarizations.count_names({**measure, "rules": ""})[0] for key, measure in measures.items()}
    assert names == {"der": "missed", "cpwer": "substitutions"}


def test_a_time_that_would_overflow_is_an_error():
    with pytest.raises(SampleError, match="no recording has a stretch from 0 s to 1e"):
        scored([Segment(0, 1e305, "A")], TRUE)


def test_where_nobody_speaks_only_silence_is_right():
    assert (scored([], []).values, scored([], []).misses) == ({"der": 0}, [])
    assert scored([Segment(0, 0.5, "A")], []).values == {"der": 1}
    refused = Score({}, unfinished_text=lambda: "")
    refused.diarization([], [])
    assert refused.sheet().misses == ["there was no answer"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"uem": []}, SampleError, "the UEM leaves no time"),
        ({"uem": "a.uem"}, TypeError, "call read_segments"),
        ({"uem": [(5, 1)]}, SampleError, "the UEM: segment 1: the end"),
        ({"collar": -1}, ValueError, "from 0 up"),
        ({"collar": float("nan")}, ValueError, "from 0 up"),
    ],
)
def test_bad_arguments_are_named(options, error, message):
    with pytest.raises(error, match=message):
        scored(TRUE, TRUE, **options)
