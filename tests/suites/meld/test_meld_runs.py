"""The suite, run as a user runs it."""

import pytest

from suites.meld.claims import DIMENSIONS
from suites.meld.rows import LABEL_COLUMNS
from support.hub_server import AUDIO, parquet
from support.media import wav
from support.server import completion, failure

RIGHT = "A low pitch, pitch variation, pitch range, volume, volume variation and rate."


def row(name, label="low", **cells):
    return {"filename": name, **dict.fromkeys(LABEL_COLUMNS.values(), label), **cells}


def test_on_the_bundled_clips_the_oracle_is_right_and_the_baseline_beats_the_floor_by_listening(project):
    oracle = project.pytest("--suite=meld", "--model=oracle", "-m", "meld and audio and prosody")
    baseline = project.pytest("--suite=meld", "--model=baseline")
    blind = project.pytest("--suite=meld", "--model=baseline", "--blind")

    assert oracle.code == 0, oracle
    assert oracle.result["split"] == "test"
    assert oracle.result["samples"] == 18
    assert oracle.means["reward"] == 1
    assert oracle.result["headline"] == "reward"
    assert "bundled sample" in oracle.out
    for name in DIMENSIONS:
        assert {record["expected"][name] for record in oracle.records} == {"low", "medium", "high"}
    assert baseline.result["metrics"]["impression_reward"]["low"] > baseline.means["floor"], baseline
    assert blind.means["impression_reward"] < blind.means["floor"], blind


def test_each_kind_of_reply_and_row(project, serve):
    tagged = f"<impression>{RIGHT}</impression>"
    replies = {
        "right": tagged,
        "untagged": RIGHT,
        "two": "<impression>Somewhat deep. Fast and slow.</impression>",
        "silent": "<impression>A pleasant voice.</impression>",
        "cut": completion(tagged, "length"),
        "refused": completion(None, refusal="I cannot."),
        "down": failure(400),
        "partly": "<impression>Quiet.</impression>",
        "unmeasured": tagged,
        "unknown": tagged,
        "blank": tagged,
    }
    rows = {name: row(name) for name in replies} | {
        "right": row("right", "Very Low"),
        "partly": row("partly", "none", avg_intensity_category="very_low"),
        "unmeasured": row("unmeasured", "none"),
        "unknown": row("unknown", pitch_std_category="lowish"),
        "blank": row("blank", pitch_std_category=None),
    }
    clips = {project.write(name, wav(seed)).read_bytes(): name for seed, name in enumerate(replies)}
    project.write("rows.jsonl", list(rows.values()))
    server = serve(lambda request: replies[clips[request.media[0]]])
    run = project.pytest("--suite=meld", "--data=rows.jsonl", f"--model={server.spec}")

    earned = {name: record["scores"]["reward"] for name, record in run.by_id.items() if record["scores"]}
    assert earned == pytest.approx(
        {"right": 1, "untagged": 0.9, "two": 0.8 * 0.5 / 6 + 0.1, "silent": 0.2, "cut": 0, "refused": 0, "partly": 1}
    ), run
    assert [run.outcomes[name] for name in ("unmeasured", "down", "unknown", "blank")] == ["ungraded"] + ["error"] * 3
    assert run.by_id["two"]["answer"] == {"pitch": "low", "rate": "contradiction"}
    assert run.by_id["two"]["details"] == {"hedged": ["pitch"]}
    assert run.by_id["silent"]["answer"] == {}
    assert run.by_id["cut"]["answer"] is None
    assert set(run.by_id["partly"]["scores"]) & set(DIMENSIONS) == {"volume"}
    assert "pitch_std_category is 'lowish'" in run.by_id["unknown"]["message"]
    assert len(server.requests) == len(rows) - 2, "a faulty row costs no call"
    assert "<impression>" in server.requests[0].text


def test_each_split_has_its_own_floor_which_the_selection_does_not_move(project):
    project.write("data/test.jsonl", [row("a"), row("b"), row("c", "high")])
    project.write("data/dev.jsonl", [row("a", "high"), row("b", "high"), row("c", "medium")])
    run = project.pytest("--suite=meld", "--data=data", "--model=oracle", "--blind", "-m", "test or dev", "-k", "c]")

    floors = {record["split"]: (record["scores"]["floor"], record["scores"]["reward_floor"]) for record in run.records}
    assert floors == {"test": (0, 0.2), "validation": (0.5, 0.6)}, run


def test_the_hub_gives_the_split_asked_for_and_the_same_samples_as_a_local_copy(project, hub, serve):
    def shard(*names):
        extras = {"impression": "Deep.", "description": "Low pitch.", "avg_pitch": 99.5}
        rows = [row(name, audio={"bytes": wav(name), "path": name}, **extras) for name in names]
        return parquet(rows, {"audio": AUDIO})

    splits = {"train": shard("t.wav"), "validation": shard("a.wav", "b.wav"), "test": shard("a.wav")}
    hub.add("jmurzaku/meld-acoustic-dataset", {f"data/{s}-00000-of-00001.parquet": t for s, t in splits.items()})
    server = serve(lambda request: f"<impression>{RIGHT}</impression>")
    run = project.pytest("--suite=meld", "--data=hub", "-m", "dev", f"--model={server.spec}")

    assert run.code == 0, run
    assert run.result["split"] == "validation"
    assert run.means["reward"] == 1
    assert {request.media[0] for request in server.requests} == {wav("a.wav"), wav("b.wav")}

    project.write("rows.jsonl", [row("a.wav", "LOW"), row("b.wav")])
    local = project.pytest("--suite=meld", "--data=rows.jsonl", "-m", "dev", "--model=oracle")
    assert {r["id"]: r["fingerprint"] for r in local.records} == {r["id"]: r["fingerprint"] for r in run.records}


def test_the_real_table_is_scored_without_its_audio(project, reference):
    table = reference / "meld/validation.csv"
    arguments = ["--suite=meld", f"--data={table}", "-m", "validation", "--limit=40"]
    own = project.pytest(*arguments, f"--model=file:{table}#impression")
    deaf = project.pytest(*arguments, "--model=baseline")

    assert own.code == 0, own
    assert own.result["samples"] == 40
    assert [own.means[name] for name in DIMENSIONS] == [1, 1, 0, 1, 1, 1]
    assert deaf.code != 0, deaf
    assert set(deaf.outcomes.values()) == {"error"}, deaf
