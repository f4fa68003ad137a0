"""Scores of the whole set, in a user's own benchmark: summaries, gates, baselines, comparisons and exports."""

import csv

import pytest

from pytest_mmeval import SampleError, Score, SetupError
from pytest_mmeval.answers.language_codes import find_language
from support.server import completion

CALLS = """
    from pytest_mmeval import Metric, benchmark

    @benchmark("calls", data="calls.jsonl", answer="text", tags=["noise"], {declared})
    async def test_calls(sample, model, score):
        reply = await model.ask("Go.")
        {scoring}
"""
WER = 'score.transcription(reply.text, sample["text"])'
SENTENCE = "the quick brown fox jumps over the lazy dog again"


def add(project, texts, scoring=WER, declared=""):
    project.write("test_calls.py", CALLS.format(declared=declared, scoring=scoring))
    rows = [
        {"id": n, "text": text, "noise": "high" if n % 2 else "low", "speaker": n // 10} for n, text in enumerate(texts)
    ]
    project.write("calls.jsonl", rows)


def heard(project, replies, *args):
    project.write("replies.jsonl", [{"id": n, "reply": each} for n, each in enumerate(replies) if each is not None])
    return project.pytest("--model=file:replies.jsonl", *args)


def without(words):
    return " ".join(SENTENCE.split()[words:])


def test_wer_is_of_the_whole_set_and_of_each_slice(project, workers):
    add(project, [SENTENCE, "Yes.", SENTENCE, "No!"])
    run = heard(project, [SENTENCE, "yet", without(1), "no"], "--gate=calls.wer[noise=high]<=0.4", *workers)
    assert run.means == pytest.approx({"wer": 2 / 22, "substitutions": 1 / 22, "deletions": 1 / 22, "insertions": 0})
    assert run.result["slices"]["noise"]["high"]["wer"]["mean"] == 0.5
    assert run.verdicts == [False]
    assert "2 passed, 2 missed (2 inexact)" in run.out
    assert "wer: words as spoken in English" in run.out


def test_a_rise_on_long_clips_fails_though_the_mean_of_the_rates_falls(project):
    add(project, [SENTENCE, "yes"] * 15)
    heard(project, [SENTENCE, "yes"] * 10 + [SENTENCE, "no"] * 5, "--name=old")
    assert project.mmeval("baseline", "old", "old.json").code == 0
    new = heard(project, [without(2), "yes"] * 15, "--against=old.json", "--name=new")
    assert new.verdicts == [False]
    assert "wer 3.0% → 18.2%" in new.out
    assert project.mmeval("compare", "old.json", "new").out.splitlines()[-1].endswith("worse")


def test_a_large_drop_that_the_test_cannot_tell_fails_as_inconclusive(project):
    add(project, [SENTENCE] * 30)
    heard(project, [SENTENCE] * 30, "--name=old")
    looping = [SENTENCE * 9] * 2 + [SENTENCE] * 28
    run = heard(project, looping, "--against=old")
    assert "gate INCONCLUSIVE: against old" in run.out
    assert run.code == 1
    assert "inconclusive" in project.mmeval("runs").out
    assert heard(project, looping, "--against=old", "--max-drop=0.5").code == 0


def test_caps_take_slices_second_metrics_and_quantiles_from_a_baseline_file(project):
    add(project, [SENTENCE] * 10)
    heard(project, [without(1)] * 10, "--repeats=2")
    project.mmeval("baseline", "last", "old.json")
    gates = {
        "calls.wer[noise=low] <= baseline": True,
        "calls.wer[noise=high] <= baseline + 5%": False,
        "calls.wer[noise=high] <= baseline * 2": True,
        "calls.deletions < baseline + 0.05": False,
        "p90(calls.wer) <= baseline + 0.1": True,
        "max(calls.wer) <= 0.15": False,
    }
    run = heard(project, [without(1), without(2)] * 5, "--against=old.json", *(f"--gate={gate}" for gate in gates))
    assert run.verdicts[:-1] == list(gates.values()), run


def test_runs_with_other_rules_do_not_compare(project):
    add(project, [SENTENCE] * 6)
    project.pytest("--model=oracle", "--name=old")
    add(project, [SENTENCE] * 6, WER.replace('"])', '"], normalize="none")'))
    run = heard(project, [SENTENCE] * 6, "--against=old", "--gate=calls.wer<=baseline")
    assert run.verdicts == [False, False]
    assert "not normalised" in run.run["gates"][1]["message"]

    add(project, [SENTENCE] * 6, 'score.expect("wer", 0.0, at_most=0.1)')
    assert "a mean over samples in one run" in project.pytest("--model=oracle", "--against=old").out


def test_an_error_counts_as_an_empty_transcript_of_its_own_length(project):
    add(project, [SENTENCE] + ["yes"] * 10)
    run = heard(
        project, [None] + ["yes"] * 10, "--max-errors=1", "--gate=calls.wer<=0.4", "--gate=calls.insertions<=0.9"
    )
    assert run.run["gates"][0]["results"][0]["mean"] == 0.5
    assert run.verdicts == [False, False]
    assert "insertions has no worst value" in run.out


def test_no_reference_is_assumed_for_an_error_unless_the_answer_column_is_it(project):
    add(project, ["yes"] * 3, f"score.transcription(reply.text, {SENTENCE!r})")
    assert heard(project, [None, SENTENCE, SENTENCE], "--max-errors=1", "--gate=calls.wer<=0.9").verdicts == [False]


def test_a_sample_that_goes_unscored_counts_as_empty(project):
    add(project, [SENTENCE] * 4, f"if reply.text != 'pardon': {WER}")
    assert heard(project, ["pardon", *[SENTENCE] * 3]).means["wer"] == 0.25


def test_under_whispers_rules_an_empty_reference_is_set_aside_and_counted(project):
    texts = [SENTENCE, None, "Hmm, uh.", "[noise]", SENTENCE, SENTENCE]
    add(project, texts, WER.replace('"])', '"], normalize="whisper")'))
    run = heard(project, [SENTENCE, "a", "b", "c", SENTENCE, SENTENCE], "--gate=calls.wer<=0")
    assert run.code == 0, run
    assert "Set aside, as the reference has no words to score: 3 samples (1, 2, 3)" in run.out


def test_clusters_widen_the_interval_of_a_mean_too(project):
    replies, scoring = ["yes"] * 30 + ["no"] * 30, 'score.expect_equal("accuracy", reply.text, "yes")'
    add(project, ["yes"] * 60, scoring)
    assert heard(project, replies).result["metrics"]["accuracy"]["low"] > 0.35
    add(project, ["yes"] * 60, scoring, 'cluster="speaker"')
    run = heard(project, replies, "--against=last", "--stop-early")
    assert run.result["metrics"]["accuracy"]["low"] < 0.2
    assert "paired randomisation over 6 clusters" in run.out
    assert "--stop-early is off" in run.out

    add(project, ["yes"], scoring, 'cluster="speakr"')
    assert "no column 'speakr'" in project.pytest("--model=oracle").out


def test_classification_with_a_stray_reply_and_an_error(project):
    add(project, list("aabbcc"), 'score.classification(reply.text, sample["text"], classes=["a", "b", "c"])')
    run = heard(project, [*"aab?a", None], "--max-errors=1", "--gate=calls.uar>=0.5", "--stop-early")
    assert run.means == pytest.approx({"accuracy": 0.6, "macro_f1": (0.8 + 2 / 3) / 3, "uar": 0.5, "kappa": 7 / 17})
    assert sorted(run.result["confusions"], key=str) == [["a", "a", 2], ["b", "b", 1], ["b", None, 1], ["c", "a", 1]]
    assert "with 1 error counted as wrong answers" in run.out
    assert "--stop-early is off: calls.uar is a score of the whole set" in run.out


def test_a_ratio_follows_its_declaration_and_exports_its_counts(project):
    scoring = 'score.ratio("slips", len(reply.text), len(sample["text"]))'
    add(project, ["abcd", "abcdefgh", ""], scoring, 'metrics={"slips": Metric(0, None, higher_is_better=False)}')
    assert heard(project, ["a", "ab", "abc"]).means == {"slips": 0.5}
    assert "lower is better" in heard(project, ["a", "ab", "abc"], "--against=last").out
    rows = list(csv.DictReader(project.mmeval("export").out.splitlines()))
    assert [float(row["count.slips.whole"]) for row in rows] == [4, 8, 0]


def test_a_percent_sign_on_a_scale_of_100_is_refused(project):
    add(project, [SENTENCE] * 2, 'score.translation(reply.text, sample["text"])')
    run = heard(project, [without(5)] * 2, "--gate=calls.bleu >= 60%")
    assert run.verdicts == [False]
    assert "write 60 without the sign" in run.out

    add(project, [SENTENCE] * 2, 'score.translation(reply.text, sample["text"])', 'metrics={"chrf": Metric(0, 100)}')
    before_any_call = heard(project, [without(5)] * 2, "--gate=calls.bleu >= 60%")
    assert before_any_call.code == 4
    assert "write 60 without the sign" in before_any_call.out


@pytest.mark.parametrize("method", ["score.translation", "helper.translate(score)"])
def test_a_body_may_score_through_a_helper(project, method):
    project.write("helper.py", "def translate(score):\n    return score.translation")
    scoring = f'import helper; {method}(reply.text, sample["text"]); score.record("words", 3)'
    add(project, [SENTENCE] * 2, scoring, 'metrics={"words": Metric(0, None)}')
    run = heard(project, [SENTENCE] * 2, "--gate=calls.bleu >= 60", "--gate=calls.wer <= 5%")
    assert run.verdicts == [True, False]
    assert "no sample recorded 'wer'" in run.out


@pytest.mark.parametrize(
    ("method", "arguments", "options", "error", "message"),
    [
        ("transcription", ("a", "a"), {"language": "jp"}, SetupError, "unknown language 'jp'"),
        ("transcription", ("a", "a"), {"normalize": "lower"}, SetupError, "unknown normaliser"),
        ("transcription", ("a", "a"), {"unit": "letters"}, SetupError, "unknown unit"),
        ("transcription", ("a", float("nan")), {}, SampleError, "needs one reference"),
        ("transcription", (None, "a"), {}, TypeError, "not NoneType"),
        ("translation", ("a", [["a"], "b"]), {}, SampleError, "needs one reference"),
        ("classification", ("a", "c"), {"classes": ["a", "b"]}, SampleError, "'c' is not among the classes: a, b"),
        ("classification", ("a", "a"), {"classes": "ab"}, SetupError, "a list of classes"),
        ("classification", ("a", "a"), {"classes": ["a", "b", "a"]}, SetupError, "each named once"),
        ("classification", ("a", "a"), {"classes": ["a", "b"], "positive": "c"}, SetupError, "positive='c'"),
        ("ratio", ("r", 1, -1), {}, SampleError, "cannot be negative"),
        ("ratio", ("r", float("nan"), 1), {}, SampleError, "finite number"),
    ],
)
def test_bad_input_names_its_cause(method, arguments, options, error, message):
    with pytest.raises(error, match=message):
        getattr(Score({}), method)(*arguments, **options)


def test_a_metric_of_the_whole_set_cannot_also_be_recorded_by_hand():
    (score := Score({})).classification(True, True, classes=[True, False])
    with pytest.raises(SampleError, match="recorded twice"):
        score.record("kappa", 1)


def test_text_without_spaces_under_another_language_is_doubted():
    (score := Score({})).translation("", "甚至出现交易几乎停滞的情况")
    assert "written without spaces" in score.sheet().doubts["wrong-language"]


def test_vowel_signs_are_not_normalised_away():
    (score := Score({})).transcription("किल", "काल", language="hi")
    assert score.sheet().values == {"wer": 1}


@pytest.mark.parametrize(
    ("text", "family"), [("eng", "en"), ("EN-us", "en"), ("English", "en"), ("cmn_hans_cn", "zh"), ("jw", "jv")]
)
def test_a_language_goes_by_any_of_its_names(text, family):
    assert find_language(text).family == family


BY_LANGUAGE = 'score.transcription(reply.text, sample["text"], language="en" if sample["text"].isascii() else "zh")'


def test_words_and_characters_are_never_added_up_and_both_are_tested(project):
    add(project, [SENTENCE, "你好世界"] * 8, BY_LANGUAGE)
    project.pytest("--model=oracle", "--name=good")
    run = heard(project, [SENTENCE, ""] * 8, "--against=good")
    assert run.means.items() >= {"wer": 0, "deletions": 0, "cer": 1, "cer_deletions": 1}.items()
    assert run.verdicts == [False]
    assert "cer 0.0% → 100.0% on 8 pairs" in run.out


def test_rules_are_compared_sample_by_sample(project):
    add(project, [SENTENCE] * 6, WER.replace('"])', '"], language="de" if sample["id"] % 2 else "en")'))
    project.pytest("--model=oracle")
    project.mmeval("baseline", "last", "old.json")
    assert project.pytest("--model=oracle", "--against=old.json", "-m", "tag(noise='low')").verdicts == [True]
    add(project, [SENTENCE] * 6)
    assert "not comparable: the baseline counted" in project.pytest("--model=oracle", "--against=old.json").out


def test_a_loop_that_is_cut_off_passes_no_gate_on_insertions(project, serve):
    add(project, [SENTENCE] * 2)
    server = serve(lambda request: completion(SENTENCE * 50, "length"))
    assert project.pytest(f"--model={server.spec}", "--gate=calls.insertions<=1%").verdicts == [False]


def test_an_error_is_never_a_gain(project):
    add(project, [SENTENCE] * 6)
    heard(project, [SENTENCE * 9, *[SENTENCE] * 5])
    assert "0 worse, 0 better" in heard(project, [None, *[SENTENCE] * 5], "--max-errors=1", "--against=last").out


def test_a_truth_value_is_also_one_or_zero():
    assert Score({}).classification(True, 1, classes=[0, 1])


@pytest.mark.parametrize("normalize", ["spoken", "whisper"])
def test_a_number_with_endless_digits_is_a_miss(normalize):
    (score := Score({})).transcription("1" * 5000, "one", normalize=normalize)
    assert score.sheet().values == {"wer": 1}
