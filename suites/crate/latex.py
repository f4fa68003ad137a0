r"""`\boxed{}` invites LaTeX, so names come wrapped in `\text{}` and with their `&` and accents escaped."""

import re
import unicodedata

_ACCENTS = dict(
    zip("`'^~=u.\"rHvck", "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328", strict=True)
)
_STYLES = r"text(?:bf|it|rm|sf|tt|sc|normal|up|sl)?|math(?:bf|it|rm|sf|tt)|[mh]box|emph|operatorname|boldsymbol"
_COMMANDS = {
    **dict.fromkeys(("quad", "qquad", "newline"), " "),
    **dict.fromkeys(("bf", "it", "rm", "displaystyle", "large", "Large"), ""),
    **dict.fromkeys(("ldots", "dots", "textellipsis"), "..."),
    **dict(zip(("o", "O", "l", "L", "ss", "ae", "AE", "oe", "OE", "aa", "AA", "i"), "øØłŁßæÆœŒåÅı", strict=True)),
    "textendash": "–",
    "textemdash": "—",
    "textbackslash": "\\",
    "textasciitilde": "~",
    "cdot": "·",
    "times": "×",
}
_TOKEN = re.compile(
    rf"""\\(?P<accent>[`'^~=."]|[urHvck](?=\{{))(?:\{{\\?(?P<braced>[A-Za-z])\}}|(?P<bare>[A-Za-z]))
    | \\(?:{_STYLES})\s*(?=\{{)
    | \\(?P<command>{"|".join(_COMMANDS)})(?![A-Za-z])
    | \\(?P<escaped>[&%$\#_{{}}])
    | (?P<space>\\[\s,;:\\]|~)
    | \\! | [{{}}]""",
    re.X,
)
_ESCAPES = str.maketrans({"{": r"\{", "}": r"\}", "\\": r"\textbackslash{}", "~": r"\textasciitilde{}"})


def plain(latex: str) -> str:
    r"""The text as it would be typeset, on one line. An unknown command, as in `AC\DC`, stays as it is."""
    return unicodedata.normalize("NFC", " ".join(_TOKEN.sub(_typeset, latex).split()))


def in_box(text: str) -> str:
    return rf"\boxed{{{text.translate(_ESCAPES)}}}"


def _typeset(token: re.Match[str]) -> str:
    if token["accent"]:
        return (token["braced"] or token["bare"]) + _ACCENTS[token["accent"]]
    if token["command"]:
        return _COMMANDS[token["command"]]
    return token["escaped"] or (" " if token["space"] else "")
