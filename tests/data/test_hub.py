"""`--data=hub`, against a loopback Hub that serves MMAU's real shapes."""

import json

from support.hub_server import AUDIO, COMMIT, parquet
from support.media import clip, tar, wav
from support.server import Response

MINI, FULL = "gamma-lab-umd/MMAU-test-mini", "gamma-lab-umd/MMAU-test"
TASKS = ["speech", "sound", "music"]
CLIPS = [wav(0), clip("MP3"), clip("WAV", "FLOAT"), wav(3), wav(4), wav(5)]


def attributes(number):
    return {
        "id": f"id{number}",
        "task": TASKS[number % 3],
        "category": "Reasoning",
        "sub-category": "Counting",
        "difficulty": "easy",
    }


def mini_rows():
    return [
        {
            "context": {"bytes": content, "path": f"{number}.wav"},
            "instruction": f"Question {number}?",
            "choices": ["(A) Man", "(B) Woman"],
            "answer": "(A) Man" if number < 4 else "(B) Woman",
            "other_attributes": json.dumps(attributes(number)),
        }
        for number, content in enumerate(CLIPS)
    ]


def github_row(number):
    return {**attributes(number), "audio_id": f"./test-audios/id{number}.wav", "question": f"Question {number}?"}


def clips_sent(server):
    return [request.media[0] for request in sorted(server.requests, key=lambda request: request.text)]


def test_a_split_is_streamed_once_and_a_warm_run_needs_one_request_and_no_datasets(project, hub, serve):
    hub.add(MINI, {"data/test-00000-of-00001.parquet": parquet(mini_rows(), {"context": AUDIO})})
    hub.token = "hf_secret_token"
    server = serve()
    cold = project.pytest(
        "--suite=mmau", "--data=hub", f"--model={server.spec}", "-n", "2", env={"HF_TOKEN": hub.token}
    )

    assert cold.code == 0, cold
    assert clips_sent(server) == CLIPS
    assert cold.means["accuracy"] == 4 / 6
    assert cold.result["plan"]["data_commit"] == COMMIT
    assert cold.out.count(f"hf:{MINI} test: 6row") == 1, "one process downloads, and its progress shows"
    assert "bundled sample" not in cold.out

    asked = len(hub.server.requests)
    project.write(
        "conftest.py",
        "import sys\ndef pytest_unconfigure(): print('loaded:', {'datasets', 'torch'} & set(sys.modules))",
    )
    warm = project.pytest("--suite=mmau", "--data=hub", f"--model={server.spec}", env={"HF_TOKEN": hub.token})
    assert warm.result["metrics"] == cold.result["metrics"]
    assert len(hub.server.requests) == asked + 1
    assert "loaded: set()" in warm.out


def test_a_broken_download_says_its_size_and_its_cause_and_the_next_run_goes_on(project, hub, tmp_path):
    shards = {
        f"data/test-0000{n}-of-00002.parquet": parquet(mini_rows()[3 * n :][:3], {"context": AUDIO}) for n in (0, 1)
    }
    hub.add(MINI, shards)
    hub.server.respond = lambda r: (
        Response(b"", 403) if "resolve" in r.path and "00001-of" in r.path else hub.respond(r)
    )
    broken = project.pytest("--suite=mmau", "--data=hub", "--model=oracle", "--limit=2", "-n", "2")
    assert broken.code == 4, broken
    assert f"downloading {sum(map(len, shards.values())) / 1000:.1f} kB in 2 files" in broken.out, broken
    assert f"cannot download hf:{MINI}: the Hub answered 403 Forbidden for test-00001-of" in broken.out, broken
    assert "the next run goes on from there" in broken.out
    assert "Traceback" not in broken.out, broken
    assert "HF_TOKEN" not in broken.out

    hub.server.respond = hub.respond
    hub.server.requests.clear()
    assert project.pytest("--suite=mmau", "--data=hub", "--model=oracle").result["samples"] == 6
    assert not any("00000-of" in request.path for request in hub.server.requests)
    assert not list(tmp_path.glob("cache/hub/*/*.download"))


def test_the_test_split_takes_its_audio_from_the_archive_and_none_from_outside(project, hub, serve):
    outside = project.write("private.wav", wav(9))
    rows = [{**github_row(number), "choices": ["Man", "Woman"]} for number in range(5)]
    rows[3]["audio_id"], rows[4]["audio_id"] = str(outside), "../" * 12 + str(outside)
    audio = tar({f"test-audios/id{number}.wav": CLIPS[number] for number in range(3)}, "w:gz")
    hub.add(FULL, {"test.parquet": parquet(rows), "test-audios.tar.gz": audio})
    server = serve(lambda request: "B")
    run = project.pytest("--suite=mmau", "--data=hub", "-m", "test", f"--model={server.spec}")

    assert list(run.outcomes.values()) == ["ungraded"] * 3 + ["error"] * 2, run
    assert "outside its own folder" in run.by_id["id4"]["message"]
    assert clips_sent(server) == CLIPS[:3]
    assert [row["model_output"] for row in json.loads((run.folder / "mmau-test.json").read_text())] == ["Woman"] * 3
    assert not any(MINI in request.path for request in hub.server.requests)


def test_a_mirror_with_both_splits_gives_only_the_one_asked_for(project, hub):
    labels = {"difficulty": {"_type": "ClassLabel", "names": ["easy", "hard"]}}
    rows = [
        {
            **github_row(n),
            "difficulty": n % 2,
            "choices": '["Man", "Woman"]',
            "answer": "Man",
            "audio": {"bytes": wav(n), "path": None},
        }
        for n in range(4)
    ]
    files = {"test_mini": rows, "test": rows[:1]}
    hub.add(
        "lmms-lab-audio/mmau",
        {f"data/{s}-00000-of-00001.parquet": parquet(r, {"audio": AUDIO, **labels}) for s, r in files.items()},
    )
    run = project.pytest("--suite=mmau", "--data=hf:lmms-lab-audio/mmau@v1", "--model=oracle")

    assert run.code == 0, run
    assert run.result["samples"] == 4
    assert run.means["accuracy"] == 1
    assert list(run.result["slices"]["difficulty"]) == ["easy", "hard"]
    assert any("/revision/v1" in request.path for request in hub.server.requests)


def test_a_suite_that_markers_rule_out_is_not_downloaded(project, hub):
    run = project.pytest("--suite=mmau", "--data=hub", "--model=gpt-audio-1.5", "-m", "image or not audio")
    assert run.code == 5, run
    assert hub.server.requests == []
