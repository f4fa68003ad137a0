"""A video, from its column to the model, the journal and the summary."""

import base64
import json

import pytest

from pytest_mmeval import Audio, Video
from support.media import heard
from support.server import completion
from support.videos import film, number_in

TEST = """
    from pytest_mmeval import Video, benchmark

    @benchmark("clips", data="clips.csv", video="file", start="from", end="to", settings={"sound": False})
    async def test_clips(sample, model, score):
        sound = [sample.video.audio] if sample.settings["sound"] else []
        reply = await model.ask(sample.video, *sound, "Which?")
        score.expect_equal("right", reply.text, sample["answer"])
"""
AGENTS = """
    from pytest_mmeval import Video

    def brightest(frames):
        return str(max(frame.open().convert("L").getextrema()[1] for frame in frames) // 100)

    def whole(video):
        return f"{video.seconds:g} {brightest(video.frames(3))} {brightest(Video(video.path).frames(3))}"

    def framed(prompt, media):
        return f"{[frame.seconds for frame in media]} {brightest(media)}"

    def unseeing(prompt):
        return prompt

    def one_picture(prompt, image, history):
        return "A"

    def only_earlier(prompt, history):
        return prompt

    def same(media, dice):
        return media
"""
OWN_VIDEO = TEST.replace('video="file", start="from", end="to", ', "").replace("sample.video", 'Video(sample["file"])')
NO_DECODING = """
    from pytest_mmeval import Audio
    from pytest_mmeval.media.video.reading import Track

    Track.frames_from = Audio.frames = None
"""


@pytest.fixture
def clips(project):
    project.write("a.mp4", film(sound=(0, 4)))
    project.write("b.webm", film("webm", first=100, sound=(0, 4)))
    project.write("clips.csv", "id,file,from,to,answer\na,a.mp4,,,A\nb,b.webm,1,3,A\n")
    project.write("test_clips.py", TEST)
    project.write("agents.py", AGENTS)
    return project


def as_read(request):
    return [
        part["text"] if part["type"] == "text" else number_in(base64.b64decode(part["image_url"]["url"].split(",")[1]))
        for part in request.parts
    ]


def answers(run):
    return {(record["mode"], record["id"]): record["answer"] for record in run.records}


def test_each_frame_goes_after_its_time_and_the_summary_says_what_was_left_out(clips, serve, workers):
    server = serve()
    run = clips.pytest(f"--model={server.spec}", "--frames=2", *workers)
    assert run.code == 0, run
    assert sorted(map(as_read, server.requests)) == [
        ["At 0.5 s:", 115, "At 1.5 s:", 125, "Which?"],
        ["At 1.0 s:", 10, "At 3.0 s:", 30, "Which?"],
    ]
    assert run.result["plan"]["frames"] == 2
    assert "Each video was sent as 2 frames." in run.out
    assert "The video's sound was not sent in 2 samples" in run.out


def test_sound_goes_where_it_is_passed_and_a_replay_decodes_nothing(clips, serve):
    server = serve()
    options = [f"--model={server.spec}", "--set=sound=true"]
    first = clips.pytest(*options)
    assert sorted((len(request.media), heard(request.media[-1])) for request in server.requests) == [(17, 2), (17, 4)]
    assert "sound was not sent" not in first.out
    clips.write("conftest.py", NO_DECODING)
    replay = clips.pytest(*options, f"--reuse={first.folder}", "--offline")
    assert (replay.code, replay.means) == (0, {"right": 1}), replay
    assert replay.by_id["b"]["media"][0]["digest"] == first.by_id["b"]["media"][0]["digest"]


def test_a_swapped_video_is_asked_anew_and_refused_by_a_comparison(clips, serve):
    server = serve()
    rows = "".join(f"a{number},a.mp4,,,A\n" for number in range(7))
    clips.write("clips.csv", f"id,file,from,to,answer\n{rows}b,b.webm,1,3,A\n")
    options = [f"--model={server.spec}", "--frames=1"]
    first = clips.pytest(*options)
    assert clips.mmeval("baseline", first.folder, "baseline.json").code == 0
    fewer = clips.pytest(options[0], "--frames=2", "--against=baseline.json")
    assert (fewer.code, "also differ in --frames" in fewer.out) == (0, True), fewer
    clips.write("b.webm", film("webm", first=200, sound=(0, 4)))
    server.requests.clear()
    run = clips.pytest(*options, f"--reuse={first.folder}", "--against=baseline.json")
    assert [as_read(request)[1] for request in server.requests] == [220]
    assert (run.code, "the data has changed" in run.out, "1 sample (b)" in run.out) == (1, True, True), run


@pytest.mark.parametrize("model", ["framed", "whole"])
def test_a_swapped_video_that_the_body_opens_is_refused_too(clips, model):
    clips.write("test_clips.py", OWN_VIDEO)
    first = clips.pytest(f"--model=py:agents:{model}", "--frames=1")
    clips.write("b.webm", film("webm", first=200))
    run = clips.pytest(f"--model=py:agents:{model}", "--frames=1", f"--against={first.folder}")
    assert (run.code, "the data has changed" in run.out, "1 sample (b)" in run.out) == (1, True, True), run


def test_shards_must_agree_in_frames_even_without_a_column_of_videos(clips):
    clips.write("test_clips.py", OWN_VIDEO)
    first = clips.pytest("--model=py:agents:framed", "--shard=1/2", "--frames=1")
    second = clips.pytest("--model=py:agents:framed", "--shard=2/2")
    merged = clips.mmeval("merge", first.folder, second.folder)
    assert "mismatched shards: --frames was 1" in merged.out, merged


def test_a_truncated_video_is_an_error_and_a_resumed_run_keeps_its_frames(clips, serve):
    server = serve()
    whole = (clips.path / "b.webm").read_bytes()
    clips.write("b.webm", whole[:-200])
    options = [f"--model={server.spec}", "--out=run"]
    run = clips.pytest(*options, "--frames=1")
    assert run.outcomes == {"a": "passed", "b": "error"}
    assert "b.webm: cut short" in run.by_id["b"]["message"]
    checked = clips.mmeval("check")
    assert (checked.code, "clips.csv, line 3" in checked.out) == (1, True), checked
    assert "1 video, 0.00 hours (4 s): 1 mp4; 4.0 to 4.0 s each; the largest is 64 by 32; 1 with sound" in checked.out
    assert "--frames was 1 in the run in run, and is 16" in clips.pytest(*options, "--resume").out
    clips.write("b.webm", whole)
    clips.write("a.mp4", film(first=50))
    assert clips.pytest(*options, "--frames=1", "--resume").code == 0
    assert sorted(as_read(request)[1] for request in server.requests) == [20, 70, 120]


def test_native_sends_a_file_of_just_the_cut_and_without_sound(clips, serve):
    server = serve(lambda request: completion("A", usage={"prompt_tokens": len(request.raw), "completion_tokens": 1}))
    run = clips.pytest(f"--model={server.spec}", "--frames=native")
    assert run.code == 0, run
    urls = [request.parts[0]["video_url"]["url"] for request in server.requests if len(request.parts) > 1]
    sent = [Video(base64.b64decode(url.removeprefix("data:video/mp4;base64,"))) for url in urls]
    assert sorted((each.seconds, number_in(each.frames(1)[0].data), each.has_sound) for each in sent) == [
        (2, 120, False),
        (4, 20, False),
    ]
    assert "drops the video silently" in clips.pytest(f"--model={serve().spec}", "--frames=native", "--sample=a").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--api=responses", "--frames=native"], "no form for video. Choose another --model or --api. To send frames"),
        (["--frames=0"], "--frames=0: expected a whole number from 1 to 2,048, or native"),
    ],
)
def test_what_cannot_be_sent_is_refused_before_any_call(clips, serve, options, message):
    server = serve()
    run = clips.pytest(f"--model={server.spec}", *options)
    assert (run.code, message in run.out, server.requests) == (4, True, []), run


def test_a_server_that_keeps_only_some_frames_is_doubted(clips, serve):
    def respond(request):
        return completion("A", usage={"prompt_tokens": 10 + 50 * min(2, len(request.media)), "completion_tokens": 1})

    run = clips.pytest(f"--model={serve(respond).spec}", "--frames=3")
    assert "drops the first of 3 pictures silently" in run.out


def test_a_blind_model_gets_no_frame_time_or_sound(clips, serve):
    server = serve()
    run = clips.pytest(f"--model={server.spec}", "--blind", "--set=sound=true")
    assert [as_read(request) for request in server.requests] == [["Which?"]] * 2
    assert "frames" not in run.out


def test_conditions_reach_the_frames_and_the_sound_each_alone(clips, serve):
    server = serve()
    conditions = ["--degrade=dim:0.5", "--degrade=noise:0", "--degrade=babble:0"]
    run = clips.pytest(f"--model={server.spec}", "--frames=1", "--set=sound=true", "--sample=a", *conditions)
    assert (run.code, run.run["doubts"]) == (0, []), run
    frames, sounds = zip(*(request.media for request in server.requests), strict=True)
    assert sorted(map(frames.count, frames)) == [1, 3, 3, 3]
    assert sorted(map(sounds.count, sounds)) == [1, 1, 2, 2]
    assert {(number_in(frame), Audio(sound).seconds) for frame, sound in zip(frames, sounds, strict=True)} == {(20, 4)}


def test_a_condition_that_reaches_nothing_is_doubted(clips, serve):
    run = clips.pytest(f"--model={serve().spec}", "--frames=1", "--degrade=noise:0", "--degrade=py:agents:same")
    assert [each["kind"] for each in run.run["doubts"]] == ["not-degraded"] * 2, run


def test_an_agent_gets_the_video_by_name_and_otherwise_its_frames(clips):
    run = clips.pytest("--model=py:agents:whole", "--versus=py:agents:framed", "--frames=2", "--degrade=dim:0.5")
    found = sorted(answers(run).values())
    assert found[:4] == ["2 1 1", "2 2 2", "4 1 1", "4 2 2"], run
    assert found[4:] == ["[0.5, 1.5] 1", "[0.5, 1.5] 2", "[1.0, 3.0] 1", "[1.0, 3.0] 2"]
    assert "Each video was given whole" in run.out
    unseeing = clips.pytest("--model=py:agents:unseeing")
    assert (set(answers(unseeing).values()), "got no video" in unseeing.out) == ({"Which?"}, True)


def test_an_agent_is_not_scored_as_if_it_saw_frames_for_which_it_has_no_place(clips):
    run = clips.pytest("--model=py:agents:one_picture", "--versus=py:agents:only_earlier", "--sample=a")
    failed, blind = sorted(run.records, key=lambda record: record["outcome"])
    assert (failed["outcome"], "Have it take `media` or `video`" in failed["message"]) == ("error", True), run
    assert (blind["answer"], "got no video" in run.out, "Each video" in run.out) == ("Which?", True, False), run


def test_a_fixture_that_wraps_the_model_passes_the_video_on(clips, serve):
    wrapper = "import pytest\n\n@pytest.fixture\ndef model(model):\n    async def ask(parts):\n"
    clips.write("conftest.py", wrapper + "        return await model.ask(*parts)\n    return ask\n")
    server = serve()
    run = clips.pytest(f"--model={server.spec}", "--frames=1", "--sample=a", "--degrade=dim:0.5")
    assert [as_read(request) for request in server.requests] == [["At 2.0 s:", 20, "Which?"]] * 2, run
    assert len({request.media[0] for request in server.requests}) == 2
    assert "Each video was sent as 1 frame." in run.out


def test_the_judge_sees_the_frames_of_each_video(clips, serve):
    body = """
        from pytest_mmeval import Video, benchmark

        @benchmark("clips", data="clips.csv", video="file")
        async def test_clips(sample, judge, score):
            score.expect("right", bool(await judge.ask("Alike?", reply="Yes", media=[sample.video, Video("b.webm")])))
    """
    clips.write("test_clips.py", body)
    server = serve(lambda request: json.dumps({"reason": "So.", "correct": True}))
    run = clips.pytest("--model=oracle", f"--judge={server.spec}", "--frames=1", "--sample=a")
    assert run.means == {"right": 1}, run
    assert as_read(server.requests[0])[:4] == ["Video 1 at 2.0 s:", 20, "Video 2 at 2.0 s:", 120]


def test_times_that_the_benchmark_does_not_declare_cut_the_video_or_stop_the_run(clips):
    clips.write("clips.csv", "id,file,start,end,answer\na,a.mp4,0,1,1 2 2\nb,a.mp4,1,4,3 2 2\n")
    clips.write("test_clips.py", TEST.replace('start="from", end="to"', "other_columns=[]"))
    assert clips.pytest("--model=py:agents:whole").means == {"right": 1}
    clips.write("test_clips.py", TEST.replace('start="from", end="to", ', ""))
    run = clips.pytest("--model=py:agents:whole")
    assert (run.code != 0, "each got the whole recording" in run.out) == (True, True), run
