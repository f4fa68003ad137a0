"""The reading of replies. The cases here and in tricky_replies.jsonl are model-written and model-labelled."""

# ruff: noqa: E501
import json
import random
import string
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval import Choices, SampleError

TRICKY = [json.loads(line) for line in Path(__file__).with_name("tricky_replies.jsonl").read_text().splitlines()]
SOURCES = ["A child", "A woman", "An engine", "Running water"]
PEOPLE = ["Man", "Woman", "Child", "Robot"]
NOTES = ["C", "D", "G", "A"]
CHORDS = ["C", "Gm", "Cm7b5", "Eb/G"]
NUMBERS = ["2", "4", "5", "3"]
CASES = {
    tuple(SOURCES): {
        "A child": ["A", "a", "(a)", "A.", "A)", "[A]", "Answer: A", "The answer is A.", "A is correct.", "A: A child", "a child", "It's a child, so A."],
        "A woman": [
            "B) A woman", "Option B", "**Answer:** B", '{"answer": "B"}', "<answer>B</answer>", "答案:B", "(B)",
            "A woman is speaking.", "The answer is a woman.", "Not A. B.", "A is wrong; B is right.", "I think it's B.",
            "The correct option is (B) because a child would sound higher.", "The answer is:\n\n**B**", "answer: b",
            "It could be a child or an engine.\n\nB", "The answer is not A, it is B.", "B - a woman", "The answer is B, not C.",
            "Between A and B, I choose B.", "(A) is too young. (C) is no voice.\nFinal answer: (B) A woman", "Ｂ",
            "\\boxed{\\text{B}}", "B\n\nA child would be higher, and an engine has no voice.", "I hear a woman rather than a child.",
            "B. The voice is adult.", "The best answer is B", "Based on the audio, the speaker is (B) a woman.",
        ],
        "Running water": ["It sounds like running water, not an engine.", "Answer: A. Wait, no. The answer is D.", "d."],
        None: [
            "E", "(E)", "A or B", "A, B", "A/B", "Answer: A or B", "A and B", "(A) or (B)", "Answer: (A), (C)", "Not A.",
            "A dog is barking.", "A man speaks.", "I think a bird.", "(A) A woman", "None of the above.", "Both B and C",
            "The answer is not B.", "<think>It is B", "The answer is unclear. An engine hums in many clips.", "AB",
            "(A) A child\n(B) A woman\n(C) An engine\n(D) Running water", "A\nB\nC\nD", "Is it a child?",
            "I cannot tell whether it is a child.", "It is neither a child nor a woman.", "Answer: B. Actually, maybe C.",
            "It is 20 °C.", "Vitamin C is good.", "B is incorrect.", "The answer is a bit unclear.", "The answer is E.",
            "It isn't an engine.", "I would need a sample. Could you send it as a file?", "Answer: A dog", "It might be B or it might be C.",
        ],
    },
    tuple(PEOPLE): {
        "Man": ["man.", "A man", "A man is speaking.", "The answer is: Man.", "{'Answer': 'Man'}", "It's not a woman but a man."],
        "Woman": ["A woman", "Answer: A woman", "WOMAN", "B. Woman", "A woman, not a man."],
        None: ["A human", "A man and a woman", "Manual labour", "The women sing.", "No man is speaking."],
    },
    tuple(NOTES): {
        "A": ["A", "(D) A", "D) A", "The note is A."],
        "C": ["C", "(A) C", "The answer is C.", "c"],
        "D": ["B", "(B)", "Option B", "**D**"],
        "G": ["(C)", "The chord is G.", "(C) G"],
        None: ["(A) G", "C or D", "The chord is C#.", "A chord is playing.", "It is G7."],
    },
    tuple(CHORDS): {"Gm": ["It is Gm.", "B"], "Eb/G": ["The chord is Eb/G", "D"], "C": ["C"], None: ["Cm", "The chord is Eb."]},
    tuple(NUMBERS): {
        "4": ["4", "4.", "B", "I count 4 people", "(B) 4"],
        None: ["14", "2.5", "There are 3 or 4.", "It lasts 4.2 seconds.", "1", "3-4 speakers", "-2"],
    },
    ("Yes", "No"): {"No": ["No", "no.", "No, it is not raining.", "The answer is no."], "Yes": ["Yes, there is no doubt."], None: ["There is no way to know.", "Yes and no."]},
    ("Cm to Eb", "Eb to F", "F to Cm"): {"Eb to F": ["It moves from Eb to F."], None: ["Cm to Eb to F"]},
    ("Not at all", "None of the above", "Loud"): {"None of the above": ["The answer is none of the above."], "Not at all": ["I would say not at all."]},
    ("A minor", "C major", "Plan A"): {"A minor": ["It is in A minor."], "Plan A": ["They chose plan A."], None: ["It is in D minor.", "Plan B2", "They have a plan."]},
    ("Bells, choir", "Bells", "A drum"): {"Bells, choir": ["I hear bells and a choir."], "A drum": ["Drum", "It is the drum."]},
    ("Dog", "Cat", "Dog"): {"Dog": ["A", "C", "A or C", "It is a dog."]},
}  # fmt: skip


@pytest.mark.parametrize("case", TRICKY, ids=lambda case: case["reply"][:30])
def test_tricky_replies_are_read_as_labelled(case):
    assert Choices(case["choices"]).pick(case["reply"]) == case["means"]


@pytest.mark.parametrize("options", CASES, ids=lambda options: options[0])
def test_replies_are_read_as_a_person_would(options):
    meant = {reply: option for option, replies in CASES[options].items() for reply in replies}
    read = {reply: Choices(options).pick(reply) for reply in meant}
    assert {reply: option for reply, option in read.items() if option != meant[reply]} == {}


any_options = st.lists(st.text(min_size=1, max_size=12).map(str.strip).filter(bool), min_size=2, max_size=8)
nouns = st.lists(st.text("bcdfgklmpqvxz", min_size=4, max_size=8), min_size=2, max_size=8, unique=True)


@given(any_options, st.text())
def test_a_pick_is_an_option_or_nothing(options, reply):
    choices = Choices(options)
    assert choices.pick(reply) in (*choices, None)


@given(any_options)
def test_an_option_is_read_as_itself_alone_or_with_its_label(options):
    choices = Choices(options)
    assert [choices.pick(option) for option in choices] == list(choices)
    assert [choices.pick(choices.labelled(option)) for option in choices] == list(choices)


@given(nouns, st.data())
def test_one_option_is_read_and_two_are_not(options, data):
    first, second = data.draw(st.permutations(range(len(options))))[:2]
    letter, other = string.ascii_uppercase[first], string.ascii_uppercase[second]
    pick = Choices(options).pick
    assert {pick(letter), pick(f"Answer: {letter}"), pick(f"It is {options[first]}, not {options[second]}.")} == {
        options[first]
    }
    assert {pick(f"{letter} or {other}"), pick(f"Either {options[first]} or {options[second]}.")} == {None}


@pytest.mark.parametrize(
    "cell",
    [
        ["(A) Man", "(B) Woman"],
        ["A. Man", "B. Woman"],
        '["Man", "Woman"]',
        "['Man', 'Woman']",
        "['Man' 'Woman']",
        "Man | Woman",
        "Man;Woman",
    ],
)
def test_options_are_read_from_any_usual_cell(cell):
    assert list(Choices(cell)) == ["Man", "Woman"]


def test_an_initial_is_no_label():
    assert list(Choices(["A. Lincoln", "F. Scott Fitzgerald"])) == ["A. Lincoln", "F. Scott Fitzgerald"]


def test_the_answer_is_an_options_text_before_it_is_a_letter():
    assert [Choices(PEOPLE, answer=each).answer for each in ("Woman", "woman", "B")] == ["Woman"] * 3
    assert Choices(NOTES, answer="D").answer == "D"
    with pytest.raises(SampleError, match="'Dog' is not among the choices"):
        Choices(PEOPLE, answer="Dog")


def test_the_prompt_asks_for_both_only_where_options_are_letters():
    assert "(B) D" in Choices(NOTES).prompt("Which?")
    assert "both" in Choices(NOTES).instruction
    assert "both" not in Choices(PEOPLE).instruction


def test_a_repeated_right_choice_survives_a_shuffle():
    shuffled = Choices(["Dog", "Cat", "Dog", "Cow"], answer="Dog").shuffled(random.Random(1))
    assert shuffled.chance == 0.25
    assert shuffled.answer == "Dog"
    assert sorted(shuffled) == ["Cat", "Cow", "Dog", "Dog"]
