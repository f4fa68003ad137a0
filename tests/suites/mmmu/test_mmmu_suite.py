"""The replies here are model-written and model-labelled."""

import json
from string import ascii_uppercase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval import Choices
from suites.mmmu import official, open_answers
from support.media import picture

MMMU = "--suite=mmmu"


@pytest.mark.parametrize(
    ("name", "split", "rows", "officially_right", "right"),
    [
        ("mmmu_llava", "validation", 900, 329, 330),
        ("mmmu_pro_gpt4o_direct", "pro", 1730, 694, 742),
        ("mmmu_pro_gpt4o_reasoning", "pro", 1730, 866, 867),
    ],
)
def test_the_reference_figures_are_reproduced(project, reference, name, split, rows, officially_right, right):
    path = reference / f"vision/{name}.jsonl"
    run = project.pytest(MMMU, "-m", split, f"--data={path}", f"--model=file:{path}")
    assert run.code == 0, run
    assert run.result["samples"] == rows
    assert round(rows * run.means["official_accuracy"]) == officially_right
    assert round(rows * run.means["accuracy"]) == right
    assert len(run.result["slices"]["discipline"]) == 6
    assert run.run["warnings"] == []


@pytest.mark.parametrize("name", ["mmmu_llava", "mmmu_pro_gpt4o_direct", "mmmu_pro_gpt4o_reasoning"])
def test_the_official_rule_reads_what_the_authors_scorer_stored_unless_that_guessed(reference, name):
    rows = [json.loads(line) for line in (reference / f"vision/{name}.jsonl").read_bytes().splitlines()]
    differing = []
    for row in (row for row in rows if row["options"]):
        seen = official.options_seen(row["options"], Choices(row["options"]).options)
        if official.read_letter(row["reply"], seen, is_pro="pro" in name) not in (None, row["official_pick"]):
            differing.append(row["id"])
    assert differing == []


@pytest.mark.slow
def test_the_disagreements_with_the_authors_scorer_are_as_many_as_were_labelled(reference):
    files = (reference / "vision").glob("mmmu*.jsonl")
    rows = [row for file in files for row in map(json.loads, file.read_bytes().splitlines()) if row["options"]]
    differing = 0
    for row in rows:
        choices = Choices(row["options"], answer_is="letter")
        differing += (
            choices.pick(row["reply"]) != dict(zip(ascii_uppercase, choices, strict=False))[row["official_pick"]]
        )
    assert len(rows) == 4307
    assert differing == 192


@pytest.mark.parametrize("split", ["validation", "pro"])
def test_the_oracle_is_right_on_the_bundled_sample_by_both_rules(project, split):
    run = project.pytest(MMMU, "-m", split, "--model=oracle")
    assert run.means["accuracy"] == 1, run
    assert run.means["official_accuracy"] == 1


def test_each_picture_is_sent_once_at_its_place_and_an_unmentioned_one_is_not(project, serve):
    row = {"id": "x", "question": "Is <image 3> like <image 1>?", "options": ["<image 3>", "<image 7>"], "answer": "B"}
    for number in (1, 2, 3, 7):
        row[f"image_{number}"] = project.write(f"{number}.png", picture(seed=number)).name
    project.write("rows.jsonl", [row])
    server = serve(lambda request: "(B) [image 7]")
    run = project.pytest(MMMU, "--data=rows.jsonl", f"--model={server.spec}")

    (request,) = server.requests
    assert [part.get("text") for part in request.parts] == [
        *("Is [image 3]", None, " like [image 1]", None, "?\n\n(A) [image 3]\n(B) [image 7]", None),
        "\n\nAnswer with the letter of one option.",
    ]
    assert request.media == [picture(seed=number) for number in (3, 1, 7)]
    assert run.outcomes == {"x": "passed"}


def test_a_missing_picture_or_answer_is_an_error_and_costs_no_call(project, serve):
    row = {"question": "<image 1>", "options": ["x", "y"], "answer": "A", "image_1": "1.png"}
    faults = {
        "second": {"question": "<image 2>"},
        "none": {"image_1": None},
        "hidden": {"answer": "?"},
        "key": {"answer": "x"},
    }
    project.write("1.png", picture())
    project.write("rows.jsonl", [{"id": id, **row, **fault} for id, fault in faults.items()])
    server = serve()
    run = project.pytest(MMMU, "--data=rows.jsonl", f"--model={server.spec}")
    assert run.outcomes == dict.fromkeys(faults, "error")
    assert all("rows.jsonl, line" in record["message"] for record in run.records)
    assert server.requests == []


def test_an_unread_reply_earns_nothing_and_shows_what_a_guess_would_add(project, serve):
    server = serve(lambda request: "Hard to say.")
    run = project.pytest(MMMU, "--sample=sample_Math_1", "--set=reasoning=true", f"--model={server.spec}")
    assert run.means == {"accuracy": 0, "official_accuracy": 0, "guessing_gain": 0.25, "unreadable": 1, "chance": 0.25}
    assert "step by step" in server.requests[0].text


@pytest.mark.parametrize(
    ("reply", "accepted", "ours", "theirs"),
    [
        ("$1,200.00", ["1200"], True, True),
        ("It draws 2.834 amperes.", ["2.83"], True, True),
        ("3 sides of 4 make it so.\n**Answer:** 12 m^2", ["12"], True, True),
        (r"Half is 6, so \boxed{12}", ["12"], True, True),
        ("x = 3 + 9 = 12", ["12"], True, True),
        ("-12", ["12"], False, False),
        ("It is 11, 12 or 13", ["12"], None, True),
        ("The first step is 12.\nAnswer: 24", ["12"], False, True),
        ("Tampa, on the coast", ["Tampa", "Florida"], True, True),
        ("It is not Tampa", ["Tampa"], None, True),
        ("Preembryonic", ["embryonic"], False, True),
        ("Step b", ["B"], True, True),
        ("A large one", ["A"], False, True),
        (r"\frac{1}{64}", ["1/64"], True, False),
        ("0", ["0.004"], False, True),
        ("0.29", ["0.286"], True, True),
        ("–12", ["12"], False, True),
        (r"\sqrt{2}", ["2"], None, True),
        ("2π", ["2"], None, False),
        ("12^2", ["12"], None, True),
        (r"60^\circ", ["60"], True, True),
        ("12 million", ["12"], None, True),
        ("Less than 12", ["12"], None, True),
        (r"-\frac{3}{10}", ["-0.3"], True, False),
        ("Answer: 12\nThis answer is based on the table.", ["12"], True, False),
        ("", ["12"], None, False),
    ],
)
def test_open_answers_by_our_rule_and_the_authors(reply, accepted, ours, theirs):
    answer = open_answers.stated(reply, accepted)
    assert (answer and open_answers.is_right(answer, accepted)) == ours
    assert official.accepts_open(reply, accepted) == theirs


@pytest.mark.parametrize(
    ("reply", "accepted", "is_right"),
    [
        ("Final Answer:\n\\[\n4\n\\]", "4", True),
        ("With 2 cells of 2 V, the answer is:\n\n$$\nI = 4 \\text{ A}\n$$", "4", True),
        ("So\n\\[\n\\begin{aligned}\nx &= 2 + 2 \\\\\n&= 4\n\\end{aligned}\n\\]", "4", True),
        ("Answer:\n\\begin{equation*}\nx \\approx 4.00\n\\end{equation*}", "4", True),
        (r"Answer: \( \mathbf{4}\,\mathrm{m}^2 \)", "4", True),
        (r"\boxed{1{,}200}", "1200", True),
        (r"\boxed{\$1,\!200{,}000.50}", "1200000.5", True),
        (r"Answer: $1\,200$", "1200", True),
        (r"\boxed{1.2 \times 10^{3}}", "1200", True),
        (r"\boxed{1.2 \times 10^{3}}", "1.2", False),
        (r"\boxed{1{,}200}", "200", False),
        (r"\boxed{1{,}5}", "15", None),
        ("Answer:\n\\[\n4 \\text{ or } 5\n\\]", "4", None),
        ("Answer:\n\\[\n4^{2}\n\\]", "4", None),
    ],
)
def test_an_open_answer_is_read_however_it_is_typeset(reply, accepted, is_right):
    answer = open_answers.stated(reply, [accepted])
    assert (answer and open_answers.is_right(answer, [accepted])) == is_right


@given(st.text("0123456789.,-$e^ =\nab"), st.integers(-(10**7), 10**7))
def test_a_stated_number_is_read_whatever_came_before(working, number):
    accepted = [str(number)]
    open_answers.is_right(open_answers.stated(working, accepted), accepted)
    assert open_answers.is_right(open_answers.stated(f"{working}\nAnswer: {number:,}.", accepted), accepted)
