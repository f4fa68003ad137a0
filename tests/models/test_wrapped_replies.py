"""Every kind of model's reply loses its wrappers in one place, and keeps them in `raw`."""

import json

import pytest

from pytest_mmeval import Audio, SampleError
from support import chat, responses
from support.asking import Asking
from support.media import wav

RAW = "[THINK]No?[/THINK]<|begin_of_box|>yes<|end_of_box|><|im_end|>"
AGENTS = f"""
from pytest_mmeval import Reply

def whole(prompt):
    return {RAW!r}

def pieces(prompt):
    yield from {RAW!r}

def as_reply(prompt):
    return Reply({RAW!r})

def huge(prompt):
    return "a " * 25_000_000

def wide(prompt):
    return ["語" * 6_000_000]

def huge_reply(prompt):
    return Reply("", "cut_off", "a " * 25_000_000)

def endless(prompt):
    while True:
        yield "a" * 100_000
"""
BENCHMARK = """
from pytest_mmeval import benchmark

@benchmark("months", data="rows.jsonl", metrics=["accuracy"])
async def test_months(sample, model, judge, score):
    reply = await model.ask(sample["reply"])
    score.details.update(text=reply.text, raw=reply.raw)
    score.expect("accuracy", await judge.ask("Right?", reply=reply, expected=sample["answer"]))
"""


@pytest.fixture
def agents(tmp_path, monkeypatch):
    (tmp_path / "wrapping_agents.py").write_text(AGENTS, "utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


def hello(model):
    return model.ask("Hello")


def add_months(project, *replies, answer="May"):
    project.write("test_months.py", BENCHMARK)
    project.write("rows.jsonl", [{"id": n, "answer": answer, "reply": reply} for n, reply in enumerate(replies)])


@pytest.mark.parametrize(
    ("options", "respond"),
    [
        ({}, chat.whole),
        ({"stream": True}, chat.streamed),
        ({"api": "responses"}, responses.response),
        ({"api": "responses", "stream": True}, responses.streamed),
    ],
)
def test_a_servers_reply_new_or_reused(serve, options, respond):
    server = serve(lambda request: respond(RAW))
    first = Asking(server.spec, **options)
    for run in (lambda: first, lambda: Asking(server.spec, reuse=first, offline=True, **options)):
        reply = run()(hello)
        assert (reply.text, reply.raw, reply.finish) == ("yes", RAW, "stop")
    assert first.sample.transcript[-1] == {"role": "assistant", "text": "yes", "raw": RAW, "finish": "stop"}
    assert len(server.requests) == 1


@pytest.mark.parametrize("name", ["whole", "pieces", "as_reply"])
def test_an_agents_reply(agents, name):
    reply = Asking(f"py:wrapping_agents:{name}")(hello)
    assert (reply.text, reply.raw) == ("yes", RAW)


@pytest.mark.parametrize("name", ["huge", "wide", "huge_reply", "endless"])
def test_an_agents_reply_has_the_limit_of_a_servers(agents, name):
    run = Asking(f"py:wrapping_agents:{name}")
    with pytest.raises(SampleError, match="over the limit of 16 MiB"):
        run(hello)
    assert len(json.dumps(run.journal)) < 1000


def test_the_model_gets_a_recognisers_words_alone(serve):
    model, stt = serve(), serve(lambda request: {"text": "language English<asr_text>Good morning."})
    run = Asking(model.spec, stt=stt.spec)
    run(lambda model: model.ask(Audio(wav())))
    assert "Good morning." in model.requests[0].text
    assert "language" not in model.requests[0].text
    assert run.sample.transcript[1]["raw"] == "language English<asr_text>Good morning."


@pytest.mark.parametrize(
    ("raw", "finish"), [("<think>No speech.</think>", "stop"), ("<think>It says", "only_reasoning")]
)
def test_a_transcript_may_be_empty_after_thinking_that_closed(serve, raw, finish):
    reply = Asking(serve(lambda request: raw).spec)(lambda model: model.transcribe(Audio(wav())))
    assert (reply.text, reply.finish, reply.raw) == ("", finish, raw)


@pytest.mark.parametrize("raw", [RAW, "<think>Still thinking"])
def test_a_later_turn_holds_the_reply_as_it_came_so_that_old_journals_replay(serve, raw):
    async def twice(model):
        return await model.ask("Why?", after=await model.ask("Hello"))

    server = serve(lambda request: raw)
    Asking(server.spec)(twice)
    assert server.requests[1].json["messages"][1] == {"role": "assistant", "content": raw}


def test_through_a_fixture_that_wraps_an_answer_file_and_a_judge_that_takes_any_reference(project):
    quoting = "<think>Hm.</think>Use the <think> tag."
    add_months(project, "◁think▷June◁/think▷Mai", "<think>May", quoting, "<think>May</think>", answer=["May", "Mai"])
    project.write(
        "conftest.py",
        """
        import pytest

        @pytest.fixture(scope="session")
        def model(model):
            async def wrapper(prompt):
                return await model.ask(prompt)
            return wrapper
        """,
    )
    run = project.pytest("--model=file:rows.jsonl", "--judge=rules")
    assert run.code == 0, run
    assert [record["miss"] for record in run.records] == [None, "only_reasoning", "wrong", "only_reasoning"]
    assert run.by_id["2"]["details"] == {"text": "Use the <think> tag.", "raw": quoting}


def test_a_judges_verdict_is_read_without_its_thinking_and_from_nearly_json(project, serve):
    said = {
        "a": '[THINK]{"correct": true}[/THINK]{"reason": "No.", "correct": false}<|im_end|>',
        "b": r'{"reason": "It gives \$15, as expected.", "correct": true}',
        "c": '{"reason": "It says "green", not blue.", "correct": false}',
        "d": '<thought>{"reason": "A draft.", "correct": true}',
    }
    add_months(project, *said)
    judge = serve(lambda request: said[json.loads(request.text)["reply"]])
    run = project.pytest("--model=file:rows.jsonl", f"--judge={judge.spec}")
    assert list(run.outcomes.values()) == ["missed", "passed", "missed", "error"], run
    assert run.by_id["0"]["transcript"][-1]["raw"] == said["a"]
    assert run.by_id["1"]["transcript"][-1]["text"] == "It gives $15, as expected."


def test_a_baseline_that_scored_the_wrappers_is_refused_with_the_way_out(project):
    add_months(project, "<thought>Hm.</thought>May", *["May"] * 11)
    args = "--model=file:rows.jsonl", "--judge=rules"
    made = project.pytest(*args)
    project.mmeval("baseline", made.folder, "new.json")
    again = project.pytest(*args, "--against=new.json")
    assert again.code == 0, again.out

    rows = {id: [float(id != "0"), record["fingerprint"], ""] for id, record in made.by_id.items()}
    result = {key: made.result[key] for key in ("suite", "split", "mode")}
    result |= {"metric": "accuracy", "judge": "rules", "settings": {}, "samples": rows}
    project.write("old.json", {"format": 1, "kind": "baseline", "model": "file:rows.jsonl", "results": [result]})
    run = project.pytest(*args, "--against=old.json")
    assert run.code == 1, run
    assert "before thinking, special tokens and headers were taken off" in run.run["gates"][0]["message"]
    assert "Make a new baseline (--reuse=RUN" in run.run["gates"][0]["message"]


def test_a_choice_is_picked_by_its_box_from_the_reply_and_from_its_text(project):
    project.write("rows.jsonl", [{"id": "a", "reply": "A is wind and C a bell, so <|begin_of_box|>B<|end_of_box|>"}])
    project.write(
        "test_box.py",
        """
        from pytest_mmeval import Choices, benchmark

        @benchmark("box", data="rows.jsonl")
        async def test_box(sample, model, score):
            choices, reply = Choices(["wind", "rain", "a bell"]), await model.ask("Which?")
            score.answer = score.details["text"] = reply.text
            score.expect("accuracy", choices.pick(reply) == choices.pick(reply.text) == "rain")
        """,
    )
    run = project.pytest("--model=file:rows.jsonl", "-n1")
    assert run.outcomes == {"a": "passed"}, run
