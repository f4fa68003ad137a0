"""--degrade in whole runs."""

import json

import numpy as np
import pytest

from pytest_mmeval import Audio
from support.media import picture

SIZE = 12
BENCHMARK = """
from pytest_mmeval import benchmark

@benchmark("tones", data="tones.jsonl", audio="clip", metrics=["accuracy"])
async def test_tones(sample, model, score):
    reply = await model.ask(sample.audio, sample.id)
    score.expect_equal("accuracy", reply.text, "yes")
"""
# Sample n is right down to a ratio of 2n dB.
AGENT = """
import numpy as np

def ratio(audio):
    power = abs(np.fft.rfft(audio.samples())) ** 2
    return 10 * np.log10(power.max() / (power.sum() - power.max()))

def hear(prompt, audio):
    return "yes" if ratio(audio) > 2 * int(prompt) else "no"

def frail(prompt, audio):
    return "yes" if ratio(audio) > 40 else "no"

def by_path(prompt, audio):
    open("paths.txt", "a").write(f"{audio.path}\\n")
    return hear(prompt, type(audio)(audio.path))

def cheat(prompt, audio, transcript):
    return transcript or "no"

def deaf(prompt):
    return "yes"

def deaf_by_position(question):
    return "yes"

def reads(prompt, transcript):
    return transcript

def as_recogniser(audio):
    return "yes" if ratio(audio) > 40 else "no"

def muffle(media, dice):
    return type(media).from_samples(media.samples() + dice.normal(0, 1, 4000), 16_000)

def nothing(media, dice):
    return media
"""
HEAR, NOISE = "--model=py:agent:hear", "--degrade=noise:17,5"
SCORES = {"clean": 1, "noise:17": 9 / 12, "noise:5": 3 / 12}


@pytest.fixture(autouse=True)
def _tones(project):
    for n in range(SIZE):
        tone = 0.3 * np.sin(2 * np.pi * (400 + 40 * n) * np.arange(4000) / 16_000)
        project.write(f"{n}.wav", Audio.from_samples(tone, 16_000).data)
    project.write("tones.jsonl", [{"id": n, "clip": f"{n}.wav", "transcript": "yes"} for n in range(SIZE)])
    project.write("test_tones.py", BENCHMARK)
    project.write("agent.py", AGENT)


def scores(header):
    return {each["axes"]["degrade"]: each["metrics"]["accuracy"]["mean"] for each in header["results"]}


def sent(records):
    return {(each["mode"], each["id"]): each["transcript"][0]["media"][0]["digest"] for each in records}


def test_gates_mean_the_clean_result_unless_they_name_a_condition(project):
    gates = {
        "tones.accuracy >= 99%": True,
        "tones.accuracy[degrade=noise:17] >= tones.accuracy - 25%": True,
        "tones.accuracy[degrade=noise:17] >= tones.accuracy - 24%": False,
        "tones.accuracy[degrade=noise] >= 50%": False,
        "tones.accuracy[degrade=*] >= tones.accuracy - 75%": True,
    }
    run = project.pytest(HEAR, NOISE, *(f"--gate={gate}" for gate in gates), "--html-report=page.html")
    assert run.verdicts == list(gates.values()), run
    assert list(scores(run.run).items()) == list(SCORES.items())
    assert any(
        "noise:5" in line and "-75.0 points" in line for line in run.out.partition("by condition")[2].splitlines()
    )
    assert "| noise:17 | 75.0% |" in project.mmeval("show", "--markdown").out
    page = (project.path / "page.html").read_text("utf-8")
    assert "Broke first" in page
    assert page.count("data:audio/") == 3 * SIZE
    assert project.pytest(HEAR, NOISE, "--strict-samples").code == 0


def test_the_media_is_the_same_at_any_n_in_shards_and_in_replays(project):
    options = [HEAR, "--degrade=babble:5", "--degrade=noise:5"]
    clean = project.pytest(HEAR, "--out=clean")
    whole = project.pytest(*options, "--reuse=clean", "--out=whole")
    assert whole.run["usage"]["model"]["reused"] == len(clean.records)
    assert len(set(sent(whole.records).values())) == 3 * SIZE
    assert sent(project.pytest(*options, "-n2").records) == sent(whole.records)
    shards = [project.pytest(*options, f"--shard={n}/2", f"--out=s{n}") for n in (1, 2)]
    assert sent(shards[0].records + shards[1].records) == sent(whole.records)
    assert project.mmeval("merge", "s1", "s2", "--out=all", "--gate=tones.accuracy[degrade=*] >= 50%").code == 1
    assert scores(project.pytest(*options, "--reuse=whole", "--offline").run) == scores(whole.run)
    project.mmeval("report", "whole", "--media=embed")
    assert (project.path / "whole/report.html").read_text("utf-8").count("data:audio/") == 3 * SIZE


def test_against_tests_each_condition_at_its_share(project):
    project.pytest(HEAR, NOISE, "--out=before")
    project.mmeval("baseline", "before", "baseline.json")
    assert project.pytest(HEAR, NOISE, "--against=baseline.json", "--seed=1").code == 0
    assert project.pytest(HEAR, "--against=baseline.json").code == 0
    run = project.pytest("--model=py:agent:frail", NOISE, "--against=baseline.json")
    clean, mild, _ = run.run["gates"][0]["results"]
    assert (run.code, clean["passed"], mild["passed"], mild["alpha"]) == (1, True, False, 0.05 / 3)
    assert project.pytest(HEAR, "--degrade=telephone", "--against=baseline.json").code == 1


def test_no_way_round_it_gives_the_model_the_clean_media(project, serve):
    assert scores(project.pytest("--model=py:agent:cheat", "--degrade=noise:5").run) == {"clean": 1, "noise:5": 0}
    assert scores(project.pytest("--model=py:agent:by_path", NOISE).run) == SCORES
    copies = [
        path for path in (project.path / "paths.txt").read_text().splitlines() if "mmeval-" in path.rpartition("/")[2]
    ]
    assert len(copies) == 2 * SIZE
    assert not any((project.path / path).exists() for path in copies)
    reader = serve(lambda request: "yes" if "yes" in request.text else "no")
    cascade = project.pytest(f"--model={reader.spec}", "--stt=py:agent:as_recogniser", "--degrade=noise:5")
    assert scores(cascade.run) == {"clean": 1, "noise:5": 0}


def test_a_function_that_loses_the_rows_transcript_is_in_doubt(project):
    gate = "--gate=tones.accuracy[degrade=noise] <= 50%"
    run = project.pytest("--model=py:agent:cheat", "--degrade=noise:60", gate)
    assert run.code == 1
    assert "unlike-clean" in run.out
    heard = project.pytest("--model=py:agent:reads", "--stt=py:agent:as_recogniser", "--degrade=noise:5", gate)
    assert (heard.code, scores(heard.run)) == (0, {"clean": 1, "noise:5": 0})


def test_a_function_that_proves_to_take_no_media_stops_the_run(project):
    run = project.pytest("--model=py:agent:deaf_by_position", NOISE)
    assert run.code == 2
    assert "Give it the parameter `audio`" in run.out


def test_a_gate_on_each_condition_names_those_that_were_left_out(project):
    run = project.pytest(HEAR, NOISE, "-k", "not noise:5", "--gate=tones.accuracy[degrade=*] >= 70%")
    assert run.code == 0
    assert "not selected, and so not judged: tones degrade=noise:5" in run.out


def test_a_damaged_clip_is_kept_out_of_the_others_babble(project):
    project.write("3.wav", b"not a clip at all, though its name says so")
    run = project.pytest(HEAR, "--degrade=babble:5", "--max-errors=2")
    assert [each["id"] for each in run.records if each["outcome"] == "error"] == ["3", "3"]


def test_the_table_counts_failed_assertions(project):
    project.write("test_tones.py", BENCHMARK.replace('reply.text, "yes")', '1, 1)\n    assert reply.text == "yes"'))
    run = project.pytest(HEAR, NOISE)
    assert run.code == 0
    assert "noise:5: An assertion failed in 9 samples" in run.out


def test_a_wrapping_fixture_does_not_degrade_twice_and_the_judge_hears_the_clean_clip(project):
    project.write(
        "conftest.py",
        """
        import pytest

        @pytest.fixture(scope="session")
        def model(model):
            async def wrapper(parts):
                return await model.ask(*parts)
            return wrapper
        """,
    )
    judged = BENCHMARK.replace("model, score", "model, judge, score")
    project.write("test_tones.py", judged + '    assert await judge.ask("Clean?", reply=reply, media=sample.audio)\n')
    project.write(
        "judging.py", "from agent import ratio\ndef clean(audio): return {'correct': bool(ratio(audio) > 40)}"
    )
    run = project.pytest(HEAR, NOISE, "--judge=py:judging:clean")
    assert scores(run.run) == SCORES
    assert not any(each["outcomes"]["failed"] for each in run.run["results"])


def test_a_function_of_the_users_is_a_condition(project):
    run = project.pytest(HEAR, "--degrade=py:agent:muffle", "--out=before", "--html-report=page.html")
    assert scores(run.run) == {"clean": 1, "py:agent:muffle": 0}
    assert (project.path / "page.html").read_text("utf-8").count("data:audio/") == 2 * SIZE
    project.write("agent.py", AGENT.replace("normal(0, 1,", "normal(0, 0.001,"))
    assert "the condition's code" in project.pytest(HEAR, "--degrade=py:agent:muffle", "--against=before").out
    idle = project.pytest(HEAR, "--degrade=py:agent:nothing", "--gate=tones.accuracy[degrade=*] >= 90%")
    assert idle.code == 1
    assert "not-degraded" in idle.out


def test_each_benchmark_gets_the_conditions_for_its_media(project):
    project.write("a.png", picture())
    project.write("seen.jsonl", [{"id": 1, "image": "a.png", "question": "Is there a dog?", "answer": "no"}])
    project.write("eyes.py", "def see(prompt, media): return 'no'")
    options = ["--suite=pope", "--data=pope=seen.jsonl", "test_tones.py", "--model=py:eyes:see"]
    run = project.pytest(*options, "--degrade=blur:2", "--degrade=telephone")
    found = {(each["suite"], each["axes"]["degrade"]) for each in run.run["results"]}
    assert found == {("pope", "clean"), ("pope", "blur:2"), ("tones", "clean"), ("tones", "telephone")}


def test_rivals_run_in_each_condition(project):
    gate = "tones.accuracy[degrade=noise:17] > tones.accuracy[degrade=noise:17, model=py:agent:frail] + 70%"
    run = project.pytest(
        HEAR, "--versus=py:agent:frail", "--degrade=noise:17", f"--gate={gate}", "--html-report=p.html"
    )
    assert run.verdicts == [True], run
    assert [each["metrics"]["accuracy"]["mean"] for each in run.run["results"]] == [1, 1, 0.75, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([HEAR, "--degrade=blur:2"], "no selected sample gives the model any"),
        (["--model=oracle", NOISE], "needs a model that reads the media"),
        ([HEAR, "--versus=file:said.jsonl", NOISE], "file:said.jsonl does not"),
        (["--model=py:agent:deaf", NOISE], "py:agent:deaf does not"),
        (["--model=py:agent:reads", NOISE], "add --stt=SPEC"),
        ([HEAR, NOISE, "-k", "not noise", "--gate=tones.accuracy[degrade=*] >= 50%"], "tones runs in none"),
        ([HEAR, NOISE, "--blind"], "nothing for --degrade"),
        ([HEAR, "--degrade=py:agent:gone"], "AttributeError"),
        ([HEAR, NOISE, "--gate=tones.accuracy[degrade=noise:10] >= 50%"], "does not have here: noise:10"),
    ],
)
def test_a_run_that_could_show_nothing_is_refused(project, options, message):
    project.write("said.jsonl", json.dumps({"id": 0, "reply": "yes"}))
    run = project.pytest(*options)
    assert run.code == 4
    assert message in run.out, run
