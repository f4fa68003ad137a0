"""MMAU's own scoring rule, and the file that its online scorer takes."""

import re
from collections.abc import Iterable
from typing import Any

from pytest_mmeval import Choices, Sample


def _tokens(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def is_officially_right(reply: str, answer: str, options: Iterable[str]) -> bool:
    """The reply has every word of the answer, and none that occurs only in other options."""
    said, wanted = _tokens(reply), _tokens(answer)
    wrong = {token for option in options for token in _tokens(option)} - wanted
    return bool(said) and wanted <= said and not said & wrong


def submission_row(sample: Sample, output: str) -> dict[str, Any]:
    """The sample as the GitHub JSON has it, with the prediction."""
    return {
        "id": sample.id,
        "audio_id": sample.get("audio_id") or f"./test-audios/{sample.id}.wav",
        "question": sample["question"],
        "choices": list(Choices(sample["choices"])),
        **{name: sample[name] for name in ("dataset", "split") if name in sample},
        "task": sample.get("category"),
        "category": sample.get("kind"),
        "sub-category": sample.get("skill"),
        "difficulty": sample.get("difficulty"),
        "model_output": output,
    }
