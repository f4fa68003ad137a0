"""The cascade, the media check and crate, on real models."""

import json
import shutil

import pytest

pytestmark = pytest.mark.live
CHAT, WHISPER, VISION = (
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "openai/whisper-tiny",
    "HuggingFaceTB/SmolVLM-256M-Instruct",
)


def said(record, role):
    return next(entry["text"] for entry in record["transcript"] if entry["role"] == role)


def test_speech_goes_through_whisper_and_a_chat_model(evaluate, url):
    run = evaluate(
        "--suite=mmau", "-m", "speech", f"--stt={WHISPER}@{url}", f"--model={CHAT}@{url}", "--param=max_tokens=120"
    )
    assert run.result["samples"] == 5
    assert run.result["errors"] == 0
    assert "platform" in said(run.by_id["speech-platform"], "transcript").lower()
    assert all(said(record, "assistant") for record in run.records)


def test_a_server_that_drops_audio_is_found_out(evaluate, url):
    run = evaluate("--suite=mmau", "--limit=1", f"--model={CHAT}@{url}", "--param=max_tokens=8")
    assert "drop the audio" in run.run["warnings"][0]


def test_a_vision_model_reads_the_bundled_covers(evaluate, url, tmp_path):
    from huggingface_hub import snapshot_download

    # Split into tiles, each cover would take minutes on a CPU.
    model = shutil.copytree(snapshot_download(VISION, ignore_patterns=["onnx/*"]), tmp_path / "vision")
    settings = model / "preprocessor_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"do_image_splitting": False}))
    run = evaluate("--suite=crate", f"--model={model}@{url}", "--judge=rules", "--param=max_tokens=60")

    assert run.result["errors"] == 0
    assert run.run["warnings"] == []
    assert len({said(record, "assistant") for record in run.records}) > 1
