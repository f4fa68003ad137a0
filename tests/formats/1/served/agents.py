import pytest


def listen(audio):
    return f"{len(audio.data)} bytes of noise"


def answer(prompt, tools, transcript):
    found = tools["look_up"]("q") if tools else ""
    return "no" if "q1" in prompt else f"indeed {found}" if found else "yes"


def grade(prompt):
    return '{"correct": true}' if "indeed" in prompt else '{"correct": false}'


@pytest.fixture(scope="session")
def model():
    return answer
