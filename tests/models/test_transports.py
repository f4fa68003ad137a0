"""One set of tests for both ways to a server: straight through aiohttp, and through the `openai` SDK."""

import asyncio
import base64
import gzip
import json
import ssl
import time
from collections import Counter

import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval.models.http.network import proxy_for
from pytest_mmeval.models.http.request import BLOB, Request
from support import quiz
from support.media import wav
from support.server import DROP, Response, closed_port, completion, failure

KEY = "sk-very-secret-key"


@pytest.fixture(params=["direct", "sdk"])
def ask(request, project):
    """Runs the quiz with the server at this URL in a role."""

    def run(url, *args, role="model", env=None):
        keys = dict.fromkeys(("MMEVAL_API_KEY", "MMEVAL_STT_API_KEY", "OPENAI_API_KEY"), KEY)
        spec = f"m@{url}" if request.param == "direct" else "m"
        return project.pytest(f"--{role}={spec}", *args, env=keys | {"OPENAI_BASE_URL": url} | (env or {}))

    quiz.add(project, 4)
    return run


@pytest.fixture
def secure(serve, tmp_path):
    """An HTTPS server, whose certificate is signed by the authority in its `authority` file."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    server = serve(lambda request: "yes", tls=context)
    server.authority = str(tmp_path / "authority.pem")
    authority.cert_pem.write_to_path(server.authority)
    return server


def test_a_named_server_is_reached_without_the_sdk(project, serve):
    quiz.add(project, 1, quiz.TEST + "    assert 'openai' not in __import__('sys').modules\n")
    process = project.start(f"--model={serve(lambda request: 'yes').spec}")
    assert "1 passed" in process.communicate()[0]


def test_a_request_is_json_with_the_key_and_a_large_clip_arrives_whole(ask, project, serve):
    project.write("clips/1.wav", wav(1, seconds=60))
    server = serve(lambda request: Response(gzip.compress(json.dumps(completion("yes")).encode()), 200, gzipped))
    gzipped = {"Content-Encoding": "gzip"}
    run = ask(server.url, "-W", "error::ResourceWarning")

    assert run.means == {"accuracy": 1}, run
    for request in server.requests:
        assert request.path == "/v1/chat/completions"
        assert request.headers["authorization"] == f"Bearer {KEY}"
        assert request.headers["content-type"] == "application/json"
    assert [request.media for request in server.requests if request.text == "q1"] == [[wav(1, seconds=60)]]


def test_a_transcription_is_a_form(ask, project, serve):
    project.write("mine.py", "def agent(transcript): return transcript")
    server = serve(lambda request: {"text": "yes"})
    run = ask(server.url, "--model=py:mine:agent", "--sample=q2", role="stt")
    (request,) = server.requests

    assert run.means == {"accuracy": 1}, run
    assert request.headers["content-type"].startswith("multipart/form-data; boundary=")
    assert b'name="model"\r\n\r\nm\r\n' in request.raw
    assert b'name="file"; filename="audio.wav"' in request.raw
    assert wav(2) in request.raw


def test_a_wrong_key_costs_one_request(ask, project, serve):
    quiz.add(project, 100)
    server = serve(lambda request: failure(401, "Incorrect API key provided"), delay=0.3)
    run = ask(server.url, "--concurrency=64")
    assert run.code == 2, run
    assert "The key was refused" in run.out
    assert len(server.requests) == 1


@pytest.mark.parametrize("seconds", [30, 500])
def test_a_wrong_key_costs_one_request_even_if_the_server_hangs_up_on_a_large_one(ask, project, serve, seconds):
    project.write("clips/0.wav", wav(0, seconds))
    server = serve(refuses_unread=401)
    run = ask(server.url)
    assert "The key was refused" in run.out, run
    assert len(server.requests) == 1


def test_a_proxys_password_is_never_shown(ask, serve, secure):
    proxy = serve(lambda request: failure(503))
    run = ask(secure.url, "--retries=0", env={"HTTPS_PROXY": proxy.origin.replace("//", "//me:hunter2@")})
    assert "503" in run.out, run
    assert "hunter2" not in run.out + (run.folder / "samples.jsonl").read_text() + str(run.run)


def test_nothing_listening_stops_the_run(ask):
    run = ask(f"http://127.0.0.1:{closed_port()}/v1")
    assert run.code == 2, run
    assert "Is the server running?" in run.out


def test_passing_faults_are_retried(ask, project, serve):
    half = Response(b'{"choices": [', 200, {"Content-Length": 500, "Connection": "close"})
    faults = [DROP, half, failure(429, headers={"Retry-After": "0"}), Response(b"", 502), Response(b"<html>"), None]
    quiz.add(project, len(faults))
    seen = Counter()

    def respond(request):
        seen[request.text] += 1
        return "yes" if seen[request.text] > 1 else faults[quiz.number_of(request)] or time.sleep(2) or "late"

    run = ask(serve(respond).url, "--request-timeout=1")
    assert run.code == 0, run
    assert run.means == {"accuracy": 1}
    assert set(seen.values()) == {2}


def test_a_redirect_is_not_followed(ask, serve):
    elsewhere = serve()
    run = ask(serve(lambda request: Response(b"", 307, {"Location": f"{elsewhere.url}/chat/completions"})).url)
    assert run.code == 2, run
    assert elsewhere.requests == []


def test_a_certificate_is_trusted_only_through_its_authority(ask, secure):
    refused = ask(secure.url)
    assert refused.code == 2, refused
    assert "certificate" in refused.out
    assert secure.requests == []
    assert ask(secure.url, env={"SSL_CERT_FILE": secure.authority}).means == {"accuracy": 1}


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "all_proxy"])
def test_plain_requests_go_through_the_proxy_unless_the_host_is_exempt(ask, serve, variable):
    server, proxy = serve(lambda request: "no"), serve(lambda request: "yes")
    env = {variable: proxy.origin.replace("//", "//me:word@")}

    assert ask(server.url, env=env).means == {"accuracy": 1}
    assert {request.path for request in proxy.requests} == {f"{server.url}/chat/completions"}
    assert proxy.requests[0].headers["proxy-authorization"] == f"Basic {base64.b64encode(b'me:word').decode()}"
    assert ask(server.url, env=env | {"NO_PROXY": "example.test, 127.0.0.1"}).means == {"accuracy": 0}


def test_secure_requests_are_tunnelled_and_the_proxy_never_sees_the_key(ask, serve, secure):
    proxy = serve()
    run = ask(secure.url, env={"HTTPS_PROXY": proxy.origin, "SSL_CERT_FILE": secure.authority})
    assert run.means == {"accuracy": 1}, run
    assert {request.method for request in proxy.requests} == {"CONNECT"}
    assert KEY not in str(proxy.requests)


@pytest.mark.parametrize(
    ("exempt", "url", "is_exempt"),
    [
        ("*", "http://a.test", True),
        ("a.test", "http://a.test:8000/v1", True),
        ("A.test", "http://b.a.test", True),
        ("a.test", "http://ba.test", False),
        (".a.test", "http://a.test", False),
        ("*.a.test", "http://b.a.test", True),
        ("a.test:8000", "http://a.test:8000", True),
        ("a.test:8000", "http://a.test:8001", False),
        ("10.0.0.0/8", "http://10.1.2.3:8000", True),
        ("10.0.0.0/8", "http://11.1.2.3", False),
        ("::1", "http://[::1]:8000", True),
        ("https://a.test", "http://a.test", False),
        ("http://a.test", "http://a.test", True),
    ],
)
def test_no_proxy_is_read_as_other_clients_read_it(monkeypatch, exempt, url, is_exempt):
    monkeypatch.setenv("http_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", exempt)
    assert proxy_for(url) == (None if is_exempt else "http://proxy.test:3128")


@given(st.lists(st.tuples(st.text(), st.binary(max_size=40), st.sampled_from([1, 1, 20_000])), max_size=3))
def test_a_streamed_body_is_the_json_that_it_stands_for(parts):
    async def joined(stream):
        return b"".join([piece async for piece in stream])

    blobs = [blob * times for _, blob, times in parts]
    headers, stream = Request("/", {"parts": [[text, f"data:{BLOB}"] for text, _, _ in parts]}, blobs).as_json()
    body = asyncio.run(joined(stream))
    expected = [[part[0], f"data:{base64.b64encode(blob).decode()}"] for part, blob in zip(parts, blobs, strict=True)]
    assert json.loads(body) == {"parts": expected}
    assert int(headers["Content-Length"]) == len(body)
