"""Lists everything that a user's program or CI job can name, one line for each thing."""

import dis
import inspect
import json
import re

import pytest_mmeval

# Users get these from fixtures, and never construct them.
_NOT_CONSTRUCTED = ("Sample", "Model", "Judge")
_PROBE = """
import json

def pytest_collection_finish(session):
    config, lines = session.config, set()
    lines |= {f"marker {line.split(':')[0]}" for line in config.getini("markers") if "benchmark" in line}
    lines |= {f"ini {key}" for key in config._parser._inidict if key.startswith("mmeval_")}
    for item in session.items:
        declared = item.function.__mmeval__
        lines |= {f"fixture {name}" for name in ("sample", "model", "judge", "score") if name in item.fixturenames}
        lines |= {f"setting {declared.name}.{key}={each.default!r}" for key, each in declared.settings.items()}
        lines |= {f"metric {declared.name}.{name}" for name in declared.metrics}
    (config.rootpath / "probed.json").write_text(json.dumps(sorted(lines)))
"""


def python_surface():
    for name in pytest_mmeval.__all__:
        value = getattr(pytest_mmeval, name)
        yield f"name {name}"
        if name not in _NOT_CONSTRUCTED and not (inspect.isclass(value) and issubclass(value, BaseException)):
            yield from _parameters(name, value)
        for owner in value.__mro__ if inspect.isclass(value) else ():
            if owner.__module__.startswith("pytest_mmeval"):
                yield from _members(name, owner)


def pytest_surface(project):
    project.write("conftest.py", _PROBE)
    run = project.pytest("--suite=mmau,meld,crate,radio", "--model=oracle", "--collect-only")
    assert run.code == 0, run
    yield from json.loads((project.path / "probed.json").read_text())
    for flag, value in re.findall(r"^  (--mmeval-[\w-]+)(=?)", project.pytest("--help").out, re.M):
        yield f"option {flag}{value}"


def command_surface(project):
    for command in re.findall(r"^    (\w+) ", project.mmeval("--help").out, re.M):
        yield f"command {command}"
        described = project.mmeval(command, "--help").out.partition("options:")[2]
        yield from (f"command {command} {flag}" for flag in re.findall(r"(?:^  |, )(--?[a-z][\w-]*)", described, re.M))


def _members(name, owner):
    members = {*vars(owner), *vars(owner).get("__annotations__", ())}
    if constructor := vars(owner).get("__init__"):
        members |= {step.argval for step in dis.get_instructions(constructor) if step.opname == "STORE_ATTR"}
    for member in members:
        if not member.startswith("_"):
            yield f"member {name}.{member}"
            if callable(method := getattr(owner, member, None)) and inspect.isroutine(method):
                yield from _parameters(f"{name}.{member}", method)


def _parameters(name, function):
    """A parameter's line changes with its position, its kind or its default, any of which breaks a caller."""
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if each.kind is each.KEYWORD_ONLY else f"{each.kind.name.lower()} {position}"
        default = "required" if each.default is each.empty else f"default {each.default!r}"
        if each.name != "self" and not each.name.startswith("_"):
            yield f"parameter {name}({each.name}): {place}, {default}"
