"""A real recogniser under --degrade. It needs the extra `hf`."""

import pytest

from support.checkpoints import WHISPER, downloaded

pytestmark = pytest.mark.live


def test_whisper_tiny_gets_worse_as_the_noise_grows(project, reference):
    clips, checkpoint = reference / "asr/clips/clips.jsonl", downloaded(WHISPER)
    options = [f"--data={clips}", f"--model=hf:{checkpoint}", "--degrade=noise:20,10,5,0,-5", "--degrade=telephone"]
    run = project.pytest("--suite=asr", *options, "--html-report=page.html")
    assert run.code == 0, run
    wer = {each["axes"]["degrade"]: each["metrics"]["wer"]["mean"] for each in run.run["results"]}
    assert wer["clean"] < wer["noise:0"] < wer["noise:-5"]
    assert wer["telephone"] < wer["noise:0"]
    assert "Broke first" in (project.path / "page.html").read_text("utf-8")
