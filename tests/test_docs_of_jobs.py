"""The examples of structured answers and of tool calls run as they are written."""

import json
import re
import shlex

from support.media import picture, wav
from support.project import CHECKOUT
from support.server import tool_calls

FILE = re.compile(r"^`([\w.]+)`:\n\n```\w+\n(.*?)^```", re.M | re.S)


def run_example(project, server, page, test_file):
    project.env |= {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "key"}
    text = (CHECKOUT / "docs" / page).read_text("utf-8")
    for name, content in FILE.findall(text):
        project.write(name, content)
    (command,) = re.findall(rf"^pytest ({test_file} .*)", text, re.M)
    return project.pytest(*shlex.split(command))


def test_the_receipts_example(project, serve):
    cafe = {
        "shop": "CORNER CAFE",
        "total": 5.5,
        "items": [{"name": "Scone", "price": 3.5}, {"name": "Tea", "price": 2}],
    }
    books = {"shop": None, "total": 12, "items": [{"name": "Atlas", "price": 12}]}
    project.write("cafe.png", picture(seed=1))
    project.write("books.png", picture(seed=2))
    server = serve(lambda request: json.dumps(cafe if request.media == [picture(seed=1)] else books))
    run = run_example(project, server, "documents.md", "test_receipts.py")
    assert (run.verdicts, run.outcomes) == ([True], {"cafe": "passed", "books": "missed"}), run


def test_the_tool_calls_example(project, serve):
    for name in ("two", "hours"):
        project.write(f"{name}.wav", wav(name))
    server = serve(lambda request: tool_calls(("book", {"guests": 2})) if request.media == [wav("two")] else "At six.")
    run = run_example(project, server, "tool-calls.md", "test_desk.py")
    assert (run.verdicts, run.outcomes) == ([True], {"two": "passed", "hours": "passed"}), run
