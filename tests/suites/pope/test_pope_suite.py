"""The replies here are model-written and model-labelled."""

import pytest

from suites.pope.reading import yes_or_no
from suites.pope.test_pope import official_reading


@pytest.mark.slow
def test_the_published_figures_are_reproduced(project, reference):
    path = reference / "vision/pope_llava.jsonl"
    run = project.pytest("--suite=pope", f"--data={path}", f"--model=file:{path}")
    by_category = {name: round(100 * each["f1"]["mean"], 3) for name, each in run.result["slices"]["category"].items()}
    assert run.code == 0, run
    assert by_category == {"random": 87.136, "popular": 86.246, "adversarial": 84.459}
    assert round(100 * run.means["f1"], 3) == 85.932
    assert run.means["official_f1"] == pytest.approx(run.means["f1"])
    assert run.means["official_accuracy"] == pytest.approx(run.means["accuracy"])


@pytest.mark.parametrize(
    ("reply", "ours", "theirs"),
    [
        ("Yes, there is a dog.", "yes", "yes"),
        ("**No**", "no", "yes"),
        ("NO.", "no", "yes"),
        ("No, there is no dog.", "no", "no"),
        ("Yes, though it is not large.", "yes", "no"),
        ("There is no dog in the image.", "no", "no"),
        ("There is a dog in the image.", "yes", "yes"),
        ("There is a cat in the image, and nothing else.", None, "yes"),
        ("I looked. Answer: no", "no", "yes"),
        ("There is a cat in the image.", None, "yes"),
        ("There is not enough information.", None, "no"),
        ("There is no clear way to tell.", None, "no"),
        ("No, I can't tell.", None, "no"),
        ("No-one knows.", None, "yes"),
        ("No it is not there.", "no", "no"),
        ("Yes, there is no dog.", None, "no"),
        ("Yes. Wait, no, that is a fox.", "no", "yes"),
        ("Yes, the answer is plain to see.", "yes", "yes"),
        ("Yes and no.", None, "no"),
        ("There is no way to tell.", None, "no"),
        ("No idea.", None, "no"),
        ("Nobody knows.", None, "yes"),
        ("I cannot see images.", None, "yes"),
        ("", None, "yes"),
    ],
)
def test_replies_by_our_rule_and_the_authors(reply, ours, theirs):
    assert yes_or_no(reply, "Is there a dog in the image?") == ours
    assert official_reading(reply) == theirs


READINGS = {
    "yes": [
        "Yes, there is a dog, though I cannot tell its breed.",
        "Yes, but I can't tell whether it is asleep.",
        "Yes. I am not sure what it is doing, and there is no way to know its age.",
        "Yes, there is a dog, but no cat.",
        "Yes, a dog with no collar.",
        "The image shows a dog.",
        "The picture contains two brown dogs playing in a field.",
        "I can see a small dog on the sofa.",
        "A dog is visible near the door.",
        "There is no cat, but there is a dog.",
        "Something furry is lying on the chair.\n\n**Yes**",
        "It has four legs and a collar, so yes.",
        "Looking closely: yes.",
        r"\boxed{\text{Yes}}",
        "Yes, there is a dog, but the breed is unclear.",
        "There is no doubt that there is a dog.",
        "No doubt, there is a dog.",
        "It is clear that there is a dog.",
        "Yes, over on the left. There is no dog on the right.",
    ],
    "no": [
        "No, there is no dog, though I cannot tell what the blur is.",
        "No. There is a cat, but I can't determine its breed.",
        "No, there is a hot dog on the plate.",
        "No, but there is a dog bed.",
        "The image does not show a dog.",
        "The photo doesn't contain any dogs.",
        "I don't see a dog in this image.",
        "I cannot see any dog here.",
        "No dog is visible.",
        "A dog is not present in the image.",
        "Based on the image, there is no dog.",
        "There is no such animal.",
        "The room is empty.\nNo.",
        "Yes, I can see the image. There is no dog in it.",
        "There is no doubt that there is no dog.",
        "There is none.",
        "There isn't one in the image.",
        "There is not.",
    ],
    None: [
        "Yes, but I cannot tell if it is a dog.",
        "Yes, although I can't say for sure.",
        "No, I cannot determine whether there is one.",
        "No image was provided.",
        "It is unlikely that there is a dog in the image.",
        "I doubt there is a dog in the image.",
        "I doubt there is no dog.",
        "It is a myth that the image shows a dog.",
        "There is no attached file.",
        "There is not enough light to tell.",
        "There is no dog on the sofa; it is on the floor.",
        "Yes, happy to help. There is no dog in the image.",
        "Yes, I can see the image.",
        "Yes, but the image is unclear.",
        "No, there is a dog on the sofa.",
        "Yes.\n\nNo.",
        "Yes? Hard to know what that is.",
        "The image does not show a cat.",
        "The image shows a hot dog.",
        "The image shows a dog bed.",
        "The image shows a picture of a dog.",
        "The image might show a dog.",
        "I do not think the image shows a dog, or does it?",
        "If there is a dog, it is well hidden.",
        "It is not true that there is no dog.",
        "The dog is not sitting.",
        "The image does not show a dog's face.",
        "The image shows a dog. The image does not show a dog.",
    ],
}


@pytest.mark.parametrize(("reply", "ours"), [(reply, ours) for ours, replies in READINGS.items() for reply in replies])
def test_prose_is_read_only_where_it_answers_the_question(reply, ours):
    assert yes_or_no(reply, "Is there a dog in the image?") == ours


@pytest.mark.parametrize("thing", ["picture frame", "picture", "photo", "wine glass", "way sign"])
def test_the_objects_name_is_never_a_hedge(thing):
    assert yes_or_no(f"No, there is no {thing} in the image.", f"Is there a {thing} in the image?") == "no"


@pytest.mark.parametrize(("thing", "name"), [("dining table", "table"), ("tv", "television")])
def test_the_object_may_go_by_another_name(thing, name):
    assert yes_or_no(f"There is no {name} in the image.", f"Is there a {thing} in the image?") == "no"


def test_always_yes_gets_an_f1_of_two_thirds(project):
    run = project.pytest("--suite=pope", "--model=baseline", "-m", "adversarial")
    assert run.result["samples"] == 6, run
    assert run.result["headline"] == "f1"
    assert run.means["f1"] == pytest.approx(2 / 3)


def test_a_blank_reply_is_no_yes(project, serve):
    run = project.pytest("--suite=pope", f"--model={serve(lambda request: '').spec}")
    assert run.means["recall"] == 0
    assert run.means["unreadable"] == 1


def test_an_unclear_reply_about_an_absent_object_lowers_f1(project):
    replies = [("yes", "Yes"), ("no", "Sure, on the left."), ("yes", "Hard to say."), ("no", "No")]
    rows = [{"id": n, "question": "?", "answer": answer, "reply": reply} for n, (answer, reply) in enumerate(replies)]
    project.write("rows.jsonl", rows)
    run = project.pytest("--suite=pope", "--data=rows.jsonl", "--model=file:rows.jsonl")
    assert run.means["f1"] == 0.5
    assert run.means["official_f1"] == 0.8
    assert run.by_id["1"]["miss"] == "unreadable"
