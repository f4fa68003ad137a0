"""The four vision suites' bundled samples, on a small real model."""

import json
import shutil

import pytest
from test_live import VISION

pytestmark = pytest.mark.live
SUITES = ("mmmu", "chartqa", "textvqa", "pope")


def test_a_vision_model_answers_every_bundled_sample(evaluate, url, tmp_path):
    from huggingface_hub import snapshot_download

    # Split into tiles, each picture would take minutes on a CPU.
    model = shutil.copytree(snapshot_download(VISION, ignore_patterns=["onnx/*"]), tmp_path / "SmolVLM")
    settings = model / "preprocessor_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"do_image_splitting": False}))
    selection = [f"--suite={','.join(SUITES)}", "-m", "validation or pro or chartqa or pope"]
    run = evaluate(*selection, f"--model={model}@{url}", "--param=max_tokens=40", "--param=temperature=0")

    assert {record["suite"] for record in run.records} == set(SUITES)
    assert [record["id"] for record in run.records if record["outcome"] == "error"] == []
    assert run.run["warnings"] == []
    # These words are in the pictures alone.
    assert any(record["outcome"] == "passed" for record in run.records if record["suite"] == "textvqa")
