"""Tools and services, in a user's own benchmark."""

import functools
import json
from typing import Annotated, Literal

import pydantic
import pytest

from pytest_mmeval import Service, SetupError, Tool
from support.server import failure, tool_calls

SHOP = '''
    import os
    from pathlib import Path
    from pytest_mmeval import Service, Tool, ToolError, benchmark

    stock = Service("stock", os.environ["STOCK_URL"], key_variable="STOCK_PASS")

    async def count(item: str) -> int:
        """How many are in stock."""
        return (await stock.post("/count", {"item": item}))["count"]

    def total(prices: list[float], folder: Path = Path("till")) -> dict:
        if not prices:
            raise ToolError("there is nothing to add")
        return {"total": sum(prices) / min(prices) * min(prices), "in": folder.name}

    @benchmark("shop", data="shop.jsonl")
    async def test_shop(sample, model, score):
        def whoami():
            return sample.id

        tools = [Tool(count, source=stock.url), total, whoami, Tool(count, name="recount", local=True)]
        reply = await model.ask(sample["ask"], tools=tools, max_turns=3)
        score.expect_equal("accuracy", reply.text, sample["answer"])
        score.record("turns", reply.turns)
'''
AGENTS = """
    import asyncio

    def plain(prompt, tools):
        return tools["count"](prompt)

    async def eager(prompt, tools):
        counted, _ = await asyncio.gather(tools["count"](item=prompt), tools["total"](prices=[1]))
        return counted
"""


@pytest.fixture
def stock(project, serve):
    server = serve(lambda r: failure(500) if r.json["item"] == "down" else {"count": len(r.json["item"])})
    project.env |= {"STOCK_URL": server.origin, "STOCK_PASS": "stock-secret"}
    project.write("test_shop.py", SHOP)
    project.write("agents.py", AGENTS)
    return server


def add_questions(project, **questions):
    project.write("shop.jsonl", [{"id": id, "ask": ask, "answer": answer} for id, (ask, answer) in questions.items()])


def obey(request):
    """Makes the call that the prompt spells out, then answers with its result."""
    last = request.json["messages"][-1]
    return last["content"] if last["role"] == "tool" else tool_calls(request.text.split(" ", 1))


def test_a_function_is_described_by_its_name_docstring_and_hints():
    def find(
        client: "NotImported",  # noqa: F821
        query: Annotated[str, pydantic.Field(description="Words")],
        json: "Literal['a', 'b']" = "a",
        untyped="",
        **rest,
    ) -> "NotImported":  # noqa: F821
        """Finds things."""

    class Finder:
        def __call__(self, limit: int):
            pass

    assert Tool(functools.partial(find, None)).schema["function"] == {
        "name": "find",
        "description": "Finds things.",
        "parameters": {
            "type": "object",
            "properties": {
                "query": {"type": "string", "description": "Words"},
                "json": {"type": "string", "enum": ["a", "b"], "default": "a"},
                "untyped": {"type": "string", "default": ""},
            },
            "required": ["query"],
            "additionalProperties": False,
        },
    }
    assert Tool(Finder()).name == "Finder"
    assert Tool(Finder()).parameters["properties"] == {"limit": {"type": "integer"}}
    with pytest.raises(ValueError, match="Rename it"):
        Tool(lambda query: query)


@pytest.mark.parametrize("url", ["localhost:1", "http://", "http://localhost:x", "http://me:secret@localhost"])
def test_an_unusable_service_url_is_refused_without_being_shown(url):
    with pytest.raises(SetupError, match="stock service's URL") as refusal:
        Service("stock", url).check_key()
    assert "localhost" not in str(refusal.value)


def test_a_models_mistakes_go_back_to_it_and_a_tools_faults_are_errors(project, serve, stock):
    results = {
        'total {"prices": [1, "2"]}': '{"total":3.0,"in":"till"}',
        'count {"item": "pear"}': "4",
        "whoami ": "2",
        'total {"prices": []}': "Error: there is nothing to add",
        'total {"prices": "many"}': "Error: invalid arguments: prices: Input should be a valid list",
        'count {"item": "a", "shop": 1}': "Error: invalid arguments: shop: Extra inputs are not permitted",
        "count {}": "Error: invalid arguments: item: Field required",
        "count [1]": "Error: the arguments must be a JSON object, not [1]",
        "count {item}": "Error: the arguments are not valid JSON",
        'count {"\\ud800": "\\ud800"}': "Error: invalid arguments",
        "steal {}": "Error: there is no tool 'steal', only: count, total, whoami, recount",
    }
    faults = {'total {"prices": [0]}': "ZeroDivisionError", 'count {"item": "down"}': "answered 500"}
    add_questions(project, **{str(n): (ask, "?") for n, ask in enumerate([*results, *faults])})
    run = project.pytest(f"--model={serve(obey).spec}", "--retries=0")

    for record, result in zip(run.records, results.values(), strict=False):
        assert record["outcome"] == "missed", run
        assert str(record["answer"])[: len(result)] == result
    for record, message in zip(run.records[len(results) :], faults.values(), strict=True):
        assert record["outcome"] == "error"
        assert record["scores"] == {}
        assert message in record["message"]
    assert {request.headers["authorization"] for request in stock.requests} == {"Bearer stock-secret"}


def test_reuse_gives_no_sample_the_result_of_anothers_closure_and_offline_asks_no_service(project, serve, stock):
    model = serve(obey)
    asks = {"counted": ('count {"item": "fig"}', "3"), "recounted": ('recount {"item": "fig"}', "3")}
    add_questions(project, ann=("whoami {}", "ann"), **asks)
    first = project.pytest(f"--model={model.spec}")
    add_questions(project, bob=("whoami {}", "bob"), **asks)
    second = project.pytest(f"--model={model.spec}", f"--reuse={first.folder}")
    assert first.means["accuracy"] == 1, second
    assert second.means["accuracy"] == 1
    assert len(stock.requests) == 2

    add_questions(project, other=asks["counted"], new=asks["recounted"])
    offline = project.pytest(f"--model={model.spec}", f"--reuse={second.folder}", "--offline")
    assert offline.outcomes == {"other": "passed", "new": "error"}, offline
    assert len(stock.requests) == 2
    assert "--offline, so stock cannot be asked" in offline.by_id["new"]["message"]


@pytest.mark.parametrize(("agent", "turns"), [("plain", 2), ("eager", 3)])
def test_an_agent_uses_the_same_tools(project, stock, agent, turns):
    add_questions(project, fig=("fig", "3"), down=("down", "4"))
    run = project.pytest(f"--model=py:agents:{agent}", "--retries=0")

    assert run.outcomes == {"fig": "passed", "down": "error"}, run
    assert run.means["turns"] == turns
    used = [entry for entry in run.by_id["fig"]["transcript"] if entry.get("name") == "count"]
    assert [(entry["arguments"], json.loads(entry["text"])) for entry in used] == [({"item": "fig"}, 3)]
