"""whisper-tiny against whisper-base, gated and with a report."""

import pytest

pytestmark = pytest.mark.live


@pytest.mark.parametrize("data", ["bundled", "librispeech"])
def test_two_whispers_are_compared(evaluate, project, url, data, request):
    source = data if data == "bundled" else request.getfixturevalue("reference") / "asr/clips/clips.jsonl"
    args = "--suite=asr", f"--data={source}", "--gate=asr.wer <= 30%"
    evaluate(*args, f"--model=openai/whisper-tiny@{url}", "--name=tiny")
    cap = "--gate=asr.wer <= baseline + 0.05"
    base = evaluate(*args, f"--model=openai/whisper-base@{url}", "--against=tiny", cap, "--html-report=base.html")
    assert base.verdicts == [True] * 3
    assert base.means["rtfx"] > 0
    assert "whisper-base" in (project.path / "base.html").read_text()
