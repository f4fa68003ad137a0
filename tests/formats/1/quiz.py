from pytest_mmeval import benchmark

ROWS = [{"id": f"q{n}", "answer": "yes", "level": "hard" if n % 4 == 0 else "easy"} for n in range(8)]


@benchmark("quiz", data=ROWS, tags=["level"], metrics=["accuracy"])
async def test_quiz(sample, model, score):
    reply = await model.ask(f"Is {sample.id} a question?")
    score.expect_equal("accuracy", reply.text, sample["answer"])
