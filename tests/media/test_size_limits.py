"""Media that is over a service's limit is made smaller without loss, or is an error that names the limit."""

import io

import numpy
import PIL.Image
import soundfile

from pytest_mmeval import Audio, Image
from support import quiz
from support.media import clip


def test_a_picture_shrinks_with_every_pixel_kept():
    picture = PIL.Image.linear_gradient("L").convert("RGB")
    picture.save(loose := io.BytesIO(), "PNG", compress_level=0)
    _, content = Image.shrunk("png", loose.getvalue(), {"png", "jpeg"})
    assert len(content) < len(loose.getvalue()) / 10
    assert PIL.Image.open(io.BytesIO(content)).tobytes() == picture.tobytes()


def test_a_clip_shrinks_with_every_sample_kept_and_equal_channels_as_one():
    original = clip("WAV", "PCM_16", channels=6)
    format, content = Audio.shrunk("wav", original, {"wav", "flac"})
    assert format == "flac"
    assert numpy.array_equal(soundfile.read(io.BytesIO(content))[0], soundfile.read(io.BytesIO(original))[0][:, 0])


def test_a_clip_that_stays_too_large_is_not_sent(project, serve):
    quiz.add(project, 2)
    project.write("clips/0.wav", clip("WAV", "PCM_16", seconds=300, rate=48_000))
    project.write("clips/1.wav", clip("WAV", "FLOAT", seconds=150, rate=48_000))
    stt, model = serve(lambda request: {"text": "hello"}), serve(lambda request: "yes")
    run = project.pytest(
        f"--model={model.spec}", "--stt=whisper-1", env={"OPENAI_BASE_URL": stt.url, "OPENAI_API_KEY": "key"}
    )
    assert run.outcomes == {"q0": "passed", "q1": "error"}, run
    assert "over the limit of 25 MB" in run.by_id["q1"]["message"]
    assert [len(request.raw) < 25 << 20 for request in stt.requests] == [True]
