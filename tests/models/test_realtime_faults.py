"""What goes wrong with a Realtime server is sorted as for HTTP."""

import logging
import ssl

import pytest
import trustme

from pytest_mmeval import SampleError, SetupError
from pytest_mmeval.models.realtime import connection, dialer
from support.asking import Asking
from support.realtime import USAGE, RealtimeServer, Say, clip, closing, drop, error
from support.server import Response, closed_port

KEY = "sk-loopback-0123456789"


def failed(**fields):
    return Say("y", status="failed", details={"error": fields})


PASSING = {
    "dropped": drop,
    "dropped within the reply": Say("y", instead_of_end=drop),
    "closed": closing(1000),
    "closed for an internal error": closing(1011, "oops"),
    "closed as too busy": closing(1013),
    "closed as full": closing(1008, "All session slots are in use"),
    "server error": error(type="server_error"),
    "rate limit": error(code="rate_limit_exceeded"),
    "expired": error("Your session hit the maximum duration of 60 minutes.", code="session_expired"),
    "failed": failed(type="server_error"),
    "failed without a reason": Say("y", status="failed"),
    "cancelled": Say("y", status="cancelled", details={"reason": "client_cancelled"}),
    "incomplete without a reason": Say("y", status="incomplete"),
    "empty and unbilled": Say("", usage=None),
    "half a sample": Say(audio=b"\x01\x40" * 100 + b"\x01"),
    "not JSON": lambda session: session.socket.send("<html>"),
}
MISSES = [
    ("cut_off", Say("y", status="incomplete", details={"reason": "max_output_tokens"})),
    ("refused", Say("y", status="incomplete", details={"reason": "content_filter"})),
    ("refused", failed(type="invalid_request_error", code="content_policy_violation")),
    ("refused", error(code="content_policy_violation")),
    ("silent", Say(audio=bytes(2400))),
    ("silent", Say(audio=b"")),
    ("empty", Say("")),
]


def asking(server, **options):
    return Asking(server.spec, api="realtime", **options)


def ask(model):
    return model.ask(clip(0.2))


@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_is_recorded_and_tried_again_on_a_new_connection(realtime, fault):
    realtime.script(PASSING[fault])
    run = asking(realtime)
    reply = run(ask)
    assert (reply.text, reply.audio.seconds) == ("yes", 0.05)
    assert realtime.asked == [[("user", 0.2)]] * 2
    assert [line["usable"] for line in run.journal] == [False, True]


def test_a_reply_that_keeps_failing_is_an_error_whose_tokens_are_counted(realtime):
    realtime.respond = lambda session: failed(type="server_error")
    run = asking(realtime)
    with pytest.raises(SampleError, match="asked 2 times"):
        run(ask)
    assert run.sample.usage["model"]["input_tokens"] == 200


@pytest.mark.parametrize(("kind", "reply"), MISSES)
def test_a_miss_is_no_answer_and_is_never_asked_again(realtime, kind, reply):
    realtime.script(reply)
    first = asking(realtime)
    got = first(ask)
    assert (first.sample.unfinished, got.text, got.audio) == (kind, "", None)
    assert asking(realtime, reuse=first)(ask) == got
    assert len(realtime.asked) == 1


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (error("The context length is exceeded"), "context length"),
        (failed(type="invalid_request_error", message="Too long"), "Too long"),
        (closing(1009), "code 1009"),
        (lambda session: session.send("conversation.item.deleted", item_id="a"), "dropped a part of the conversation"),
        (Say("y" * 60_000), "over the limit"),
    ],
)
def test_a_rejected_question_is_that_samples_error(realtime, monkeypatch, fault, said):
    monkeypatch.setattr(dialer, "MOST_REPLY_BYTES", 50_000)
    realtime.script("yes", fault)
    run = asking(realtime)
    (problem,) = [reply for reply in run(ask, samples=3) if isinstance(reply, Exception)]
    assert isinstance(problem, SampleError)
    assert said in str(problem)
    assert (len(realtime.asked), run.halts) == (3, [])


@pytest.mark.parametrize("how", ["handshake", "event", "closing"])
def test_a_wrong_key_costs_one_connection_and_is_shown_nowhere(realtime, monkeypatch, caplog, how):
    monkeypatch.setenv("MMEVAL_API_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    said = f"Incorrect API key provided: {KEY}"
    if how == "handshake":
        realtime.refuse = lambda: (401, {"error": {"message": said}}, {})
    realtime.respond = lambda session: error(said, code="invalid_api_key") if how == "event" else closing(3000, said)
    run = asking(realtime)
    run(ask, samples=8)
    assert "The key was refused. Set MMEVAL_API_KEY" in run.halts[0]
    assert len(realtime.handshakes) == len(run.journal) == 1
    assert realtime.handshakes[0].headers["authorization"] == f"Bearer {KEY}"
    assert KEY not in f"{run.halts} {run.journal} {caplog.text}"


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_handshake_that_fails_for_now_is_tried_again(realtime, status):
    refusals = iter([(status, {}, {"Retry-After": "0"})])
    realtime.refuse = lambda: next(refusals, None)
    run = asking(realtime)
    assert run(ask).text == "yes"
    assert [line.get("free") for line in run.journal] == [True, None]


@pytest.mark.parametrize(("status", "said"), [(404, "Check the model's name"), (200, "did not open a WebSocket")])
def test_a_server_without_this_protocol_stops_the_run(realtime, status, said):
    realtime.refuse = lambda: (status, {}, {})
    with pytest.raises(SetupError, match=said):
        asking(realtime)(ask)


def test_a_redirect_to_another_server_is_not_followed(realtime, serve):
    other = serve()
    realtime.refuse = lambda: (307, {}, {"Location": other.url.replace("http", "ws")})
    with pytest.raises(SetupError, match="redirect"):
        asking(realtime)(ask)
    assert not other.requests


def test_a_server_that_is_not_there_stops_the_run():
    run = Asking(f"m@http://127.0.0.1:{closed_port()}/v1", api="realtime")
    with pytest.raises(SetupError, match="Is the server running"):
        run(ask)
    assert run.journal == []


def test_a_reply_that_stalls_is_an_error(realtime):
    realtime.script("yes", Say("y", instead_of_end=lambda session: None))
    asking(realtime)(ask)
    with pytest.raises(SampleError, match=r"did not end its reply in 0.3 s \(--request-timeout\)"):
        asking(realtime, timeout=0.3, retries=0)(ask)


def test_a_server_that_takes_no_notice_of_the_settings_is_at_fault(realtime, monkeypatch):
    monkeypatch.setattr(connection, "_CONFIRMING_SECONDS", 0.3)
    realtime.ignores = ["session.update"]
    with pytest.raises(SampleError, match="did not confirm"):
        asking(realtime, retries=0)(ask)


@pytest.mark.parametrize("ignored", ["input_audio_buffer.commit", "conversation.item.create"])
def test_an_answer_to_a_part_of_the_question_is_a_doubt_that_stays_with_the_reply(realtime, ignored):
    def body(model):
        return model.ask(clip(0.2), "Well?")

    realtime.ignores = [ignored]
    first = asking(realtime)
    first(body)
    second = asking(realtime, reuse=first, offline=True)
    second(body)
    assert "may have answered without it" in second.doubts["unconfirmed-settings"]


@pytest.mark.parametrize(
    ("kept", "said"),
    [
        ({"truncation": "auto"}, 'set truncation to "disabled", and it has "auto"'),
        ({"instructions": "Be witty."}, "set instructions to"),
        ({"audio": {"input": {"turn_detection": {"type": "server_vad"}}}}, "pass --param=turn_detection=server_vad"),
    ],
)
def test_a_server_that_keeps_its_own_settings_stops_the_run(realtime, kept, said):
    realtime.settle = lambda settings: settings | kept
    with pytest.raises(SetupError, match=said):
        asking(realtime, params={"instructions": "Be brief."})(ask)
    assert not realtime.asked


@pytest.mark.parametrize(("params", "is_doubted"), [({}, True), ({"truncation": "auto"}, False)])
def test_a_conversation_that_shrinks_is_a_doubt_unless_that_was_asked_for(realtime, params, is_doubted):
    realtime.script(Say(usage=USAGE | {"input_tokens": 900, "total_tokens": 930}))

    async def body(model):
        await model.ask("two", after=await model.ask("one"))

    run = asking(realtime, params=params)
    run(body)
    assert ("seems to truncate" in run.doubts.get("unconfirmed-settings", "")) == is_doubted


@pytest.fixture
def secure(tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    server = RealtimeServer(tls=context)
    yield server
    server.close()


def test_certificates_and_proxies_are_those_of_http(secure, serve, tmp_path, monkeypatch):
    for name in ("no_proxy", "NO_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(SetupError, match="certificate is not trusted"):
        asking(secure)(ask)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    monkeypatch.setenv("MMEVAL_API_KEY", KEY)
    proxy = serve(lambda request: Response(status=200 if "proxy-authorization" in request.headers else 407))
    monkeypatch.setenv("HTTPS_PROXY", proxy.origin)
    with pytest.raises(SetupError, match="The proxy wants a login"):
        asking(secure)(ask)
    monkeypatch.setenv("HTTPS_PROXY", proxy.origin.replace("//", "//me:word@"))
    assert asking(secure)(ask).text == "yes"
    monkeypatch.setenv("NO_PROXY", "127.0.0.0/8")
    assert asking(secure)(ask).text == "yes"
    assert len(proxy.requests) == 2
    assert KEY not in str(proxy.requests)
