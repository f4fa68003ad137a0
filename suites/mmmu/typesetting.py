"""Takes off the LaTeX that changes only how an answer looks. Boxes, fractions, roots and powers stay."""

import re

_DISPLAY = re.compile(
    r"\\\[((?:(?!\\\[).)*?)\\\]|\$\$(.*?)\$\$|\\begin\{(?:equation|align|gather)\*?\}((?:(?!\\begin).)*?)\\end\{\w+\*?\}",
    re.S,
)
_THOUSANDS = re.compile(r"(?<=\d)(?:\{,\} ?|,?\\[,! ]|[\u2009\u202f])(?=\d{3}(?!\d))")
_FONT = re.compile(r"\\(?:text(?:bf|it|rm)?|math(?:rm|bf|it)|operatorname) ?\{([^{}]*)\}")
_SPACING = re.compile(
    r"\\\\(?![A-Za-z])|\\[(),;:! ]|\\(?:q?quad|left|right|displaystyle)\b|\\(?:begin|end)\{\w+\*?\}|&(?= ?=)"
)
_ESCAPED = re.compile(r"\\([$%])")
_POWER_OF_TEN = re.compile(r"(?<=\d) ?(?:\\times|\\cdot|×) ?10\^(?:\{([-+]?\d+)\}|([-+]?\d+))")


def untypeset(text: str) -> str:
    """Each displayed formula comes to stand on one line."""
    text = _DISPLAY.sub(lambda formula: " ".join(formula[formula.lastindex or 0].split()), text)
    text = _THOUSANDS.sub(",", text).replace("{.}", ".").replace("{,}", ",").replace(r"\approx", "≈")
    text = _ESCAPED.sub(r"\1", _SPACING.sub(" ", _FONT.sub(r"\1", text)))
    return _POWER_OF_TEN.sub(lambda power: f"e{power[1] or power[2]}", text)
