import io
import json
import re
import zipfile

import pytest

from support.hub_server import parquet
from support.videos import film, number_in

OPTIONS = ["A. cat", "B. dog", "C. cat", "D. owl"]
CARD = b"---\nconfigs:\n- config_name: videomme\n  data_files: [{split: test, path: videomme/test-*}]\n---\n"


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def add_dataset(hub, archives):
    rows = [
        {"video_id": f"00{n}", "videoID": name, "question_id": f"00{n}-1", "duration": "short", "question": "Who?"}
        | {"options": OPTIONS, "answer": answer}
        for n, (name, answer) in enumerate([("-aB", "A"), ("c_D", "C"), ("lost", "A")])
    ]
    files = {"README.md": CARD, "videomme/test-00000-of-00001.parquet": parquet(rows), "subtitle.zip": b"unused"}
    hub.add("lmms-eval/Video-MME", files | {f"videos_chunked_0{n}.zip": each for n, each in enumerate(archives)})


def test_the_hubs_videos_come_out_of_their_zips_and_the_letter_is_scored(project, hub, serve):
    add_dataset(hub, [zipped({"data/-aB.mp4": film()}), zipped({"data/c_D.MKV": film("matroska", first=100)})])
    server = serve(lambda request: "A. cat")
    run = project.pytest("--suite=videomme", "--data=hub", f"--model={server.spec}", "--frames=1", "--max-errors=1")
    assert run.outcomes == {"000-1": "passed", "001-1": "missed", "002-1": "error"}, run
    assert "lost: there is no such video file" in run.by_id["002-1"]["message"]
    assert sorted(number_in(request.media[0]) for request in server.requests) == [20, 120]
    assert re.search(r"downloading [\d.]+ kB in 3 files", run.out).start() < run.out.index("videos_chunked_00.zip")
    assert not any("subtitle.zip" in request.path for request in hub.server.requests)


@pytest.mark.parametrize(
    ("archives", "message"),
    [
        ([], "has no file like 'videos_chunked_*.zip'"),
        ([zipped({"data/a.mp4": b"12345678"}).replace(b"1234", b"4321")], "is damaged"),
        ([zipped({"../a.mp4": b""})], "names a file outside its own folder"),
        ([zipped({"data/a.mp4": b""})] * 2, "has been unpacked already"),
    ],
    ids=["none", "damaged", "outside", "twice"],
)
def test_a_faulty_archive_is_named(tmp_path, archives, message):
    from pytest_mmeval import Hub, SetupError
    from pytest_mmeval.data.hub.archives import archives_among, unpack

    files = {f"videos_chunked_{n}.zip": content for n, content in enumerate(archives)}
    with pytest.raises(SetupError, match=re.escape(message)):
        for name in archives_among(list(files), Hub("a/b", archive="videos_chunked_*.zip")):
            (tmp_path / name).write_bytes(files[name])
            unpack(tmp_path / name, tmp_path / "files", name, lambda line, is_last: None)


def test_sound_goes_only_when_it_is_set_and_there_is_some(project, serve):
    server = serve()
    chosen = ["--suite=videomme", f"--model={server.spec}", "--frames=2", "--sample=ball-1", "--sample=lights-1"]
    run = project.pytest(*chosen, "--set=sound=true", "-m", "videomme and video")
    assert run.code == 0, run
    assert sorted(len(request.media) for request in server.requests) == [2, 3]
    assert "sound was not sent" not in run.out


def test_the_published_figures_are_reproduced(project, reference):
    path = reference / "video/videomme_livecc.jsonl"
    run = project.pytest("--suite=videomme", f"--data={path}", f"--model=file:{path}", "-q")
    lengths = {name: each["accuracy"]["mean"] for name, each in run.result["slices"]["duration"].items()}
    assert run.code == 0, run
    assert run.means["accuracy"] == pytest.approx(1731 / 2700)
    assert lengths == pytest.approx({"short": 0.7478, "medium": 0.6389, "long": 0.5367}, abs=5e-5)
    assert "over 900 clusters" in run.out


TEMPCOMPASS = """
    from pytest_mmeval import Choices, benchmark

    @benchmark("tempcompass", metrics=["accuracy", "by_rule"])
    async def test_tempcompass(sample, model, score):
        key = sample["answer"]
        choices = Choices(sample["question"].strip().splitlines()[1:], key[0], answer_is="letter")
        reply = await model.ask(sample["question"])
        said = reply.text.strip()
        score.expect_equal("accuracy", choices.pick_letter(reply), key[0])
        score.record("by_rule", said in (key, key[0]) or said.startswith((key[0] + ".", key[0] + ")")))
"""


def test_tempcompass_replies_are_read_as_its_authors_judged_them(project, reference):
    rows = [json.loads(line) for line in (reference / "video/tempcompass_gemini.jsonl").read_text("utf-8").splitlines()]
    # The source counts a null reply as wrong. In an answer file, it would be a missing one.
    project.write("rows.jsonl", [{**row, "reply": row["reply"] or ""} for row in rows])
    project.write("test_tempcompass.py", TEMPCOMPASS)
    run = project.pytest("--data=rows.jsonl", "--model=file:rows.jsonl", "-q")
    assert run.means == pytest.approx({"accuracy": 1009 / 1580, "by_rule": 940 / 1580}), run
    assert sum(row["upstream_correct"] for row in rows) == 1010
    records = run.by_id
    (other,) = [row for row in rows if records[row["id"]]["scores"]["accuracy"] != row["upstream_correct"]]
    # The source's judge passed a reply that opens with another option.
    assert other["reply"].lstrip("*")[0] == records[other["id"]]["answer"] != other["answer"][0]
