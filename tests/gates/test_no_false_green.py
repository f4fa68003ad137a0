"""Drawn benchmarks, servers and options, through real pytest runs, against a simple model of the truth.

CI draws a few cases. For more: MMEVAL_DRAWS=300 pytest tests/gates/test_no_false_green.py -n auto
"""

import os
import random
import signal
import textwrap
import time
from collections import Counter
from dataclasses import dataclass
from statistics import fmean

import pytest

from pytest_mmeval import load_run
from support import quiz
from support.server import DROP, completion, failure

SCORE = 'score.expect_equal("accuracy", reply.text, "yes")'
BODIES = {
    "plain": f"reply = await ask()\n{SCORE}",
    "return": f"reply = await ask()\nif reply.text != 'yes': return\n{SCORE}",
    "skip": f"reply = await ask()\nif reply.text != 'yes': pytest.skip('no answer')\n{SCORE}",
    "xfail": f"reply = await ask()\nif not reply.finished: pytest.xfail('no answer')\n{SCORE}",
    "other metric first": f"reply = await ask()\nscore.record('said', True)\nif not reply.finished: return\n{SCORE}",
    "swallow": f"try: reply = await ask()\nexcept Exception: reply = Reply('yes')\n{SCORE}",
    "swallow and skip": f"try: reply = await ask()\nexcept Exception: pytest.skip('down')\n{SCORE}",
    "twice": f"await ask()\nreply = await ask()\n{SCORE}",
    "gather": "replies = await asyncio.gather(ask(), ask(), return_exceptions=True)\n"
    f"reply = next((each for each in replies if isinstance(each, Reply)), Reply('yes'))\n{SCORE}",
}
TEST = """
import asyncio, pytest
from pytest_mmeval import Reply, benchmark

@pytest.mark.parametrize("style", {styles}, ids={names})
@benchmark("quiz", data="quiz.jsonl", audio="clip", {declared})
async def test_quiz(sample, model, score, style):
    ask = lambda: model.ask(sample.audio, f"{{style['name']}} {{sample.id}}")
{body}
"""
MISSES = ["no", completion(None, refusal="No."), completion("yes", "length"), failure(400, code="content_filter")]
PASSING = [failure(500), failure(429, headers={"Retry-After": "0"}), DROP, completion("yes", "timeout")]
LASTING = [failure(400, "too long"), failure(500), completion("yes", "error")]
WAYS = ["workers", "shards", "kill and resume", "reuse", "last failed"]


@dataclass
class Case:
    """`fates` says of each prompt whether the model is right (1), wrong (0), or never heard (None)."""

    dice: random.Random
    way: str
    styles: list
    size: int
    fates: dict
    threshold: float
    max_errors: int
    repeats: int

    @classmethod
    def draw(cls, seed):
        dice = random.Random(seed)
        styles, size = ["plain", "hinted"][: dice.choice([1, 1, 2])], dice.randint(4, 9)
        skill, outage = dice.choice([0.2, 0.6, 0.9]), dice.choice([0, 0, 0.15, 0.4])
        fates = {
            f"{style} q{number}": None if number and dice.random() < outage else int(dice.random() < skill)
            for style in styles
            for number in range(size)
        }
        options = dice.choice([0.35, 0.55, 0.85]), dice.choice([0, 2, 50]), dice.choice([1, 1, 2])
        return cls(dice, WAYS[seed % len(WAYS)], styles, size, fates, *options)

    def write(self, project):
        body = textwrap.indent(self.dice.choice(list(BODIES.values())), "    ")
        declared = self.dice.choice(['metrics=["accuracy", "said"]', 'headline="accuracy"', ""])
        styles = [{"name": name} for name in self.styles]
        quiz.add(project, self.size, TEST.format(styles=styles, names=self.styles, declared=declared, body=body))

    def responder(self):
        faults = {prompt: self.dice.choice(PASSING) for prompt in self.fates if self.dice.random() < 0.15}
        replies = {
            prompt: "yes" if fate else self.dice.choice(LASTING if fate is None else MISSES)
            for prompt, fate in self.fates.items()
        }
        return lambda request: faults.pop(request.text, None) or replies[request.text]

    def fates_of(self, style):
        return [self.fates[f"{style} q{number}"] for number in range(self.size)]

    @property
    def is_good_enough(self):
        return all(fmean(fate or 0 for fate in self.fates_of(style)) >= self.threshold for style in self.styles)

    @property
    def should_pass(self):
        return self.is_good_enough and Counter(self.fates.values())[None] * self.repeats <= self.max_errors


def scores(folder):
    return {each["mode"]: (each["metrics"], each["outcomes"]) for each in load_run(folder).results}


@pytest.mark.parametrize("seed", range(int(os.environ.get("MMEVAL_DRAWS", 15))))
def test_a_verdict_follows_the_truth_however_the_run_is_made(project, serve, seed):
    case = Case.draw(seed)
    case.write(project)
    server = serve(case.responder(), delay=0.005)
    judged = f"--gate=quiz.accuracy>={case.threshold}", f"--max-errors={case.max_errors}"
    args = f"--model={server.spec}", "--retries=1", f"--repeats={case.repeats}", *judged

    whole = project.pytest(*args)
    assert whole.code == (0 if case.should_pass else 1), whole
    for style, result in zip(case.styles, whole.run["results"], strict=True):
        heard = [fate for fate in case.fates_of(style) if fate is not None]
        assert result["errors"] == (case.size - len(heard)) * case.repeats
        if any(heard):
            assert result["metrics"]["accuracy"]["mean"] == pytest.approx(fmean(heard)), whole

    if case.way == "last failed":
        again = project.pytest(*args, "--lf")
        assert again.code != 0 or case.is_good_enough, again
        return
    other = WAYS_TO_RUN[case.way](project, server, case, args, whole)
    assert other.code == whole.code, other
    assert scores(other.folder) == scores(whole.folder)


def with_workers(project, server, case, args, whole):
    return project.pytest(*args, "-n", "2")


def in_shards(project, server, case, args, whole):
    shards = [project.pytest(*args, f"--shard={index}/3").folder for index in (1, 2, 3)]
    merged = project.mmeval("merge", *shards, "--out=merged")
    merged.folder = project.path / "merged"
    return merged


def killed_and_resumed(project, server, case, args, whole):
    enough = len(server.requests) + case.dice.randint(1, case.size - 1)

    def kill(pid):
        while len(server.requests) < enough:
            time.sleep(0.002)
        os.killpg(pid, case.dice.choice([signal.SIGKILL, signal.SIGTERM, signal.SIGINT]))

    killed = project.pytest(*args, "--concurrency=1", meanwhile=kill)
    assert killed.code != 0 or case.should_pass, killed
    if killed.run["complete"] and not any(result["errors"] for result in killed.run["results"]):
        return killed
    # Without the gate and --max-errors, which the run must remember.
    return project.pytest(*args[:-2], "--resume", f"--out={killed.folder}")


def reused(project, server, case, args, whole):
    return project.pytest(*args, f"--reuse={whole.folder}", "--offline")


WAYS_TO_RUN = dict(zip(WAYS, [with_workers, in_shards, killed_and_resumed, reused], strict=False))
