"""Properties of the verdict, on drawn benchmarks and replies, through real pytest runs.

CI draws a few cases. For more: MMEVAL_DRAWS=100 pytest tests/gates/test_verdict_properties.py -n auto
"""

import os
import random
import re
from xml.etree import ElementTree

import pytest

from support.server import completion, failure

DRAWS = range(int(os.environ.get("MMEVAL_DRAWS", 8)))
WORDS = "one two three four five six seven eight".split()  # noqa: SIM905
TEST = """
import json, pathlib, pytest
from pytest_mmeval import Metric, benchmark
{imports}

ROWS = [{{"id": f"q{{n}}", "answer": " ".join({words}), "speaker": n % {speakers}}} for n in range({size})]

@benchmark("drawn", data=ROWS, {declared})
async def test_drawn(sample, model, score{fixtures}):
    reply = await model.ask(sample.id)
    if reply.text.startswith("skip"):
        pytest.skip("after asking")
    text = {reading}
    {scoring}
"""
# Each is the headline, how it is scored, and a gate on it that a middling run is near.
KINDS = [
    ("accuracy", 'score.expect_equal("accuracy", text, sample["answer"])', ">= 60%"),
    ("grade", 'score.expect("grade", sum(word != "x" for word in text.split()[:8]) / 8)', ">= 0.88"),
    ("wer", 'score.transcription(text, sample["answer"], normalize="none")', "<= 12%"),
    ("bleu", 'score.translation(text, sample["answer"])', ">= 82"),
]


def with_mistakes(number):
    """Beyond eight, the reply rambles on."""
    return " ".join(["x"] * number + WORDS[number:])


class Drawn:
    """A benchmark, and a server whose `replies` say what it answers to each sample."""

    def __init__(self, project, serve, seed):
        self.project, self.dice = project, random.Random(seed)
        self.metric, self._scoring, self.limit = KINDS[seed % len(KINDS)]
        self.size, self._speakers = self.dice.choice([12, 20, 40]), self.dice.choice([0, 0, 3, 6])
        self.replies = {}
        self.model = f"--model={serve(lambda request: self.replies[request.text]).spec}", "--retries=0"
        self.write()

    def write(self, reading="reply.text", imports="", fixtures=""):
        declared = 'cluster="speaker"' if self._speakers else ""
        fields = {"words": WORDS, "size": self.size, "speakers": self._speakers or 1, "declared": declared}
        source = TEST.format(scoring=self._scoring, reading=reading, imports=imports, fixtures=fixtures, **fields)
        self.project.write("test_drawn.py", source)

    def mistakes(self, share):
        return [self.dice.randint(1, 4) if self.dice.random() < share else 0 for _ in range(self.size)]

    def run(self, mistakes, *args, **more):
        self.replies = {f"q{n}": with_mistakes(each) if type(each) is int else each for n, each in enumerate(mistakes)}
        return self.project.pytest(*self.model, *args, **more)

    def baseline(self, mistakes):
        self.run(mistakes, "--name=old")
        assert self.project.mmeval("baseline", "old", "old.json").code == 0
        return self.dice.choice(["old", "old.json"])


@pytest.mark.parametrize("seed", DRAWS)
def test_a_red_run_that_gets_worse_is_never_green(project, serve, seed):
    case = Drawn(project, serve, seed)
    dice, mistakes = case.dice, case.mistakes(0.2)
    against = f"--against={case.baseline(mistakes)}"
    cap = f"--gate=drawn.{case.metric} {case.limit[:2]} baseline * {1.5 if case.metric == 'wer' else 0.9}"
    ways = [
        [against],
        [against],
        [against, "--max-drop=0.02"],
        [against, cap],
        [f"--gate=drawn.{case.metric}{case.limit}"],
    ]
    options = [*dice.choice(ways), "--max-errors=3"]
    # Step by step, so that the first red run is near the line.
    while case.run(mistakes, *options).code == 0:
        for number in dice.sample(range(case.size), case.size // 6):
            mistakes[number] = min(8, mistakes[number] + dice.randint(1, 3))

    for harm in dice.sample(["worse", "loop", "error", "skip", "doubt"], 3):
        number = dice.choice([n for n, each in enumerate(mistakes) if type(each) is int and each <= 8])
        text = with_mistakes(mistakes[number])
        mistakes[number] = {
            "worse": mistakes[number] + 1,
            "loop": dice.randint(30, 400),
            "error": failure(400, "too long"),
            "skip": f"skip {text}",
            "doubt": completion(text, "guardrail_intervened"),
        }[harm]
        run = case.run(mistakes, *options)
        assert run.code == 1, (harm, run)


LOOSE = "def read(text, answer):\n    return answer if text.split().count('x') <= {} else text\n"
READ = "read(reply.text, sample['answer'])"


def loosen(case, place, forgiven):
    """Writes a scorer that forgives so many mistakes, in one of the places where people keep one."""
    write = case.project.write
    if place == "body":
        case.write(READ, LOOSE.format(forgiven))
    elif place == "module":
        write("scorer.py", LOOSE.format(forgiven))
        case.write(READ, "from scorer import read")
    elif place == "constant":
        write("rules.py", f"FORGIVEN = {forgiven}")
        case.write(READ, "from rules import FORGIVEN\n" + LOOSE.format("FORGIVEN"))
    elif place == "fixture":
        fixture = "import pytest\n@pytest.fixture(scope='session', name='read')\ndef reader(): return read\n"
        write("conftest.py", LOOSE.format(forgiven) + fixture)
        case.write(READ, fixtures=", read")
    else:
        write("rules/scoring.json", {"forgiven": forgiven})
        table = "json.loads((pathlib.Path(__file__).parent / 'rules' / 'scoring.json').read_text())['forgiven']"
        case.write(READ, LOOSE.format(table))


@pytest.mark.parametrize("seed", DRAWS)
def test_a_looser_scorer_never_passes_merges_or_ranks(project, serve, seed):
    case = Drawn(project, serve, seed)
    place = ["body", "module", "constant", "fixture", "data file"][seed % 5]
    mistakes = [1, *case.mistakes(case.dice.choice([0, 0.5]))[1:]]
    loosen(case, place, 0)
    old = case.baseline(mistakes)
    first = case.run(mistakes, "--shard=1/2")
    assert case.run(mistakes, f"--against={old}").code == 0

    loosen(case, place, case.dice.randint(1, 4))
    options = case.dice.choice([[], ["-n", "2"], ["--reuse=old", "--offline"], ["--accept=changed-code"]])
    run = case.run(mistakes, f"--against={old}", "--name=new", *options)
    assert run.code == 1, run
    assert "the scorer has changed" in run.out
    merged = project.mmeval("merge", first.folder, case.run(mistakes, "--shard=2/2").folder)
    assert merged.code == 4, merged
    assert "There is no ranking" in project.mmeval("compare", old, "new").out


def words_shown(project, out, folder, junit):
    """The verdict's word, in each place that shows it."""
    page = (project.path / "page.html").read_text("utf-8")
    found = {
        "terminal": re.search(r"^(?:Verdict: (\w+)|No verdict)", out, re.MULTILINE)[1],
        "show": re.search(r"^(?:Verdict: (\w+)|No verdict)", project.mmeval("show", folder).out, re.MULTILINE)[1],
        "markdown": re.match(r"## (?:(\w+) · )?mmeval", (project.path / "summary.md").read_text("utf-8"))[1],
        "page": re.search(r'id="verdict"[^>]*>\s*<b>(?:No verdict|(\w+))', page)[1],
        "junit": ElementTree.parse(junit).find(".//property[@name='mmeval.verdict']").get("value"),
    }
    return {place: (word or "NONE").upper() for place, word in found.items()}


@pytest.mark.parametrize("seed", DRAWS)
def test_every_output_shows_the_same_verdict(project, serve, seed):
    case = Drawn(project, serve, seed)
    dice, mistakes = case.dice, case.mistakes(0.2)
    choices = [f"--against={case.baseline(mistakes)}", f"--gate=drawn.{case.metric}{case.limit}", "--max-errors=2"]
    options = [each for each in choices if dice.random() < 0.6]
    options += [each for each in ("--strict-samples", "--accept=unknown-finish", "--no-gates") if dice.random() < 0.15]
    harms = [200, 8, failure(400, "too long"), failure(401), completion("x", "guardrail_intervened"), "skip"]
    for number in dice.sample(range(case.size), dice.choice([0, 1, 2])):
        mistakes[number] = dice.choice(harms)
    project.write("test_unit.py", f"def test_unit(): assert {dice.random() < 0.85}")
    env = {"GITHUB_STEP_SUMMARY": str(project.path / "summary.md")}

    way = dice.choice(["alone", "alone", "workers", "shards", "first failure"])
    shards = [case.run(mistakes, *options, f"--shard={n}/2") for n in (1, 2) if way == "shards"]
    if shards and all(shard.run["complete"] for shard in shards):
        run = project.mmeval("merge", *(shard.folder for shard in shards), "--out=merged", env=env)
        run.folder, run.junit_path = project.path / "merged", project.path / "merged/junit.xml"
        project.mmeval("report", "merged", "-o", "page.html")
    else:
        more = {"workers": ["-n", "2"], "first failure": ["-x"]}.get(way, [])
        run = case.run(mistakes, *options, *more, "--html-report=page.html", env=env)

    shown = words_shown(project, run.out, run.folder, run.junit_path)
    (word,) = set(shown.values())
    is_red = word in ("FAILED", "INCONCLUSIVE", "INCOMPLETE")
    assert (run.code != 0) == is_red, run
    marks = list(run.cases.values())
    tolerated = sum(result["errors"] for result in run.run["results"]) if "--max-errors=2" in options else 0
    assert ("failure" in marks or marks.count("error") > min(tolerated, 2)) == is_red, run
    status = next(line for line in project.mmeval("runs").out.splitlines() if line.startswith(run.folder.name + " "))
    assert bool(re.search("failed|incomplete|missed", status)) == is_red
