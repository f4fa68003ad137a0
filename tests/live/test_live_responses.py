"""The Responses API on a real server, whole and streamed."""

import pytest

from support.asking import Asking

pytestmark = [pytest.mark.live, pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])]
CHAT, WHISPER = "HuggingFaceTB/SmolLM2-135M-Instruct", "openai/whisper-tiny"


def asking(url, stream, **params):
    return Asking(f"{CHAT}@{url}", api="responses", stream=stream, params=params, timeout=600)


def test_the_speech_questions_are_answered(evaluate, url, stream):
    models = f"--stt={WHISPER}@{url}", f"--model={CHAT}@{url}", "--api=responses", "--param=max_tokens=120"
    run = evaluate("--suite=mmau", "-m", "speech", *models, *["--stream"] * stream)

    assert run.result["samples"] == 5
    assert run.result["errors"] == 0
    assert all(record["usage"]["model"]["output_tokens"] for record in run.records)
    assert run.run["warnings"] == []
    assert ("first token" in run.out.replace("_", " ")) == stream


def test_a_later_turn_knows_the_earlier_one(url, stream):
    async def talk(model):
        return await model.ask("What is my name?", after=await model.ask("Hello, my name is Ada."))

    assert "Ada" in asking(url, stream, temperature=0, max_tokens=200)(talk).text


def test_a_reply_at_the_token_limit_is_cut_off(url, stream):
    reply = asking(url, stream, max_tokens=4)(lambda model: model.ask("Tell me a long story."))
    assert reply.finish == "cut_off"
    assert reply.partial
