"""The benchmarks of the runs in this folder, as the release that stored them ran them."""

import pytest

from pytest_mmeval import benchmark

LINES = ["the red door", "a green hill far away", "blue is the sea", "grey stones", "call me at ten", "two of these"]
CLIPS = [
    {"id": f"c{n}", "clip": f"clips/{n}.wav", "text": LINES[n % 6], "speaker": f"s{n // 2}"} for n in range(12)
]
QUESTIONS = [{"id": f"q{n}", "question": f"q{n}", "answer": "yes"} for n in range(6)]


@benchmark("heard", data=CLIPS, audio="clip", answer="text", cluster="speaker")
async def test_heard(sample, model, score):
    heard = await model.transcribe(sample.audio, language="en")
    score.transcription(heard.text, sample["text"], normalize="whisper")


@benchmark("spoken", data=[{"id": f"l{n}", "text": text} for n, text in enumerate(LINES)], answer="text")
async def test_spoken(sample, model, stt, score):
    spoken = await model.speak(sample["text"])
    score.transcription(await stt.transcribe(spoken.audio), sample["text"], normalize="whisper")


@benchmark("asked", data=QUESTIONS)
async def test_asked(sample, model, score):
    reply = await model.ask(sample["question"])
    score.expect_equal("accuracy", reply.text, sample["answer"])


@benchmark("talk", data=QUESTIONS)
async def test_talk(sample, model, score):
    first = await model.ask(sample["question"], examples=[("q0", "yes")])
    second = await model.ask("Are you sure?", after=first)
    score.expect("steady", first.text == second.text)


@pytest.mark.parametrize("style", [{"end": ""}, {"end": " please"}], ids=["plain", "polite"])
@benchmark("styled", data=QUESTIONS)
async def test_styled(sample, model, score, style):
    reply = await model.ask(sample["question"] + style["end"])
    score.expect("grade", len(reply.text) / 3, at_least=1)
