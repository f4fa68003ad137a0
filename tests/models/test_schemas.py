"""`schema=`: how it is sent, and what becomes of a reply that does not fit."""

import datetime
import io
import json

import PIL.Image
import pydantic
import pytest

from pytest_mmeval import SetupError
from pytest_mmeval.answers.json_values import UnreadableJson
from pytest_mmeval.models.schema import schema_from
from support import chat, responses
from support.asking import Asking

SCHEMA = {"type": "object", "properties": {"total": {"type": "number"}}, "required": ["total"]}
BENCHMARK = f"""
    from pytest_mmeval import benchmark

    @benchmark("totals", data="rows.jsonl")
    async def test_totals(sample, model, score):
        reply = await model.ask("Total?", schema={SCHEMA})
        score.expect_equal("accuracy", reply.json["total"], sample["answer"])
"""


class Receipt(pydantic.BaseModel):
    total: float
    day: datetime.date | None = None


def ask(server, schema, **options):
    return Asking(f"m@{server.url}", **options)(lambda model: model.ask("Total?", schema=schema))


def test_chat_gets_the_schema_in_its_field_and_in_the_prompt(serve):
    server = serve(lambda request: chat.whole('Sure:\n```json\n{"total": 8}\n```'))
    assert ask(server, Receipt).json == {"total": 8}
    (request,) = server.requests
    chat.checked_request(request)
    assert request.json["response_format"]["json_schema"]["schema"] == Receipt.model_json_schema()
    assert '"total"' in request.text


def test_responses_gets_it_flat_beside_the_users_settings(serve):
    server = serve(lambda request: responses.response('{"total": 8}'))
    assert ask(server, SCHEMA, api="responses", params={"text": {"verbosity": "low"}}).json == {"total": 8}
    responses.checked_request(server.requests[0])
    format = {"type": "json_schema", "name": "answer", "schema": SCHEMA, "strict": False}
    assert server.requests[0].json["text"] == {"format": format, "verbosity": "low"}


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_null_parameter_leaves_the_schema_to_the_prompt(serve, api):
    server = serve(lambda request: chat.whole("{}") if api == "chat" else responses.response("{}"))
    ask(server, SCHEMA, api=api, params={"response_format": None})
    assert {"response_format", "text"}.isdisjoint(server.requests[0].json)


@pytest.mark.parametrize("text", ['{"total": "8"}', '{"total": 8, "day": "soon"}', '{"sum": 8}', "[8]", "eight"])
def test_a_reply_that_does_not_fit_keeps_its_text_and_has_no_json(serve, text):
    reply = ask(serve(lambda request: chat.whole(text)), Receipt)
    assert (reply.text, reply.json) == (text, None)


@pytest.mark.parametrize(
    ("schema", "why"),
    [({"type": "thing"}, "no valid"), ({"total": "number"}, "any reply"), ({"$ref": "#/$defs/gone"}, "does not hold")],
)
def test_a_faulty_schema_stops_the_run(serve, schema, why):
    with pytest.raises(SetupError, match=why):
        ask(serve(lambda request: chat.whole("{}")), schema)


def test_bad_json_is_a_miss_even_if_the_body_stumbles_over_it(project):
    replies = {
        "right": '{"total": 8}',
        "broken": '{"total": 8',
        "unfit": '{"total": "8"}',
        "odd": '{"total": 8, "text": "\\ud800"}',
    }
    project.write("rows.jsonl", [{"id": id, "answer": 8, "reply": reply} for id, reply in replies.items()])
    project.write("test_totals.py", BENCHMARK)
    run = project.pytest("--model=file:rows.jsonl", "--gate=totals.accuracy >= 60%")
    assert run.outcomes == {"right": "passed", "broken": "missed", "unfit": "missed", "odd": "passed"}, run
    assert "at $.total, '8' is not of type 'number'" in run.by_id["unfit"]["message"]
    assert (run.means["accuracy"], run.verdicts) == (0.5, [False]), run


def test_an_agent_gets_the_schema_and_may_return_a_dictionary(project):
    project.write("rows.jsonl", [{"id": "a", "answer": 8}])
    project.write("test_totals.py", BENCHMARK)
    project.write("agent.py", "def answer(schema): return {schema['required'][0]: 8, 'text': 'eight'}")
    run = project.pytest("--model=py:agent:answer", "--gate=totals.accuracy >= 100%")
    assert run.code == 0, run


def test_a_pillow_image_is_sent_without_loss(serve):
    server = serve(lambda request: chat.whole("red"))
    picture = PIL.Image.effect_noise((20, 10), 60).convert("RGB")
    Asking(f"m@{server.url}")(lambda model: model.ask(picture, "Colour?"))
    assert PIL.Image.open(io.BytesIO(server.requests[0].media[0])).tobytes() == picture.tobytes()


BODIES = f"""
    import json
    from pytest_mmeval import benchmark

    SCHEMA = {SCHEMA}

    @benchmark("no_schema", data="rows.jsonl")
    async def test_no_schema(sample, model, score):
        score.expect("right", (await model.ask("Total?")).json["total"] == 8)

    @benchmark("twice", data="rows.jsonl")
    async def test_twice(sample, model, score):
        first = await model.ask("Total?", schema=SCHEMA)
        await model.ask("Sure?", after=first)
        score.expect("right", first.json.get("total") == 8)

    @benchmark("by_hand", data="rows.jsonl")
    async def test_by_hand(sample, model, score):
        score.expect("right", json.loads((await model.ask("Total?", schema=SCHEMA)).text)["total"] == 8)

    @benchmark("side", data="rows.jsonl")
    async def test_side(sample, model, score):
        reply = await model.ask("Total?", schema=SCHEMA)
        score.expect("valid", reply.json is not None)
        score.record("right", reply.json["total"] == 8)

    @benchmark("filled_in", data="rows.jsonl")
    async def test_filled_in(sample, model, score):
        reply = await model.ask("Total?")
        score.fields({{"total": (reply.json or {{}}).get("total")}}, {{"total": 8}})

    @benchmark("bug", data="rows.jsonl")
    async def test_bug(sample, model, score):
        reply = await model.ask("Total?", schema=SCHEMA)
        score.expect("right", reply.json is not None)
        if reply.json is None:
            score.recrod("broken", True)
"""


def test_bad_json_never_helps_a_figure_and_hides_no_bug(project):
    replies = {"right": '{"total": 8}', "broken": '{"total": 8'}
    project.write("rows.jsonl", [{"id": id, "reply": reply, "reply_2": "Yes"} for id, reply in replies.items()])
    project.write("test_bodies.py", BODIES)
    figures = ["no_schema.right", "twice.right", "by_hand.right", "side.right", "filled_in.field_precision"]
    gates = [f"--gate={figure} {comparison} 50%" for figure in figures for comparison in (">=", ">")]
    run = project.pytest("--model=file:rows.jsonl", *gates)
    assert run.verdicts == [True, False] * len(figures), run
    broken = {record["suite"]: record for record in run.records if record["id"] == "broken"}
    assert [suite for suite, record in broken.items() if record["outcome"] != "missed"] == ["bug"], run
    assert "recrod" in broken["bug"]["message"] and "then raised TypeError" in broken["no_schema"]["message"]


def test_whole_cents_are_multiples_of_a_cent():
    schema = schema_from({"type": "array", "items": {"multipleOf": 0.01}})
    prices = [cents / 100 for cents in range(3000)]
    assert schema.read(str(prices)) == prices
    with pytest.raises(UnreadableJson, match="not a multiple"):
        schema.read("[19.995]")


def test_without_nullable_a_null_must_fit_exactly_one_branch():
    schema = schema_from({"type": "array", "items": {"oneOf": [{"type": "null"}, {"minimum": 0}]}})
    with pytest.raises(UnreadableJson, match="does not fit"):
        schema.read("[null]")


@pytest.mark.parametrize("dialect", [{}, {"$schema": "http://json-schema.org/draft-07/schema#"}])
def test_a_nullable_field_may_be_null_and_no_other_may(dialect):
    fields = {
        "tip": {"type": "number", "multipleOf": 0.01, "nullable": True},
        "card": {"type": "string", "enum": ["visa"], "nullable": True},
        "total": {"type": "number"},
        "table": {"oneOf": [{"type": "string", "nullable": True}, {"type": "null"}]},
        "earlier": {"$ref": "#", "nullable": True},
    }
    schema = schema_from({**dialect, "type": "object", "properties": fields})
    inner = {"tip": 19.99, "card": None, "table": None, "earlier": None}
    reply = {"tip": None, "card": None, "earlier": inner}
    assert schema.read(json.dumps(reply)) == reply
    for wrong in ('{"total": null}', '{"card": "cash"}', '{"tip": "none"}'):
        with pytest.raises(UnreadableJson, match="does not fit"):
            schema.read(wrong)


@pytest.mark.parametrize(
    "text",
    [
        '{"total": <|begin_of_box|>8<|end_of_box|>}',
        'So:\n```json\n{"total": <|begin_of_box|>8<|end_of_box|>}\n```',
        'I began with {"total": 1}. <|begin_of_box|>{"total": 8}<|end_of_box|>',
        '<think>{"total": 1}</think>{"total": 8}',
    ],
)
def test_thinking_and_box_tokens_are_no_part_of_the_json(serve, text):
    assert ask(serve(lambda request: chat.whole(text)), SCHEMA).json == {"total": 8}


def test_the_oracle_answers_in_json_from_a_csv(project):
    project.write("rows.csv", """id,answer\njson,"{""total"": 8}"\nprinted,"{'total': 8, 'day': None}"\n""")
    project.write(
        "test_totals.py",
        f"""
        from pytest_mmeval import benchmark

        @benchmark("totals", data="rows.csv")
        async def test_totals(sample, model, score):
            score.fields((await model.ask("Total?", schema={SCHEMA})).json, sample["answer"])
        """,
    )
    assert project.pytest("--model=oracle").outcomes == {"json": "passed", "printed": "passed"}


def test_a_wrapping_fixture_that_passes_the_schema_on_sends_it_once(project, serve):
    server = serve(lambda request: chat.whole('{"total": 8}'))
    project.write("rows.jsonl", [{"id": "a", "answer": 8}])
    project.write("test_totals.py", BENCHMARK)
    project.write(
        "conftest.py",
        """
        import pytest

        @pytest.fixture(scope="session")
        def model(model):
            async def careful(prompt, schema):
                return await model.ask(prompt, "Be careful.", schema=schema)

            return careful
        """,
    )
    assert project.pytest(f"--model=m@{server.url}").outcomes == {"a": "passed"}
    assert server.requests[0].text.count("fits this JSON Schema") == 1
