from pytest_mmeval import Tool, benchmark

ROWS = [
    {"id": f"q{n}", "clip": f"media/{n % 3}.wav", "photo": f"media/{n % 2}.png", "answer": "yes", "level": "ab"[n % 2]}
    for n in range(6)
]


def look_up(word: str, most: int = 2) -> list[str]:
    """Find a word in the dictionary."""
    return [word] * most


def spell(word: str) -> str:
    return "-".join(word)


@benchmark("heard", data=ROWS, audio="clip", image="photo", tags=["level"], metrics=["accuracy"])
async def test_heard(sample, model, score):
    reply = await model.ask(sample.audio, f"Is {sample.id} in the picture?", sample.image, "Say yes or no.")
    score.expect_equal("accuracy", reply.text, sample["answer"])


@benchmark("looked", data=ROWS, image="photo", modes=["open", "closed"])
async def test_looked(sample, model, judge, score):
    tools = [look_up, Tool(spell, source="v1")] if sample.mode == "open" else []
    reply = await model.ask(sample.image, f"Look {sample.id} up.", tools=tools, max_turns=3)
    verdict = await judge.ask("Does it agree?", reply=reply, expected=sample["answer"], guidance="Be kind.")
    score.expect("agrees", verdict)
    score.record("turns", reply.turns)


@benchmark("twice", data=ROWS)
async def test_twice(sample, model, score):
    replies = [await model.ask(f"Is {sample.id} a question?") for _ in range(2)]
    score.expect("accuracy", all(reply.text == "yes" for reply in replies))
    score.attach("replies.txt", "\n".join(reply.text for reply in replies))
