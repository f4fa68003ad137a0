"""The questions as plain parametrized tests, with a function that answers at once."""

import json
import os
from pathlib import Path
from typing import Any

import pytest
from instant_agent import answer

ROWS = [json.loads(line) for line in Path(os.environ["BENCHMARK_QUESTIONS"]).read_text().splitlines()]


@pytest.mark.parametrize("row", ROWS, ids=[row["id"] for row in ROWS])
def test_sums(row: dict[str, Any]) -> None:
    assert answer(row["question"]) == row["answer"]
