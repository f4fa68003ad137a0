"""An agent that takes no time, so that all the time is pytest's and ours."""


def answer(prompt: str) -> str:
    _, _, first, _, second = prompt.removesuffix("?").split()
    return str(int(first) + int(second))
