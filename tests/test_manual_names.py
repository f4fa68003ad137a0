"""The manual is the promise: every name that it shows exists, and every public name and option is in it."""

import inspect
import json
import re

import pytest

import pytest_mmeval
from pytest_mmeval import cli
from pytest_mmeval.plugin.options.table import OPTIONS
from support.media import picture, wav
from support.project import CHECKOUT

FENCED = re.compile(r"^```\w*\n(.*?)^```", re.M | re.S)
QUOTE_BRACKET_OR_KEYWORD = re.compile(r""""[^"\n]*"|'[^'\n]*'|[()\[\]{}]|(\w+)=(?!=)""")
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").rglob("*.md"))]
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES if page.name != "architecture.md")
BLOCKS = FENCED.findall(MANUAL)
SPANS = re.findall(r"`([^`]+)`", FENCED.sub("", MANUAL))
CODE = "\n".join(BLOCKS + SPANS)
COMMAND_LINES = re.findall(r"(?:^|\$ |run: ) *((?:pytest|mmeval) .*)", CODE.replace("\\\n", " "), re.M)

PUBLIC = {name: getattr(pytest_mmeval, name) for name in pytest_mmeval.__all__}
# What the manual calls an object, and its class.
VARIABLES = {
    "sample": "Sample",
    "model": "Model",
    "judge": "Judge",
    "score": "Score",
    "stt": "Transcriber",
    "reply": "Reply",
    "choices": "Choices",
}
NOT_OURS = {
    # Columns of an export.
    *("score.accuracy", "score.wer"),
    # A price's key.
    "judge.input",
    # Placeholders, and a mistake that is shown on purpose.
    *("--NAME", "--mmeval-NAME", "mmeval_NAME", "mmeval_gates"),
    # Options of servers, other plugins and the scripts in benchmarks/.
    *("--api-key", "--enable-auto-tool-choice", "--tool-call-parser", "--inspect-python", "--html", "--work"),
    # Examples of options that hold a secret, or do not.
    *("--db-password", "--auth-token", "--no-auth", "--token-limit"),
}

PROBE = """
    import json, pathlib
    from pytest_mmeval import Choices, benchmark

    def hear(audio):
        return "yes"

    @benchmark("probe", data=[{"clip": "a.wav", "photo": "a.png", "answer": "yes"}], audio="clip", image="photo")
    async def test_probe(sample, model, judge, score, stt):
        reply = await model.ask("Well?")
        objects = dict(Sample=sample, Model=model, Judge=judge, Score=score, Transcriber=stt, Reply=reply)
        objects |= dict(Audio=sample.audio, Image=sample.image, Choices=Choices("a|b"))
        pathlib.Path("members.json").write_text(json.dumps({name: dir(each) for name, each in objects.items()}))
        score.expect("accuracy", True)
"""


def flags_in(text):
    """JUnit's option has two spellings, which count as one."""
    return set(re.findall(r"(?<![\w-])--[a-zA-Z][\w-]*", text.replace("--junit-xml", "--junitxml")))


def listed_flags(help):
    """The options that a `--help` lists, without those that their descriptions mention."""
    return flags_in(" ".join(re.findall(r"^  (-.*?)(?:  |$)", help, re.M)))


def keywords_in_calls(name):
    """The keywords that the manual passes to this function, without those of the calls inside its arguments."""
    keywords = set()
    calls = (call for code in BLOCKS + SPANS for call in re.finditer(rf"(?<![\w.]){re.escape(name)}\(", code))
    for call in calls:
        depth = 1
        for token in QUOTE_BRACKET_OR_KEYWORD.finditer(call.string, call.end()):
            if token[0] in "([{":
                depth += 1
            elif token[0] in ")]}":
                depth -= 1
            elif token[1] and depth == 1:
                keywords.add(token[1])
            if depth == 0:
                break
    return keywords


@pytest.fixture
def commands(capsys):
    """Each command of `mmeval`, with its options."""

    def help_of(*command):
        with pytest.raises(SystemExit):
            cli.main([*command, "--help"])
        return capsys.readouterr().out

    names = re.findall(r"^    (\w+) ", help_of(), re.M)
    return {name: listed_flags(help_of(name)) for name in names}


def test_every_name_that_the_manual_imports_is_public():
    imports = re.findall(r"^\s*from pytest_mmeval import (.*)", CODE, re.M)
    imported = {name.strip() for names in imports for name in names.split(",")}
    assert "benchmark" in imported
    assert imported - set(PUBLIC) == set()
    assert not re.search(r"(from|import) pytest_mmeval\.", CODE)


def test_every_public_name_stands_as_code_in_the_manuals_prose():
    named = {found[1] for span in SPANS if (found := re.fullmatch(r"@?(\w+)([(.].*)?", span, re.S))}
    assert set(PUBLIC) - named == set()


def test_every_member_that_the_manual_shows_exists(project):
    project.write("test_probe.py", PROBE)
    project.write("a.wav", wav())
    project.write("a.png", picture())
    run = project.pytest("--model=oracle", "--judge=rules", "--stt=py:test_probe:hear")
    assert run.code == 0, run
    classes = {name: each for name, each in PUBLIC.items() if inspect.isclass(each)}
    members = {name: [*dir(each), *inspect.get_annotations(each)] for name, each in classes.items()}
    # Only a real object has the attributes that its constructor sets.
    members |= json.loads((project.path / "members.json").read_text())
    members |= {variable: members[name] for variable, name in VARIABLES.items()}

    shown = set(re.findall(rf"(?<![\w./-])(?:{'|'.join(members)})\.[a-z]\w*", CODE))
    assert {"score.expect", "Audio.seconds"} <= shown
    existing = {f"{owner}.{member}" for owner in members for member in members[owner]}
    assert shown - existing - NOT_OURS == set()

    # A list such as "`sample.id`, `.split`" names its object only once.
    shortened = {found[1] for span in SPANS if (found := re.fullmatch(r"\.([a-z_]+)(\(.*\))?", span))}
    # One is a file's suffix, and the others are metrics in a gate.
    shortened -= {"cls", "tokens", "input_tokens", "output_tokens"}
    assert shortened - {member for each in members.values() for member in each} == set()


def test_every_keyword_that_the_manual_passes_is_taken():
    functions = {name: each for name, each in PUBLIC.items() if not name.endswith("Error")}
    for variable, owner in VARIABLES.items():
        methods = inspect.getmembers(PUBLIC[owner], inspect.isfunction)
        functions |= {f"{variable}.{name}": method for name, method in methods}
    assert "audio" in keywords_in_calls("benchmark")
    taken_by_any = set()
    for name, function in functions.items():
        parameters = inspect.signature(function).parameters
        taken_by_any |= set(parameters)
        if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            assert keywords_in_calls(name) - set(parameters) == set(), name
    # The prose also names a keyword alone, as in `read=`.
    alone = {span.removesuffix("=") for span in SPANS if re.fullmatch(r"\w+=", span)}
    assert alone - taken_by_any - {"ids"} == set()


def test_every_option_and_ini_key_that_the_manual_shows_exists(project, commands):
    of_pytest = listed_flags(project.pytest("--help").out)
    of_pytest |= {f"--{option.name}" for option in OPTIONS}
    for line in COMMAND_LINES:
        if line.startswith("pytest "):
            assert flags_in(line) - of_pytest == set(), line
    alone = {flag for span in SPANS if span.startswith("-") for flag in flags_in(span)}
    assert alone.difference(of_pytest, NOT_OURS, *commands.values()) == set()
    keys = set(re.findall(r"\bmmeval_\w+", CODE))
    assert "mmeval_gate" in keys
    assert keys - {option.key for option in OPTIONS} - NOT_OURS == set()


def test_the_table_of_options_has_every_option_and_no_other():
    rows = re.findall(r"^\| (`--.*?) \|", (CHECKOUT / "docs/options.md").read_text("utf-8"), re.M)
    assert flags_in(" ".join(rows)) == {f"--{option.name}" for option in OPTIONS}


def test_the_manual_shows_every_command_with_its_options_and_no_other(commands):
    shown = {}
    for line in COMMAND_LINES:
        if command := re.match(r"mmeval (\w+)", line):
            shown.setdefault(command[1], set()).update(flags_in(line))
    assert set(shown) == set(commands)
    for name, flags in commands.items():
        assert shown[name] - flags == set(), name
        assert flags - flags_in(CODE) - {"--help"} == set(), name


def test_every_option_has_its_short_form(project):
    project.write("conftest.py", "def pytest_cmdline_main(config):\n    print(vars(config.option))\n    return 0")
    run = project.pytest(*(f"--{option.name}=given" if option.metavar else f"--{option.name}" for option in OPTIONS))
    for option in OPTIONS:
        assert any(f"{option.key!r}: {value}" in run.out for value in ("'given'", "['given']", "True")), option.name
