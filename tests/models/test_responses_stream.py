"""`--api=responses --stream`. `test_protocols.py` has the streams that break off or stall."""

import pytest

from pytest_mmeval import SetupError
from pytest_mmeval.models.http.remote_server import RemoteServer
from pytest_mmeval.models.protocols.responses_stream import ResponsesStream
from support.asking import Asking
from support.responses import checked_request, event, events, function_call, message, reasoning, response, streamed
from support.server import Stream


def add(a: int):
    """Adds one."""
    return a + 1


def ask(serve, reply):
    return Asking(serve(lambda request: reply).spec, api="responses", stream=True)(lambda model: model.ask("Well?"))


def test_tools_reasoning_and_usage_come_through_a_stream(serve):
    first = [reasoning(), function_call("add", {"a": 2})]
    replies = iter([streamed(*first), streamed("It is 3.")])
    server = serve(lambda request: next(replies))
    run = Asking(server.spec, api="responses", stream=True)
    reply = run(lambda model: model.ask("Sum?", tools=[add]))

    assert reply.text == "It is 3."
    assert reply.first_token <= reply.seconds
    assert run.sample.usage["model"]["output_tokens"] == 10
    sent = checked_request(server.requests[1])
    assert sent["stream"] is True
    assert sent["input"][1:] == [*first, {"type": "function_call_output", "call_id": "call_1", "output": "3"}]


@pytest.mark.parametrize(
    ("item", "words"),
    [
        (message("\n A"), b'"delta": "A"'),
        (message("No.", refusal=True), b'"delta": "N"'),
        (function_call("add", {}), b"output_item.added"),
    ],
)
def test_the_first_token_is_neither_reasoning_nor_a_blank(item, words):
    reader = ResponsesStream(RemoteServer("model", "u", None, "m"))
    first = next(each for each in events(response(reasoning(), item)) if "first_token" in reader.feed(each))
    assert words in first
    assert b'"output_index": 1' in first


def test_a_last_event_need_not_repeat_the_items(serve):
    assert ask(serve, Stream([*streamed("yes").body[:-1], event("completed", response=response())])).text == "yes"


def test_a_stream_without_deltas_has_its_first_token_at_the_end(serve):
    reply = ask(serve, Stream([event("completed", response=response("yes"))]))
    assert reply.first_token == reply.seconds


def test_an_error_event_is_sorted_by_whose_fault_it_is(serve):
    assert ask(serve, Stream([event("error", code="bio_policy", message="no")])).finish == "refused"
    with pytest.raises(SetupError, match="no credit left"):
        ask(serve, Stream([event("error", code="insufficient_quota", message="no")]))
