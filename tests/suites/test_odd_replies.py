"""Replies and references in odd forms, through the bundled suites. The rows are model-written and model-labelled."""

import json
from pathlib import Path

import pytest
import sacrebleu

from pytest_mmeval import Score

FILES = sorted((Path(__file__).parent / "odd_replies").glob("*.jsonl"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_each_row_gets_its_right_value(project, path):
    wanted = {row["id"]: row["want"] for row in map(json.loads, path.read_bytes().splitlines())}
    metric = "bleu" if path.stem == "translation" else "accuracy"
    run = project.pytest(f"--suite={path.stem}", f"--data={path}", f"--model=file:{path}")
    assert run.code == 0, run
    assert {id: record["scores"][metric] for id, record in run.by_id.items()} == pytest.approx(wanted)
    assert run.outcomes == {id: "passed" if want else "missed" for id, want in wanted.items()}


def test_thinking_and_a_recognisers_header_are_no_words_of_a_transcript(project):
    rows = [
        ("en", "Leave it by the gate.", "<think>\nOnly what is said.\n</think>\n\nLeave it by the gate.", 0),
        ("de", "Der Zug fährt gleich ab.", "A short clip in German.\n</think>\nDer Bus fährt gleich ab.", 0.2),
        ("en", "The kettle is on the shelf.", "language English<asr_text>The kettle is on the shelf.", 0),
        ("en", "The kettle.", "<think>The kettle.", 1),
        ("zh", "请把窗户关上。", "language Chinese<asr_text>请把窗户关上。", 0),
    ]
    listed = [dict(zip(("language", "text", "reply"), row, strict=False), id=n) for n, row in enumerate(rows)]
    project.write("rows.jsonl", listed)
    run = project.pytest("--suite=asr", "--data=rows.jsonl", "--model=file:rows.jsonl")
    rates = [record["scores"].get("wer", record["scores"].get("cer")) for record in run.records]
    assert rates == pytest.approx([row[3] for row in rows]), run
    assert run.by_id["3"]["miss"] == "only_reasoning"


def test_several_references_score_as_in_sacrebleu():
    text, references = (
        "The shop is shut on all holidays.",
        ["The shop is closed on all holidays.", "It is shut on Sunday."],
    )
    score = Score({})
    score.translation(text, references)
    assert score.sheet().values["bleu"] == pytest.approx(sacrebleu.sentence_bleu(text, references).score)
    assert score.sheet().values["chrf"] == pytest.approx(sacrebleu.sentence_chrf(text, references).score)
