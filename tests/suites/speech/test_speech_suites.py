"""The `asr` and `translation` suites, and the field's published figures."""

import json

import pytest

from pytest_mmeval import Hub, load_run
from pytest_mmeval.metrics.transcript_rules import transcript_rules
from suites.translation.target import target_of
from support import project as projects
from support.media import wav

AS_IT_IS = "--suite=asr", "--set=normalize=none"
EMOTION = """
    from pytest_mmeval import benchmark

    @benchmark("emotion", answer="label", tags=["tts"], headline="macro_f1")
    async def test_emotion(sample, model, score):
        reply = await model.ask("Which emotion?")
        score.classification(reply.text, sample["label"], classes=["angry", "happy", "neutral", "sad"])
"""


def slow(*case):
    return pytest.param(*case, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("file", "options", "expected"),
    [
        ("asr/fleurs_en_raw_whisper", ["--suite=asr", "--set=normalize=whisper"], {"wer": 806 / 14_095}),
        slow("asr/librispeech_clean_avalon", AS_IT_IS, {"wer": 891 / 53_027}),
        slow("asr/earnings22_avalon", AS_IT_IS, {"wer": 5_560 / 48_895}),
        slow("asr/ami_avalon", AS_IT_IS, {"wer": 10_369 / 89_562}),
        slow("asr/aishell_whisper", AS_IT_IS, {"wer": 0.123597}),
        slow("asr/aishell_whisper", [*AS_IT_IS, "--set=language=zh"], {"cer": 0.106812}),
        slow("translation/covost2_pt_en_whisper", ["--suite=translation"], {"bleu": 50.0851, "chrf": 70.1376}),
        slow("translation/fleurs_de_en_whisper", ["--suite=translation"], {"bleu": 33.4980, "chrf": 61.0837}),
        (
            "translation/fleurs_en_zh_seamless",
            ["--suite=translation", "--set=language=zh"],
            {"bleu": 28.0935, "chrf": 24.9830},
        ),
        slow("emotion/emis_desta2", [], {"COSY": 0.2598, "F5TTS": 0.2291, "STYLE": 0.2668}),
    ],
)
def test_a_published_figure_is_the_same_alone_with_workers_and_in_shards(
    project, reference, monkeypatch, file, options, expected
):
    monkeypatch.setattr(projects, "TIMEOUT", 600)
    project.write("test_emotion.py", EMOTION)
    args = f"--data={reference / file}.jsonl", f"--model=file:{reference / file}.jsonl", "-q", *options
    alone = project.pytest(*args)
    assert alone.code == 0, alone
    by_tts = {name: each["macro_f1"]["mean"] for name, each in alone.result["slices"].get("tts", {}).items()}
    for name, figure in expected.items():
        assert (alone.means | by_tts)[name] == pytest.approx(figure, abs=5e-7 if name in ("wer", "cer") else 5e-5)

    shards = [project.pytest(*args, f"--shard={index}/3").folder for index in (1, 2, 3)]
    assert project.mmeval("merge", *shards, "--out=merged").code == 0
    for other in (project.pytest(*args, "-n", "2").result, load_run(project.path / "merged").results[0]):
        assert other["metrics"] == alone.result["metrics"]
        assert other["slices"] == alone.result["slices"]


@pytest.mark.parametrize(
    ("file", "language", "whisper", "spoken"),
    [
        ("asr/fleurs_en_raw_whisper", "en", (806, 14_095), (578, 14_367)),
        slow("translation/covost2_pt_en_whisper", "en", (9_817, 32_641), (9_293, 32_643)),
        slow("translation/fleurs_de_en_whisper", "en", (9_662, 18_796), (9_562, 19_155)),
        slow("translation/fleurs_en_zh_seamless", "zh", (13_639, 23_963), (14_055, 24_530)),
        slow("asr/aishell_whisper", "zh", (10_791, 101_028), (10_791, 101_028)),
    ],
)
def test_how_spoken_differs_from_whisper(reference, file, language, whisper, spoken):
    rows = [json.loads(line) for line in (reference / f"{file}.jsonl").read_text("utf-8").splitlines()]
    for normalize, expected in {"whisper": whisper, "spoken": spoken}.items():
        compare = transcript_rules(language, normalize).compare
        edits = [compare(row["reply"], row.get("text", row.get("translation")))[0] for row in rows]
        assert (sum(each.errors for each in edits), sum(each.reference_length for each in edits)) == expected


def test_the_normaliser_is_the_leaderboards(reference):
    rows = map(json.loads, (reference / "asr/normalised_references.jsonl").read_text("utf-8").splitlines())
    tokens = transcript_rules("en", "whisper").tokens
    assert [row["id"] for row in rows if tokens(row["raw"]) != row["board"].split()] == []


def test_the_oracle_is_perfect_and_the_baseline_is_not(project):
    def headlines(model):
        results = project.pytest("--suite=asr,translation", f"--model={model}").run["results"]
        return [result["metrics"][result["headline"]]["mean"] for result in results]

    assert headlines("oracle") == pytest.approx([0, 100])
    wer, bleu = headlines("baseline")
    assert wer > 0.9
    assert bleu < 5


def test_they_are_audio_and_not_speech(project):
    def suites(marker):
        run = project.pytest("--suite=asr,translation,mmau", "--model=oracle", "--limit=1", "-m", marker)
        return [result["suite"] for result in run.run["results"]]

    assert suites("speech") == ["mmau"]
    assert suites("audio") == ["asr", "translation", "mmau"]


def test_whisper_is_the_model_under_test_and_its_speed_is_reported(project, serve):
    project.write("a.wav", wav(seconds=2))
    project.write("clips.csv", "audio,text\na.wav,Guten Tag!\n")
    server = serve(lambda request: {"text": "guten tag"}, delay=0.05)
    run = project.pytest("--suite=asr", "--data=clips.csv", f"--model=whisper-1@{server.url}", "--set=language=de")
    assert run.means["wer"] == 0
    assert run.means["rtfx"] == pytest.approx(2 / run.records[0]["timing"]["latency"])
    assert server.requests[0].path == "/v1/audio/transcriptions"


def test_a_translator_is_told_the_target_language(project, serve):
    server = serve()
    project.pytest("--suite=translation", f"--model={server.spec}", "--limit=1")
    assert "into German" in server.requests[0].text


@pytest.mark.parametrize(
    ("repo", "config", "target"),
    [
        ("fixie-ai/covost2", "en_de", "de"),
        ("fixie-ai/covost2", "sv-SE_en", "en"),
        ("me/talks", "de-en", "en"),
        ("google/fleurs", "pt_br", None),
        ("me/talks", None, None),
    ],
)
def test_a_config_names_the_target_only_where_it_is_surely_a_pair(repo, config, target):
    hub = Hub(repo, config=config)
    assert target_of({}, {"language": None}, hub) == target
    assert target_of({"target_language": "fr"}, {"language": None}, hub) == "fr"


def test_a_target_that_is_needed_and_unknown_is_asked_for(project, serve):
    server = serve()
    project.write("a.wav", wav())
    for name, text in {"de": "Guten Tag.", "zh": "你好"}.items():
        project.write(f"{name}.jsonl", [{"id": "a", "audio": "a.wav", "translation": text, "reply": text}])
    for name, model in (("de", server.spec), ("zh", "file:zh.jsonl")):
        run = project.pytest("--suite=translation", f"--data={name}.jsonl", f"--model={model}")
        assert run.code == 4, run
        assert "--set language=de" in run.out
    assert not server.requests


@pytest.mark.parametrize("suite", ["asr", "translation"])
def test_an_unknown_language_costs_no_call(project, serve, suite):
    server = serve()
    run = project.pytest(f"--suite={suite}", f"--model={server.spec}", "--set=language=cn")
    assert run.code == 4
    assert "unknown language 'cn'" in run.out
