"""The bundled samples of documents, screens and video on SmolVLM, through `hf:`. It needs the extra `hf`."""

import json

import pytest

from support.checkpoints import SMOLVLM, downloaded

pytestmark = pytest.mark.live

UNSPLIT = json.dumps({"do_image_splitting": False})


@pytest.mark.parametrize(
    ("suite", "options"),
    [("docvqa", []), ("screenspot", ["--set=coordinates=unit"]), ("videomme", ["--frames=2"])],
    ids=["docvqa", "screenspot", "videomme"],
)
def test_a_bundled_sample_runs_on_a_real_model(evaluate, suite, options):
    model = [f"--model=hf:{downloaded(SMOLVLM)}", "--param=max_tokens=24", f"--param=processor_kwargs={UNSPLIT}"]
    run = evaluate(f"--suite={suite}", *model, *options)
    assert run.records
    assert set(run.outcomes.values()) <= {"passed", "missed"}
    assert run.run["doubts"] == []
    # The model got the pictures: each takes 64 tokens.
    for record in run.records:
        pictures = [each for turn in record["transcript"] for each in turn.get("media", ())]
        assert record["usage"]["model"]["input_tokens"] > 64 * len(pictures) > 0
