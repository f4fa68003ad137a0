"""Tools that are only schemas."""

import json

import pytest

from pytest_mmeval import Tool, ToolCall
from support import chat, responses
from support.asking import Asking
from support.server import tool_calls

BOOK = {
    "name": "book",
    "description": "Book a table.",
    "parameters": {"type": "object", "properties": {"guests": {"type": "integer"}}},
}
BENCHMARK = f"""
    from pytest_mmeval import benchmark

    @benchmark("desk", data="rows.jsonl")
    async def test_desk(sample, model, score):
        reply = await model.ask(sample.id, tools=[{BOOK}])
        score.expect_equal("accuracy", [[call.name, call.arguments] for call in reply.tool_calls], sample["answer"])
"""
FOR_TWO = {"name": "book", "arguments": {"guests": 2}}


def test_the_reply_ends_at_the_calls_and_a_conversation_goes_on(serve):
    calls = tool_calls(("book", {"guests": 2}), ("book", '{"guests": '), ("cancel", ""))
    server = serve(lambda request: calls if len(request.json["messages"]) == 1 else chat.whole("Done."))

    async def body(model):
        first = await model.ask("Two, please.", tools=[BOOK])
        await model.ask("Thanks.", tools=[BOOK], after=first)
        return first

    reply = Asking(f"m@{server.url}")(body)
    assert reply.finished
    assert reply.tool_calls == (
        ToolCall("book", {"guests": 2}),
        ToolCall("book", '{"guests": ', ok=False),
        ToolCall("cancel", {}, ok=False),
    )
    first, second = server.requests
    chat.checked_request(second)
    assert first.json["tools"] == [{"type": "function", "function": BOOK}]
    assert [each["role"] for each in second.json["messages"]] == [
        "user",
        "assistant",
        *["tool"] * 3,
        "assistant",
        "user",
    ]


def test_a_function_still_runs_beside_a_schema(serve):
    def free_tables() -> int:
        return 3

    def respond(request):
        is_first = len(request.json["input"]) == 1
        name, arguments = ("free_tables", "{}") if is_first else ("book", '{"guests": 2}')
        return responses.response(responses.function_call(name, arguments))

    server = serve(respond)
    reply = Asking(f"m@{server.url}", api="responses")(lambda model: model.ask("Two.", tools=[free_tables, BOOK]))
    assert reply.tool_calls == (ToolCall("free_tables", {}, "3"), ToolCall("book", {"guests": 2}))
    responses.checked_request(server.requests[1])


def test_each_services_form_gives_the_same_tool():
    anthropic = {"name": "book", "description": "Book a table.", "input_schema": BOOK["parameters"]}
    for form in ({"type": "function", "function": BOOK}, {"type": "function", **BOOK}, anthropic):
        assert Tool(form).definition == BOOK
    with pytest.raises(ValueError, match="under `parameters`"):
        Tool({"name": "book", "properties": {"guests": {}}})


@pytest.mark.parametrize(
    "agent",
    [
        "def answer(tools): return tools['book'](2)",
        "def answer(tool_schemas): return [{'name': tool_schemas[0]['name'], 'arguments': {'guests': 2}}]",
        f"def answer(prompt): return {{'content': None, 'tool_calls': [{{'function': {FOR_TWO}}}]}}",
    ],
)
def test_an_agent_calls_or_returns_them_and_they_are_replayed(project, agent):
    project.write("rows.jsonl", [{"id": "a", "answer": [["book", {"guests": 2}]]}])
    project.write("test_desk.py", BENCHMARK)
    project.write("agent.py", agent)
    first = project.pytest("--model=py:agent:answer")
    again = project.pytest("--model=py:agent:answer", f"--reuse={first.folder}", "--offline")
    assert first.outcomes == again.outcomes == {"a": "passed"}, (first, again)
    assert first.records[0]["transcript"] == again.records[0]["transcript"]
    assert "blank_replies" not in first.records[0]["tallies"]


def test_an_answer_file_must_say_which_calls_were_made(project):
    project.write("rows.jsonl", [{"id": "a", "answer": [["book", {"guests": 2}]]}, {"id": "b", "answer": []}])
    project.write("test_desk.py", BENCHMARK)
    project.write("calls.csv", 'id,tool_calls\na,"[{""name"": ""book"", ""arguments"": {""guests"": 2}}]"\nb,[]\n')
    assert project.pytest("--model=file:calls.csv").outcomes == {"a": "passed", "b": "passed"}
    project.write("texts.csv", "id,reply\na,Booked.\nb,No.\n")
    run = project.pytest("--model=file:texts.csv")
    assert run.code != 0 and "no column 'tool_calls'" in run.out, run


DESK = f"""
    from pytest_mmeval import benchmark

    @benchmark("desk", data="rows.csv")
    async def test_desk(sample, model, score):
        score.tool_calls(await model.ask(sample.id, tools=[{BOOK}]), sample["answer"])
"""
AGENT = f"""
    import json

    async def answer(prompt, tools):
        way = prompt.split()[0]
        if way == "unawaited":
            tools["book"](guests=2)
        if way == "unoffered":
            await tools["cancel"](guests=2)
        return {{
            "text": json.dumps([{FOR_TWO}]),
            "message": json.dumps({{"tool_calls": [{{"function": {FOR_TWO}}}]}}),
            "tuple": ({FOR_TWO},),
            "misspelt": [{{"name": "book", "args": {{"guests": 2}}}}],
            "declined": {{"role": "assistant", "content": "I cannot book that."}},
            "json": '{{"answer": "book"}}',
        }}.get(way, "Done.")
"""


def table(column, cells):
    quoted = {id: cell.replace('"', '""') for id, cell in cells.items()}
    return f"id,{column}\n" + "".join(f'{id},"{cell}"\n' for id, cell in quoted.items())


def test_no_call_of_an_agents_is_lost_and_so_taken_for_declining(project):
    outcomes = dict.fromkeys(["text", "message", "tuple", "unawaited"], ("passed", "missed"))
    outcomes |= {"unoffered": ("missed", "missed"), "misspelt": ("error", "error")}
    outcomes |= dict.fromkeys(["declined", "json"], ("missed", "passed"))
    answers = {"wanted": json.dumps([FOR_TWO]), "unwanted": "[]"}
    project.write("rows.csv", table("answer", {f"{way} {case}": answers[case] for way in outcomes for case in answers}))
    project.write("test_desk.py", DESK)
    project.write("agent.py", AGENT)
    run = project.pytest("--model=py:agent:answer")
    assert {way: tuple(run.outcomes[f"{way} {case}"] for case in answers) for way in outcomes} == outcomes, run
    assert "DOUBT" not in run.out


def test_the_oracle_makes_the_calls_that_a_cell_holds_and_an_empty_cell_is_no_answer(project):
    cells = {"json": json.dumps([FOR_TWO]), "python": repr([FOR_TWO]), "bare": '[{"name": "book"}]', "none": "[]"}
    project.write("rows.csv", table("answer", cells))
    project.write("test_desk.py", DESK)
    assert project.pytest("--model=oracle").outcomes == dict.fromkeys(cells, "passed")
    project.write("calls.csv", table("tool_calls", cells | {"none": ""}))
    run = project.pytest("--model=file:calls.csv")
    assert run.outcomes == {"json": "passed", "python": "passed", "bare": "passed", "none": "error"}, run
