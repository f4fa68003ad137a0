"""A user's benchmark on the third kind of media, which is in `swatch.py`."""

from pathlib import Path

TEST = """
import swatch
from pytest_mmeval import benchmark

@benchmark("paints", data="paints.csv", swatch="file", metrics=["accuracy"])
async def test_paints(sample, model, score):
    reply = await model.ask(sample.swatch, "Which colour?")
    score.expect_equal("accuracy", reply.text, sample["answer"])
"""


def add(project, test=TEST):
    project.write("swatch.py", Path(__file__).with_name("swatch.py").read_bytes())
    project.write("test_paints.py", test)
    project.write("paints.csv", "file,answer\nred.swt,red\nblue.swt,blue\n")
    project.write("red.swt", "SWATCH red")
    project.write("blue.swt", "SWATCH blue")
    project.write("agent.py", "def ask(swatch):\n    return swatch.colour if swatch else 'none'")
