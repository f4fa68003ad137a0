"""An opened sample draws what the model got, in real Chromium."""

import textwrap
import threading

from pytest_mmeval import load_run
from support.made_runs import make_run, record

TEST = """
import asyncio
from pytest_mmeval import benchmark

@benchmark("talk", data="talk.jsonl", metrics=["accuracy"])
async def test_talk(sample, model, judge, score):
{body}
    score.record("accuracy", True)
"""


def opened(project, page, server, body, *args):
    project.write("talk.jsonl", [{"id": "a"}])
    project.write("test_talk.py", TEST.format(body=textwrap.indent(textwrap.dedent(body), "    ")))
    outcome = project.pytest(f"--model={server.spec}", "--judge=rules", *args)
    assert outcome.code == 0
    page.show(load_run(outcome.folder))
    return page.expand()


def threads(detail):
    """Each one's heading, and then its texts."""
    return [each.locator(".heading-of-thread, .text").all_inner_texts() for each in detail.locator(".thread").all()]


def echo(request):
    return f"re {request.json['messages'][-1]['content']}"


def turn(role, text, **details):
    return {"role": role, "text": text, **details}


def test_questions_asked_at_once_each_have_their_own_reply(project, page, serve):
    overtaken = threading.Event()

    def respond(request):
        if echo(request) == "re slow":
            overtaken.wait(20)
        if echo(request) == "re last":
            overtaken.set()
        return echo(request)

    body = """
    async def two_in_a_row():
        await model.ask("last", after=await model.ask("fast"))
    await model.ask("first")
    await asyncio.gather(model.ask("slow"), two_in_a_row())
    """
    assert threads(opened(project, page, serve(respond), body, "--system=Be brief")) == [
        ["Conversation 1", "Be brief", "first", "re first"],
        ["Conversation 2", "Be brief", "slow", "re slow"],
        ["Conversation 3", "Be brief", "fast", "re fast", "last", "re last"],
    ]


def test_branches_stand_under_the_reply_that_they_continue(project, page, serve):
    body = """
    root = await model.ask("root")
    left, right = await model.ask("left", after=root), await model.ask("right", after=root)
    await model.ask("on", after=right)
    await model.ask("up", after=left)
    await model.ask("down", after=left)
    """
    detail = opened(project, page, serve(echo), body)
    assert threads(detail) == [
        ["Conversation 1", "root", "re root"],
        ["Branch 1 · continues conversation 1", "left", "re left"],
        ["Branch 2 · continues branch 1", "up", "re up"],
        ["Branch 3 · continues branch 1", "down", "re down"],
        ["Branch 4 · continues conversation 1", "right", "re right", "on", "re on"],
    ]
    root, left, up, down, right = (each.bounding_box()["x"] for each in detail.locator(".thread").all())
    assert root < left == right < up == down


def test_one_conversation_is_drawn_as_it_went(project, page, serve):
    detail = opened(project, page, serve(echo), 'await model.ask("two", after=await model.ask("one"))')
    assert threads(detail) == []
    assert detail.locator("div.text").all_inner_texts() == ["one", "re one", "two", "re two"]


def test_the_judge_and_the_recogniser_are_in_no_conversation(page, tmp_path):
    asked = [turn("user", "one"), turn("transcript", "said", source="the row"), turn("user", "two", request=1)]
    replies = [turn("assistant", "re one"), turn("assistant", "re two", request=1)]
    heard, judged = turn("transcript", "heard", source="whisper"), turn("judge", "fine")
    in_turn = [*asked[:2], replies[0], heard, asked[2], replies[1], judged]
    at_once = [*asked, replies[1], heard, replies[0], judged]
    page.show(make_run(tmp_path / "a", [record(0, transcript=in_turn), record(1, transcript=at_once)]))
    first, second = ["Conversation 1", "one", "said", "re one"], ["Conversation 2", "two", "re two"]
    assert threads(page.expand(0)) == [first, ["heard"], second, ["fine"]]
    *conversations, (heading, *others) = threads(page.expand(1))
    assert (conversations, others) == ([first, second], ["heard", "fine"])
    assert "need not be that of the conversations" in heading


def test_replies_whose_question_is_unknown_are_not_paired(page, tmp_path):
    turns = [
        turn("user", "one"),
        turn("user", "two", request=1),
        turn("tool", "found", name="search", arguments="cats", request=1),
        turn("assistant", "either", untied=True),
        turn("assistant", "or", untied=True, request=1),
        turn("user", "three", request=2, after=3),
        turn("assistant", "re three", request=2),
    ]
    page.show(make_run(tmp_path / "a", [record(0, transcript=turns)]))
    one, two, (heading, *untied), three = threads(page.expand())
    assert (one, two) == (["Conversation 1", "one"], ["Conversation 2", "two"])
    assert "did not record which question" in heading
    assert untied == ["cats", "found", "either", "or"]
    assert three == ["Conversation 3 · continues one of the replies whose question is unknown", "three", "re three"]


def test_each_of_several_runs_keeps_its_questions_beside_its_replies(page, tmp_path):
    def run(name):
        asked = [turn("user", "one"), turn("user", "two", request=1)]
        replies = [turn("assistant", f"{name} two", request=1), turn("assistant", f"{name} one")]
        return make_run(tmp_path / name, [record(0, transcript=asked + replies)])

    page.show(run("a"), run("b"))
    texts = page.expand().locator("div.text").all_inner_texts()
    assert texts == ["one", "a one", "two", "a two", "one", "b one", "two", "b two"]


def test_a_box_of_steps_says_how_many_it_holds_and_opens(page, tmp_path):
    calls = [turn("tool", f"result {n}\n" * 3, name="search", arguments={"n": n}) for n in range(8)]
    turns = [turn("user", "find it"), *calls, turn("assistant", "line\n" * 60)]
    page.show(make_run(tmp_path / "a", [record(0, transcript=turns)]))
    detail = page.expand()
    for name in ("Show all 8 tool calls", "Show all of it"):
        button = detail.get_by_role("button", name=name)
        box = button.locator("..").element_handle()
        shown = box.bounding_box()
        assert shown["y"] < button.bounding_box()["y"] < shown["y"] + shown["height"]
        button.press("Enter")
        assert box.evaluate("box => box.scrollHeight - box.clientHeight") == 0
    assert detail.locator(".rest").count() == 0


def test_many_conversations_are_counted(page, tmp_path):
    turns = [turn(role, f"window {n}", request=n) for n in range(40) for role in ("user", "assistant")]
    page.show(make_run(tmp_path / "a", [record(0, transcript=turns)]))
    detail = page.expand()
    detail.get_by_role("button", name="Show all 40 conversations").click()
    assert threads(detail)[-1] == ["Conversation 40", "window 39", "window 39"]


def test_a_reply_shows_its_answer_and_on_request_what_was_removed(project, page, serve):
    server = serve(lambda request: "<think><b>end</b>?</think>end<|im_end|>")
    detail = opened(project, page, server, 'await model.ask("Which?")')
    assert detail.locator(".answer .text").first.inner_text() == "end"
    detail.locator(".came summary").click()
    assert detail.locator(".came mark").all_inner_texts() == ["<think><b>end</b>?</think>", "<|im_end|>"]
