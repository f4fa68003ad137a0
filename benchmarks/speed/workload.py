"""What the clients that we compare with share. The environment names the questions and the server."""

import base64
import json
import os
from pathlib import Path
from typing import Any

IN_FLIGHT = 64
URL = os.environ["BENCHMARK_URL"]
QUESTIONS = Path(os.environ["BENCHMARK_QUESTIONS"])
ROWS = [json.loads(line) for line in QUESTIONS.read_text().splitlines()]


def prompt(row: dict[str, Any]) -> str:
    return "\n".join([row["question"], *(f"({a}) {b}" for a, b in zip("ABCD", row["choices"], strict=True))])


def messages(row: dict[str, Any]) -> Any:
    clip = base64.b64encode((QUESTIONS.parent / row["audio_id"]).read_bytes()).decode()
    audio = {"type": "input_audio", "input_audio": {"data": clip, "format": "wav"}}
    return [{"role": "user", "content": [audio, {"type": "text", "text": prompt(row)}]}]


def is_right(row: dict[str, Any], letter: str) -> bool:
    return bool(row["choices"]["ABCD".index(letter)] == row["answer"])
