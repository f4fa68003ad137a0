"""Model specs, agents, the cascade, and fixtures that take the model's place."""

import pytest

from pytest_mmeval import SetupError
from pytest_mmeval.models.backends.kinds import parse_spec
from support import quiz
from support.media import wav


@pytest.mark.parametrize(
    ("text", "name", "url", "key"),
    [
        ("gpt-audio-1.5", "gpt-audio-1.5", "https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("openai/gpt-audio-1.5", "gpt-audio-1.5", "https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("ft:gpt-5.4-mini:me::x", "ft:gpt-5.4-mini:me::x", "https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("openai/whisper@main@http://h:1/v1/", "openai/whisper@main", "http://h:1/v1", "MMEVAL_API_KEY"),
        ("groq:llama@http://h/v1", "groq:llama", "http://h/v1", "MMEVAL_API_KEY"),
        ("openrouter:a/b:free", "a/b:free", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
        ("ollama:qwen3:8b", "qwen3:8b", "http://localhost:11434/v1", None),
    ],
)
def test_a_spec_names_a_model_a_server_and_one_key(monkeypatch, text, name, url, key):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    spec = parse_spec(text, "model")
    assert spec.target == name
    assert spec.provider.url == url
    assert spec.provider.key_variable == key


@pytest.mark.parametrize(
    "text", ["", "grok:x", "m@localhost:8000/v1", "http://h/v1", "groq:", "py:agent", "rules", "m@http://me:pw@h/v1"]
)
def test_a_mistyped_spec_is_refused_rather_than_sent_to_openai(monkeypatch, text):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(SetupError, match="--model"):
        parse_spec(text, "model")


def test_a_service_that_cannot_hear_is_refused_audio(project):
    run = project.pytest("--suite=mmau", "--model=anthropic:claude", "--offline")
    assert run.code == 4
    assert "cannot hear" in run.out


def test_the_cascade_gives_the_model_text_and_marks_the_floor(project, serve):
    rows = [
        {"id": task, "task": task, "audio_id": f"{task}.wav", "question": task, "choices": ["x", "y"], "answer": "x"}
        for task in ("speech", "sound", "music")
    ]
    for number, row in enumerate(rows):
        project.write(row["audio_id"], wav(number))
    # A row's transcript stands in only where there is no clip.
    own = {"transcript": "the row's own"}
    project.write("rows.jsonl", [rows[0] | own | {"audio_id": None}, rows[1] | own, rows[2]])
    chat, stt = serve(), serve(lambda request: {"text": " heard" if wav(1) in request.raw else ""})
    run = project.pytest(
        "--suite=mmau",
        "--data=rows.jsonl",
        f"--model={chat.spec}",
        f"--stt=whisper@{stt.url}",
        env={"MMEVAL_STT_API_KEY": "stt-key"},
    )

    assert run.code == 0, run
    assert run.means["accuracy"] == 1
    assert sorted(request.text.splitlines()[1] for request in chat.requests) == [
        "(no speech)",
        "heard",
        "the row's own",
    ]
    assert not any(request.media or "authorization" in request.headers for request in chat.requests)
    assert [(r.path, r.headers["authorization"], b'filename="audio.wav"' in r.raw) for r in stt.requests] == [
        ("/v1/audio/transcriptions", "Bearer stt-key", True)
    ] * 2
    assert "The sound and music scores are a floor" in run.out
    assert "1 transcript came from the rows" in run.out


def test_neither_a_named_recogniser_nor_the_agent_behind_it_gets_the_rows_transcript(project):
    quiz.add(project, 2)
    project.write("quiz.jsonl", [row | {"transcript": "yes"} for row in quiz.rows(2)])
    project.write(
        "mine.py",
        """
        def ruined(audio):
            return audio.transcript or "noise"

        def agent(audio, transcript):
            return audio.transcript or transcript
        """,
    )
    assert project.pytest("--model=py:mine:agent").means == {"accuracy": 1}
    run = project.pytest("--model=py:mine:agent", "--stt=py:mine:ruined")
    assert run.means == {"accuracy": 0}
    assert run.run["usage"]["stt"]["calls"] == 2


def test_an_agent_gets_the_raw_audio_and_the_transcript(project, serve):
    quiz.add(project, 2)
    project.write(
        "mine.py",
        """
        async def agent(prompt, audio, transcript):
            return f"{prompt} {len(audio.data)} {len(audio.samples())} {transcript}"
        """,
    )
    run = project.pytest("--model=py:mine:agent", f"--stt=w@{serve(lambda request: {'text': 'hello'}).url}")
    assert run.by_id["q1"]["answer"] == f"q1 {len(wav())} 800 hello"


def test_sync_agents_run_as_many_at_once_as_the_concurrency(project):
    quiz.add(project, 81)
    project.write(
        "mine.py",
        """
        import itertools, threading
        calls, together = itertools.count(), threading.Barrier(40)

        def agent(text):
            if next(calls):
                together.wait(20)
            return "yes"
        """,
    )
    assert project.pytest("--model=py:mine:agent", "--concurrency=40").means == {"accuracy": 1}


def test_an_agents_own_trouble_is_an_error_and_never_a_miss(project):
    quiz.add(project, 5)
    project.write(
        "mine.py",
        """
        import sys, time
        def agent(prompt):
            if prompt == "q4":
                assert not prompt
            return {"q0": lambda: None, "q1": lambda: 1 / 0, "q2": sys.exit, "q3": lambda: time.sleep(600)}[prompt]()
        """,
    )
    run = project.pytest("--model=py:mine:agent", "--request-timeout=1")
    assert run.code == 1, run
    assert set(run.outcomes.values()) == {"error"}, run
    assert run.result["metrics"] == {}


@pytest.mark.parametrize(
    ("value", "args"),
    [
        ("lambda prompt, audio: 'yes' * len(audio.data[:1])", ["-n", "2"]),
        ("'oracle'", []),
        ("type('Mine', (), {'ask': lambda self, *parts: 'yes'})()", []),
    ],
)
def test_a_conftest_can_take_the_models_place(project, value, args):
    quiz.add(project, 4)
    project.write("conftest.py", f"import pytest\n@pytest.fixture(scope='session')\ndef model():\n    return {value}")
    run = project.pytest(*args, "--gate=quiz.accuracy>=1")
    assert run.code == 0, run
    assert run.run["model"] == "fixture conftest.model"
    assert "without run-ahead" not in run.out, run


def test_a_conftest_can_wrap_the_model_of_a_bundled_suite(project, serve):
    project.write(
        "conftest.py",
        """
        import pytest

        @pytest.fixture(scope="session")
        def model(model):
            class Polite:
                async def ask(self, *parts):
                    return await model.ask(*parts, "Please.")
            return Polite()
        """,
    )
    server = serve()
    run = project.pytest("--suite=mmau", f"--model={server.spec}", "-m", "speech")
    assert run.code == 0, run
    assert [request.text.endswith("Please.") for request in server.requests] == [True] * 5


def test_a_baseline_never_sees_the_answer(project):
    quiz.add(
        project, 2, quiz.TEST.replace("tags=", "baseline=lambda sample: str([dict(sample), sample.dataset]), tags=")
    )
    answer = project.pytest("--model=baseline").by_id["q1"]["answer"]
    assert "q1" in answer
    assert "yes" not in answer


def test_a_prompt_file_replaces_the_prompt_and_keeps_what_it_leaves_out(project):
    project.write("prompt.txt", "Think hard about \\boxed{this}: {question}")
    run = project.pytest("--suite=mmau", "--model=oracle", "--set", "prompt=prompt.txt", "--sample=speech-speakers")
    prompt = run.records[0]["transcript"][0]["text"]
    assert prompt.startswith("Think hard about \\boxed{this}: How many people speak?\n\n(A) 1")
