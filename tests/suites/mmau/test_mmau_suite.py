import json
import re

import pytest

from support.hub_server import AUDIO, parquet
from support.media import wav

MMAU = "--suite=mmau"
ATTRIBUTES = {"id": "x", "task": "music", "category": ["Reasoning"], "sub-category": "Harmony", "difficulty": "hard"}
GITHUB = {**ATTRIBUTES, "audio_id": "./audios/x.wav", "question": "Which note?", "choices": list("CDGA"), "answer": "D"}
LABELLED = {"instruction": "Which note?", "choices": ["(A) C", "(B) D", "(C) G", "(D) A"], "answer": "(B) D"}
CLIP = {"bytes": wav(), "path": "x.wav"}


@pytest.mark.parametrize(
    ("replies", "column", "official"),
    [
        ("replies_desta25.json", "#model_prediction", [70.57, 56.29, 71.17, 66.0]),
        ("replies_desta25.json", "", [65.47, 53.29, 60.36, 59.7]),
        ("replies_qwen2_audio.json", "#model_output", [54.95, 50.90, 48.95, 51.6]),
    ],
)
def test_the_official_values_are_reproduced(project, reference, replies, column, official):
    path = reference / "mmau" / replies
    run = project.pytest(MMAU, f"--data={path}", f"--model=file:{path}{column}")
    metrics = [
        *(run.result["slices"]["category"][name] for name in ("sound", "music", "speech")),
        run.result["metrics"],
    ]

    assert run.code == 0, run
    assert [round(100 * each["official_accuracy"]["mean"], 2) for each in metrics] == official
    assert run.means["accuracy"] >= (0.655 if "desta" in replies else 0.5)


def test_the_oracle_is_right_on_all_real_questions_however_they_are_ordered(project, reference):
    run = project.pytest(
        MMAU, f"--data={reference}/mmau/mmau-test-mini.json", "--model=oracle", "--blind", "--set", "shuffle=true"
    )
    assert run.result["samples"] == 1000, run
    assert run.means["accuracy"] == 1
    assert run.means["unreadable"] == 0
    assert run.means["chance"] == pytest.approx(0.255, abs=0.001)
    assert set(run.result["slices"]["kind"]) == {"Reasoning", "Information Extraction"}
    assert len(run.result["slices"]["skill"]) == 27


def test_an_answer_that_is_no_choice_is_an_error_that_names_its_line(project, reference):
    run = project.pytest(
        MMAU, f"--data={reference}/mmau/mmau-test-mini.broken.json", "--model=oracle", "--blind", "--tb=no"
    )
    errors = [record for record in run.records if record["outcome"] == "error"]
    assert run.code == 1
    assert len(errors) == 146
    assert run.means["accuracy"] == 1
    assert all(re.search(r"broken.json, line \d+: the answer .* is not among", each["message"]) for each in errors)


def test_every_shape_gives_the_same_sample(project, serve):
    project.write("audios/x.wav", wav())
    shapes = {
        "github.json": [GITHUB],
        "mini.parquet": parquet(
            [{**LABELLED, "context": CLIP, "other_attributes": json.dumps(ATTRIBUTES)}], {"context": AUDIO}
        ),
        "lmms.parquet": parquet(
            [{**GITHUB, "choices": json.dumps(GITHUB["choices"]), "audio": CLIP}], {"audio": AUDIO}
        ),
        "eliza.jsonl": [{**LABELLED, "context": "A piano.", "transcript": "la", "other_attributes": ATTRIBUTES}],
    }
    server = serve(lambda request: "(B) D")
    seen = []
    for name, content in shapes.items():
        project.write(name, content)
        cascade = ["--stt=groq:whisper-large-v3-turbo"] * name.startswith("eliza")
        run = project.pytest(MMAU, f"--data={name}", f"--model={server.spec}", *cascade)
        (record,) = run.records
        seen.append({key: record[key] for key in ("id", "tags", "answer", "scores", "fingerprint")})

    assert seen == [seen[0]] * 4
    assert seen[0]["tags"] == {"category": "music", "skill": "Harmony", "kind": "Reasoning", "difficulty": "hard"}
    assert seen[0]["answer"] == "D"
    assert seen[0]["scores"]["accuracy"] == 1
    assert [request.media for request in server.requests] == [[wav()]] * 3 + [[]]


def test_a_letter_reaches_the_official_rule_as_text_and_anything_else_as_it_is(project):
    replies = {"letter": "**b**", "prose": "The answer is B", "text": "Woman", "both": "Man or Woman"}
    project.write(
        "rows.jsonl",
        [
            {"id": id, "question": "Who?", "choices": ["Man", "Woman"], "answer": "Woman", "reply": reply}
            for id, reply in replies.items()
        ],
    )
    run = project.pytest(MMAU, "--data=rows.jsonl", "--model=file:rows.jsonl")
    scores = {
        id: [r["scores"][name] for name in ("accuracy", "official_accuracy", "unreadable")]
        for id, r in run.by_id.items()
    }
    assert scores == {"letter": [1, 1, 0], "prose": [1, 0, 0], "text": [1, 1, 0], "both": [0, 0, 1]}
    assert "1 missed (0 wrong, 1 unreadable)" in run.out


def test_the_test_split_is_ungraded_and_exports_the_official_file(project, serve):
    project.write("audios/x.wav", wav())
    project.write("test.json", [{key: value for key, value in GITHUB.items() if key != "answer"}])
    run = project.pytest(MMAU, "--data=test.json", "-m", "test", f"--model={serve(lambda request: 'B').spec}")
    (row,) = json.loads((run.folder / "mmau-test.json").read_text())

    assert run.code == 0
    assert run.outcomes == {"x": "ungraded"}
    assert run.result["metrics"] == {}
    assert run.cases == {"test_mmau[test-x]": "passed"}
    assert row == {key: GITHUB[key] for key in GITHUB if key != "answer"} | {
        "category": "Reasoning",
        "model_output": "D",
    }


def test_shuffles_and_guesses_follow_the_seed(project):
    def prompts_and_answers(*args):
        run = project.pytest(MMAU, "--model=baseline", *args)
        assert "This is the bundled sample, not the mmau benchmark" in run.out
        return [record["transcript"][0]["text"] for record in run.records], [record["answer"] for record in run.records]

    plain, shuffled = prompts_and_answers(), prompts_and_answers("--set=shuffle=true")
    assert shuffled == prompts_and_answers("--set=shuffle=true")
    assert plain[0] != shuffled[0]
    assert plain[1] != prompts_and_answers("--seed=1")[1]
