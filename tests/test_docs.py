"""The examples in the README and the tutorial run as they are written."""

import re
import shlex

import pytest

from support.media import picture, wav
from support.project import CHECKOUT
from support.server import tool_calls

BLOCK = re.compile(r"(?:^`(?P<file>[\w.]+)`:\n\n)?^```(?P<language>\w+)\n(?P<text>.*?)^```", re.M | re.S)
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]


def respond(request):
    if request.json["messages"][0]["role"] == "system":
        return '{"reason": "It names the dish.", "correct": true}'
    if "tools" in request.json and len(request.json["messages"]) == 1:
        return tool_calls(("menu", {"course": "main"}))
    return "A"


@pytest.mark.parametrize("page", ["README.md", "docs/writing.md"])
def test_the_examples_run(project, serve, page):
    project.env |= {"OPENAI_BASE_URL": serve(respond).url, "OPENAI_API_KEY": "key"}
    for name in ("wren", "owl", "gull"):
        project.write(f"clips/{name}.wav", wav(name))
    for number in (1, 2):
        project.write(f"photos/{number}.jpg", picture("JPEG", number))
    tutorial = BLOCK.finditer((CHECKOUT / "docs/writing.md").read_text("utf-8"))
    project.write("birds.csv", next(block["text"] for block in tutorial if block["file"] == "birds.csv"))

    ran = 0
    for block in BLOCK.finditer((CHECKOUT / page).read_text("utf-8")):
        if block["file"]:
            project.write(block["file"], block["text"])
            assert len(block["text"].splitlines()) <= 15
        for line in block["text"].splitlines() if block["language"] == "sh" else ():
            if line.startswith("pytest "):
                run = project.pytest(*shlex.split(line, comments=True)[1:])
                assert run.code == 0, run
                assert bool(run.records)
                ran += 1
    assert ran >= 2


def test_the_readmes_first_commands_are_the_ones_that_run(project):
    demo, tests = re.findall(r"^python3 -m venv .*", (CHECKOUT / "README.md").read_text("utf-8"), re.M)
    assert tests in (CHECKOUT / ".ci/run").read_text()
    outputs, project.path = project.path, CHECKOUT
    # Its own JUnit option comes later, and so keeps the checkout clean.
    args = [f"--junitxml={outputs}/junit.xml", f"--out={outputs}/run", "-p", "no:cacheprovider"]
    run = project.pytest(*shlex.split(demo.rpartition("/pytest ")[2]), *args)
    assert run.code == 0, run
    assert len(run.run["results"]) == len(list(CHECKOUT.glob("suites/*/test_*.py")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", page.read_text("utf-8"))
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
