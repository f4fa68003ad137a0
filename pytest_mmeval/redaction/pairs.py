"""Finds secrets in plain text: after a telling name or `Bearer`, in a URL, or by how a service starts its keys."""

import re
from typing import NamedTuple

from .looks import ISSUED_KEY, Replace, looks_generated, looks_like_key
from .names import holds_secret, is_unmistakable, may_hold_secret, mentions_secret
from .urls import replace_in_urls


class _Form(NamedTuple):
    """One way to write a name with its value.

    The two have separate patterns, so that the search for names goes on inside the value of a harmless one.
    """

    name: re.Pattern[str]
    value: re.Pattern[str]


# Within a string, the quotes are escaped.
_QUOTED = re.compile(r"""b?(?P<quote>\\?['"])(?P<value>(?:\\++.|[^\\\n])*?)(?P=quote)""")
# name=value, as in a connection string.
_ASSIGNED = _Form(
    re.compile(r"(?<![\w.?&-])([\w.-]++)="), re.compile(r"""(?!b['"])(?P<value>[^\s;&,"'{=][^\s;&,"']*)""")
)
# As Python writes a dictionary, a call or a variable.
_PYTHON = _Form(re.compile(r"""(?<![\w.-])([\w.-]++)(?:\\?['"]\s*:\s*| *= *)"""), _QUOTED)
_HEADER = _Form(
    re.compile(r"^([\w-]++): ?", re.MULTILINE),
    re.compile(r"(?P<value>(?:(?:Bearer|Basic|Token) )?(?!//)\S+)$", re.MULTILINE),
)
_HEADER_NAME = r"(\w++(?:-\w++)+|[Aa]uthorization)"
_HEADER_PAIR = _Form(re.compile(rf"""[(\[]b?['"]{_HEADER_NAME}['"], ?"""), _QUOTED)
# JSON whose quotes a shell has removed.
_BARE_FIELD = _Form(
    re.compile(r"[{,] ?([\w.-]++): ?"),
    re.compile(r"""(?P<value>(?:\[key\]|[^\s,{}\["'])[^\n,{}"']{0,4096}+)(?=,[^\n]{0,4096}?\}|\})"""),
)
_BARE_PAIR = _Form(re.compile(rf"\[{_HEADER_NAME}, ?"), re.compile(r"""(?P<value>[^\n,\[\]"']++)\]"""))
_FORMS = (_ASSIGNED, _PYTHON, _HEADER, _HEADER_PAIR, _BARE_FIELD, _BARE_PAIR)
_BEARER = re.compile(r"(?<=\bBearer )(?=[a-z]*[A-Z\d_-])[\w.~+/=-]{8,}")
_SCHEME = re.compile(r"^(Bearer|Basic|Token) ")
# What stands for a secret: one that is hidden already, also in Markdown, a variable, a blank to fill in, or dots.
_STAND_IN = re.compile(r"\\?\[key\\?\]\W*|\$[A-Z_]+\W*|\$?\{.*|<.*|\W*")
_UNLIKE_PROSE = re.compile(r"(?=.*[A-Za-z])(?=.*\d)\S{6,}")
# An argument in a traceback's source: a call, a look-up, an attribute or a variable.
_CODE = re.compile(r"[A-Za-z_][\w.]*[(\[].*|[A-Za-z]*[._][A-Za-z_.]+\W*|[A-Za-z]+[,)]\W*|key|token")
# Punctuation after a value belongs to the sentence.
_CLOSING = ".:)}`"
# A reply that repeats `key=` without end would otherwise be read once for each.
_LONGEST_READ_AGAIN = 1000


def replace_in_plain_text(text: str, replace: Replace, is_message: bool = False) -> str:
    """A message also quotes replies and source code, so there it takes more for a value to be a secret."""

    def in_bearer(token: re.Match[str]) -> str:
        return token[0] if is_message and not _is_unlike_prose(token[0]) else replace(token[0])

    text = replace_in_urls(text, replace)
    # This runs on the message of every missed sample, so a quick check spares most of them the patterns.
    if mentions_secret(text):
        text = _BEARER.sub(in_bearer, text)
        for form in _FORMS:
            text = _in_pairs(text, form, replace, is_message)
    return ISSUED_KEY.sub(lambda key: replace(key[0]) if looks_generated(key[0]) else key[0], text)


def _in_pairs(text: str, form: _Form, replace: Replace, is_message: bool) -> str:
    pieces, position, read_to = [], 0, 0
    for named in form.name.finditer(text):
        name = named[1]
        if named.start() < read_to or not may_hold_secret(name):
            continue
        found = form.value.match(text, named.end())
        if not found:
            continue
        value = _secret_in_message(name, found, form) if is_message else found["value"]
        if holds_secret(name, value):
            pieces += [text[position : found.start("value")], replace(value)]
            position = read_to = found.start("value") + len(value)
        elif len(found["value"]) > _LONGEST_READ_AGAIN and form is _ASSIGNED:
            read_to = found.end()
    return "".join([*pieces, text[position:]])


def _secret_in_message(name: str, found: re.Match[str], form: _Form) -> str:
    """The value, or nothing if it reads as code or as a part of a reply."""
    value = found["value"].rstrip(_CLOSING) if form is _ASSIGNED else found["value"]
    bare = _SCHEME.sub("", value)
    if _STAND_IN.fullmatch(bare):
        return ""
    if form is _ASSIGNED and not looks_like_key(value):
        comma = "," if found.string.startswith(",", found.end()) else ""
        if _CODE.fullmatch(found["value"].rstrip(".") + comma):
            return ""
    # `InvalidToken: expired` has the form of a header, and `{password: str}` that of a field.
    is_sure = is_unmistakable(name) and (form in (_ASSIGNED, _PYTHON, _HEADER_PAIR) or bare != value)
    return value if is_sure or _is_unlike_prose(bare) else ""


def _is_unlike_prose(value: str) -> bool:
    return bool(_UNLIKE_PROSE.fullmatch(value)) or looks_like_key(value)
