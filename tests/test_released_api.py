"""A program written against a release keeps working. Lines may be added to released_api.txt, and never removed."""

from pathlib import Path

from support.surface import command_surface, pytest_surface, python_surface

RELEASED = Path(__file__).with_name("released_api.txt").read_text("utf-8").splitlines()


def test_everything_that_was_released_is_still_there(project):
    today = {*python_surface(), *pytest_surface(project), *command_surface(project)}
    # An argument that has gained a default breaks no call.
    today |= {f"{line.partition(', default ')[0]}, required" for line in today if ", default " in line}
    assert [line for line in RELEASED if line not in today] == []


def test_no_released_call_needs_a_new_argument():
    released_calls = {line.split()[1].partition("(")[0] for line in RELEASED}
    required = [line for line in python_surface() if line.endswith(", required") and ": var_" not in line]
    assert [
        line for line in required if line.split()[1].partition("(")[0] in released_calls and line not in RELEASED
    ] == []


def test_every_released_option_has_its_short_form(project):
    flags = [line.split()[1].replace("--mmeval-", "--") for line in RELEASED if line.startswith("option ")]
    project.write("conftest.py", "def pytest_cmdline_main(config):\n    print(vars(config.option))\n    return 0")
    run = project.pytest(*(f"{flag}given" if flag.endswith("=") else flag for flag in flags), "--out=given")
    for flag in flags:
        key = "mmeval_" + flag.strip("-=").replace("-", "_")
        assert any(f"{key!r}: {value}" in run.out for value in ("'given'", "['given']", "True")), flag
