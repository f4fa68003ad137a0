"""`model.transcribe`, the protocols that serve it, and a reply's seconds."""

import pytest

from pytest_mmeval import Reply
from pytest_mmeval.models.timing.times import Times
from support import quiz
from support.media import wav
from support.server import Response, failure

TEST = """
from pytest_mmeval import benchmark

@benchmark("calls", data="calls.jsonl", audio="clip", answer="text", baseline=lambda call, language: call + language)
async def test_calls(sample, model, score):
    heard = await model.transcribe(sample.audio, language="en")
    score.expect_equal("accuracy", heard.text, sample["text"])
    score.details["seconds"] = heard.seconds
"""


@pytest.fixture
def calls(project):
    project.write("a.wav", wav(1))
    project.write("calls.jsonl", [{"id": "a", "clip": "a.wav", "text": "hello", "transcript": "the row's own"}])
    project.write("test_calls.py", TEST)
    return project


@pytest.fixture
def server(serve):
    return serve(lambda request: {"text": " hello"} if request.path.endswith("transcriptions") else "hello")


@pytest.mark.parametrize("direct", [True, False], ids=["direct", "sdk"])
def test_parameters_reach_the_form_in_the_same_spelling_by_either_transport(calls, server, direct):
    params = ["temperature=0.2", "vad=false", 'keywords=["Zoë", 7]', 'chunking={"type": "auto"}', "none=null"]
    model = f"whisper-1@{server.url}" if direct else "whisper-1"
    env = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "key"}
    run = calls.pytest(f"--model={model}", *(f"--param={each}" for each in params), env=env)
    assert run.means == {"accuracy": 1}, run
    assert server.requests[0].form == {
        "model": ["whisper-1"],
        "language": ["en"],
        "temperature": ["0.2"],
        "vad": ["false"],
        "keywords[]": ["Zoë", "7"],
        "chunking[type]": ["auto"],
        "file": [wav(1)],
    }


def test_gpt_transcribe_takes_a_list_of_languages(calls, server):
    calls.pytest(f"--model=gpt-transcribe@{server.url}")
    assert server.requests[0].form == {"model": ["gpt-transcribe"], "languages[]": ["en"], "file": [wav(1)]}


def test_a_chat_model_gets_the_clip_and_one_line(calls, server):
    run = calls.pytest(f"--model={server.spec}", f"--stt=w@{server.url}")
    (request,) = server.requests
    assert request.media == [wav(1)]
    assert request.text == "Transcribe this audio word for word (language: en). Reply with the transcript alone."
    assert "asks the model itself, and not --stt" in run.out


def test_a_prompt_replaces_that_line_and_is_the_endpoints_context(calls, server):
    calls.write("test_calls.py", TEST.replace('language="en"', 'prompt="Zoë"'))
    calls.pytest(f"--model=whisper@{server.url}", "--api=chat")
    run = calls.pytest(f"--model={server.spec}", "--api=transcription", "--system=Be brief.")
    assert server.requests[0].text == "Zoë"
    assert server.requests[1].form == {"model": ["m"], "prompt": ["Zoë"], "file": [wav(1)]}
    assert "--system is not sent" in run.out


def test_a_blind_run_sends_no_clip_or_else_silence(calls, server):
    calls.pytest(f"--model={server.spec}", "--blind")
    calls.pytest(f"--model=whisper@{server.url}", "--blind")
    assert server.requests[0].media == []
    assert server.requests[1].form["file"][0].endswith(bytes(32_000))


def test_plain_text_is_read_as_it_stands_but_a_web_page_or_an_error_is_no_transcript(calls, serve):
    bodies = [b"42\n", b"", b'"Go"', b'"Zo\\u00eb"', b'{"text": "json"}', b"<html>Down</html>", b'{"error": "down"}']
    calls.write("calls.jsonl", [{"id": n, "clip": f"{n}.wav", "text": "x"} for n in range(len(bodies))])
    by_clip = {calls.write(f"{n}.wav", wav(n)).read_bytes(): body for n, body in enumerate(bodies)}
    server = serve(lambda request: Response(by_clip[request.form["file"][0]]))
    run = calls.pytest(f"--model=whisper@{server.url}", "--param=response_format=text", "--retries=0")
    assert [record["answer"] for record in run.records] == ["42", "", '"Go"', "Zoë", "json", None, None]
    assert [record["outcome"] for record in run.records] == ["missed"] * 5 + ["error"] * 2
    assert run.by_id["1"]["tallies"] == {}


def test_a_reply_is_reused_with_its_seconds_but_not_for_another_language_or_parameter(calls, server):
    model = f"--model=whisper@{server.url}"
    first, again = calls.pytest(model), calls.pytest(model, "--reuse=run1")
    assert len(server.requests) == 1
    assert again.records[0]["details"]["seconds"] == first.records[0]["details"]["seconds"] > 0
    calls.pytest(model, "--reuse=run1", "--param=temperature=0")
    calls.write("test_calls.py", TEST.replace('"en"', '"de"'))
    calls.pytest(model, "--reuse=run1")
    assert len(server.requests) == 3


def test_seconds_take_no_part_in_equality():
    assert Reply("a", times=Times(1)) == Reply("a", times=Times(2))


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        ("oracle", "hello"),
        ("baseline", "transcribeen"),
        ("py:mine:agent", "transcribe en None None"),
        ("py:mine:recognise", "Audio"),
    ],
)
def test_functions_serve_it_and_never_get_the_rows_transcript(calls, model, answer):
    calls.write(
        "mine.py",
        """
        def agent(audio, call, language, transcript):
            return f"{call} {language} {transcript} {audio.transcript}"

        def recognise(clip):
            return type(clip).__name__
        """,
    )
    (record,) = calls.pytest(f"--model={model}").records
    assert record["answer"] == answer
    assert (record["details"]["seconds"] is None) == (not model.startswith("py:"))


def test_an_agent_keeps_its_own_default_where_there_is_no_language(project):
    quiz.add(project, 1)
    project.write("mine.py", "def agent(prompt, language='yes'):\n    return language")
    assert project.pytest("--model=py:mine:agent").means == {"accuracy": 1}


def test_a_fixture_needs_only_a_transcribe_method(calls):
    mine = "type('Mine', (), {'transcribe': lambda self, clip, language: language})()"
    calls.write("conftest.py", f"import pytest\n@pytest.fixture(scope='session')\ndef model():\n    return {mine}")
    assert calls.pytest().records[0]["answer"] == "en"


def test_a_file_gives_an_empty_transcript_and_its_seconds(calls):
    calls.write("heard.csv", "id,reply,seconds\na,,1.5\n")
    (record,) = calls.pytest("--model=file:heard.csv").records
    assert record["answer"] == ""
    assert record["details"] == {"seconds": 1.5}


@pytest.mark.parametrize(
    ("args", "status", "requests"), [(["--api=transcription"], 400, 0), ([], 400, 1), ([], 404, 1), ([], 500, None)]
)
def test_a_transcription_model_that_is_sent_a_chat_stops_the_run(project, serve, args, status, requests):
    quiz.add(project, 20)
    server = serve(lambda request: failure(status))
    run = project.pytest(f"--model=whisper@{server.url}", "--retries=0", *args)
    assert run.code == 2, run
    assert run.out.count("name it in --stt=SPEC") == 1, run
    assert requests is None or len(server.requests) == requests


def test_a_server_without_the_route_gets_a_pointer_to_the_other_protocol(calls, serve):
    run = calls.pytest(f"--model=parakeet@{serve(lambda request: failure(404)).url}")
    assert run.code == 2
    assert "--api=transcription" in run.out


def test_a_chat_model_may_have_whisper_in_its_name(project, serve):
    quiz.add(project, 2)
    assert project.pytest(f"--model=whisper-llama@{serve(lambda request: 'yes').url}").means == {"accuracy": 1}


@pytest.mark.parametrize(
    ("option", "said"),
    [
        ("--api=transcript", "transcription"),
        ("--param=response_format=srt", "would count as words"),
        ("--stt-param=language=en", "needs --stt"),
    ],
)
def test_a_bad_option_is_refused_before_any_call(calls, server, option, said):
    run = calls.pytest(f"--model=whisper@{server.url}", option)
    assert run.code == 4
    assert said in run.out


def test_the_new_options_reach_the_cascade_and_bind_a_resumed_run(project, server):
    quiz.add(project, 1)
    args = [f"--model={server.spec}", f"--stt=w@{server.url}", "--out=run"]
    run = project.pytest(*args, "--api=chat", "--stt-param=language=de")
    assert server.requests[0].form["language"] == ["de"]
    assert {"--api=chat", "--stt-param=language=de"} <= set(run.result["plan"]["command"])
    assert "--stt-param language was 'de'" in project.pytest(*args, "--api=chat", "--resume").out
    assert "--api was 'chat'" in project.pytest(*args, "--stt-param=language=de", "--resume").out


def test_the_endpoint_gets_a_language_as_its_two_letters(project, serve):
    codes = {"English": "en", "zh-CN": "zh", "cmn_hans_cn": "zh", "deu": "de", "yue": "yue", "jw": "jw", "auto": "auto"}
    project.write("clip.wav", wav())
    project.write("rows.jsonl", [{"id": name, "clip": "clip.wav", "answer": code} for name, code in codes.items()])
    project.write(
        "test_codes.py",
        """
        from pytest_mmeval import benchmark

        @benchmark("codes", data="rows.jsonl", audio="clip")
        async def test_codes(sample, model, score):
            heard = await model.transcribe(sample.audio, language=sample.id)
            score.expect_equal("same", heard.text, sample["answer"])
        """,
    )
    server = serve(lambda request: {"text": request.form["language"][0]})
    run = project.pytest(f"--model={server.spec}", "--api=transcription")
    assert {id: record["answer"] for id, record in run.by_id.items()} == codes
