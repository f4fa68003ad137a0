import base64
import shutil

from pytest_mmeval import load_run
from support.browser import seconds_played
from support.videos import film

TEST = """
    from pytest_mmeval import benchmark

    @benchmark("clips", data=[{"id": "a", "file": "a.mp4", "from": 1}], video="file", start="from")
    async def test_clips(sample, model, score):
        await model.ask("Watch.", sample.video, sample.video.audio, "Which?")
        score.record("right", True)
"""


def frames_shown(detail):
    sources = detail.locator(".frames img").evaluate_all("images => images.map(image => image.src)")
    return [base64.b64decode(source.partition(",")[2]) for source in sources]


def test_the_page_shows_the_frames_that_were_sent_and_no_others(project, serve, page):
    project.write("a.mp4", film(sound=(0, 4)))
    project.write("test_clips.py", TEST)
    server = serve()
    options = [f"--model={server.spec}", "--frames=3"]
    first = project.pytest(*options)
    replay = project.pytest(*options, f"--reuse={first.folder}")
    (request,) = server.requests

    def opened(run):
        page.show(load_run(run.folder))
        return page.expand()

    detail = opened(replay)
    assert frames_shown(detail) == request.media[:3]
    assert detail.locator(".frames figcaption").all_inner_texts() == ["At 0.5 s", "At 1.5 s", "At 2.5 s"]
    assert detail.locator(".pieces > .text").all_inner_texts() == ["Watch.", "Which?"]
    assert seconds_played(detail) == 3

    project.write("a.mp4", film(first=100, sound=(0, 4)))
    assert frames_shown(opened(replay)) == request.media[:3]
    shutil.rmtree(replay.folder / "media")
    detail = opened(replay)
    assert frames_shown(detail) == []
    assert "a.mp4 has changed since the run" in detail.inner_text()


def test_a_large_video_stays_where_it_is(project, serve, page):
    padding = 17 << 20
    project.write("a.mp4", film(sound=(0, 4)) + padding.to_bytes(4) + b"free" + bytes(padding - 8))
    project.write("test_clips.py", TEST)
    run = project.pytest(f"--model={serve().spec}", "--frames=2")
    page.show(load_run(run.folder))
    detail = page.expand()
    assert (len(frames_shown(detail)), "its file is over 16 MiB" in detail.inner_text()) == (2, True)
    assert sum(path.stat().st_size for path in (run.folder / "media").iterdir()) < 1 << 20
