"""One spelling for what replies and options write in many ways: Markdown, LaTeX and Unicode's variants."""

import functools
import re
import unicodedata

_LOOKALIKES = str.maketrans({"’": "'", "♯": "#", "♭": "b", "−": "-", "⁄": "/", "\r": "\n"})
_WRAPPED = re.compile(r"\\{1,2}(?:text|textbf|textit|mathrm|mathbf|boxed) ?\{([^{}]*)\}")
_MARKUP = re.compile(
    r"\*+|`+|__+|(?m:^ *\$\$ *$)|\\[()\[\]!]|\\(?:left|right|displaystyle)\b|\\(?=[%$&])|</?(?:answer|b|strong)>"
)
_FORMULA_AFTER_WORD = re.compile(r"(?<=\w)\\[(\[]")
_FRACTION = re.compile(r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}")
_SYMBOLS = {"sqrt": "√", "times": "×", "cdot": "×", "pi": "π", "pm": "±", "infty": "∞", "leq": "≤", "geq": "≥"}
_COMMAND = re.compile(rf"\\({'|'.join(_SYMBOLS)})(?![A-Za-z])|\\[,;: ]")
# Only in a power is a raised digit more than typography: 10² is not 102.
_POWER = re.compile("[⁻⁰¹²³⁴-⁹]+")
_SPACES = re.compile(r"[^\S\n]+")
_BREAKS = re.compile(r" ?\n[ \n]*")
_EDGES = " \n.,;:!\"'“”‘’$_。「」"
_DEEPEST_WRAPPING = 3


def plain(text: str) -> str:
    """The text without markup, with single spaces and single line breaks."""
    text = unicodedata.normalize("NFKC", _POWER.sub(r"^\g<0>", text)).translate(_LOOKALIKES)
    text = text.replace("{,}", ",")
    if "\\" in text:
        for _ in range(_DEEPEST_WRAPPING):
            text = _FRACTION.sub(r"\1/\2", _WRAPPED.sub(r"\1", text))
        text = _COMMAND.sub(lambda command: _SYMBOLS.get(command[1], " "), _FORMULA_AFTER_WORD.sub(" ", text))
    return _BREAKS.sub("\n", _SPACES.sub(" ", _MARKUP.sub("", text))).strip()


def trimmed(text: str) -> str:
    """A plain text on one line, without the punctuation around it. A decimal point stays."""
    core = text.strip(_EDGES)
    has_point = core[:1].isdigit() and text.rstrip(_EDGES).endswith(f".{core}")
    return ("." if has_point else "") + core.replace("\n", " ")


@functools.lru_cache(maxsize=4096)
def key_of(option: str) -> str:
    """An option's text in the form in which a whole reply is compared with it."""
    return trimmed(plain(option))
