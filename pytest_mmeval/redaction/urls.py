"""Finds the secrets in URLs: in the login, the path and the query."""

import itertools
import re
from urllib.parse import unquote

from .looks import HIDDEN, Replace, looks_like_key
from .names import holds_secret, is_telling

# It starts at `://`, as the scheme does not matter. A password may hold an unescaped `@` or `/`, but is no port.
_URL = re.compile(
    r"""://
    (?P<login> [^\s/?\#"<>]* @ | [^\s/?\#"<>:@\[]* : (?!\d+[/?\#]) [^\s"<>@]{1,200} @ (?: [^\s/?\#"<>]* @ )? )?
    (?P<host> [^\s/?\#"'<>]* )
    (?P<path> [^\s?\#"'<>]* )
    (?P<query> [^\s"'<>]* )""",
    re.VERBOSE,
)
_QUERY_FIELD = re.compile(r"(?<=[?&#;])([^=&#;]+=)?([^&#;]+)")
_KEY_FIELDS = ("key", "sig", "signature", "x-amz-signature", "x-goog-signature")
# What follows one of these words in a path or a query is an identifier and no secret, however random it looks.
_NAMING = re.compile(
    r"(account|agent|app|archive|assistant|blob|build|checkpoint|commit|dataset|deployment|endpoint|engine|function|"
    r"instance|job|model|org|pipeline|project|raw|ref|resolve|rev|revision|run|sha|snapshot|space|tree|version|voice|"
    r"workspace)s?([_-]?(id|name))?|serving-endpoints|id",
    re.IGNORECASE,
)
_PLAIN_USER = re.compile(r"[a-z_.-]{1,15}")
# Punctuation after a URL belongs to the sentence.
_CLOSING = ".,:;)"


def replace_in_urls(text: str, replace: Replace) -> str:
    if "://" not in text:
        return text

    def in_url(url: re.Match[str]) -> str:
        login = _in_login(url["login"][:-1], replace) + "@" if url["login"] else ""
        query = _QUERY_FIELD.sub(lambda field: _in_query_field(field, replace), url["query"])
        return f"://{login}{url['host']}{_in_path(url['path'], replace)}{query}"

    return _URL.sub(in_url, text)


def _in_login(login: str, replace: Replace) -> str:
    user, colon, password = login.partition(":")
    # Many services take the key as the user, with no password or a fixed one.
    if looks_like_key(user) or (user and not password and not _PLAIN_USER.fullmatch(user)):
        user = replace(user)
    if password:
        password = replace(password)
    return user + colon + password


def _in_path(path: str, replace: Replace) -> str:
    segments = path.split("/")
    changed = segments[:1]
    for before, segment in itertools.pairwise(segments):
        value = segment.rstrip(_CLOSING)
        if value and HIDDEN not in value and _is_key_in_path(before, unquote(value)):
            changed.append(replace(value) + segment[len(value) :])
        else:
            changed.append(segment)
    return "/".join(changed)


def _is_key_in_path(before: str, segment: str) -> bool:
    if _NAMING.fullmatch(before):
        return False
    # The segment after /token/ or /auth/ may as well be `v1` or `completions`.
    is_announced = before.lower() in ("key", "keys") or is_telling(before)
    return looks_like_key(segment) or (is_announced and len(segment) >= 6 and not segment.isalpha())


def _in_query_field(field: re.Match[str], replace: Replace) -> str:
    name, value = (field[1] or "").removesuffix("="), field[2].rstrip(_CLOSING)
    is_named = name.lower() in _KEY_FIELDS or holds_secret(name, value)
    if value and (is_named or (looks_like_key(unquote(value)) and not _NAMING.fullmatch(name))):
        return (field[1] or "") + replace(value) + field[2][len(value) :]
    return field[0]
