"""One parametrized test with a call in each item, for xdist to spread."""

from typing import Any

import pytest
from workload import ROWS, URL, is_right, messages


@pytest.fixture(scope="session")
def client() -> Any:
    from openai import OpenAI

    return OpenAI(base_url=URL, api_key="none")


@pytest.mark.parametrize("row", ROWS, ids=[row["id"] for row in ROWS])
def test_question(client: Any, row: dict[str, Any], record_property: Any) -> None:
    reply = client.chat.completions.create(model="m", messages=messages(row))
    record_property("right", is_right(row, reply.choices[0].message.content))
