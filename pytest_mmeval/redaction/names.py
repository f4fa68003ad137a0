"""Tells from the name of a field, an option or a variable whether its value is a secret."""

import enum
import functools
import re

from .looks import looks_generated, looks_like_key


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# These count at the end of a longer word too, as in PGPASSWORD.
_PASSWORDS = ("password", "passwords", "passwd", "passphrase", "passcode", "secret", "secrets")
_CREDENTIALS = _set("authorization bearer cookie cookies credential credentials creds jwt")
# After one of these words, a key or a token grants access, as in `api_key`.
_OPENING = _set(
    "access account admin api app auth bot client consumer deploy encryption functions hf hub licence license master "
    "oauth private refresh security service session signing subscription"
)
_RUN_TOGETHER = re.compile(f"({'|'.join(sorted(_OPENING))})(keys?|tokens?)$")
_JOINED_ENDING = re.compile(r"(.{2,})(key|token)")
# These end in key or token, but are not two words run together as SPEECHKEY is.
_NOT_JOINED = _set("betoken donkey hockey hotkey jockey lackey lowkey mickey monkey subtoken turkey turnkey whiskey")
# After one of these words, a key, token or pass belongs to the data, as in `answer_key` and `eos_token`.
_HARMLESS = _set(
    "answer answers audio bos cache cls column dedup end eos eot field first foreign gold group id idempotency image "
    "index input join label last lookup mask max media metric min multi must next one output pad partition per primary "
    "prompt public question reference reply row second sep single sort special split start stop target text think "
    "third transcript two unk video"
)
# A name that ends in one of these says something about a secret, and holds none.
_ABOUT = _set(
    "algorithm count dir directory domain enabled endpoint env expiry field file folder format header helper host id "
    "ids length limit method mode name path policy port prefix provider region required scheme scope size sock socket "
    "source timeout ttl type uri url user username var variable version"
)
# A name that starts with one of these is a switch.
_SWITCHES = _set("allow ask disable enable has is no require skip use with without")
_NO_VALUES = _set("true false yes no on off none null auto")
_FIELD_NAME = re.compile(r"[A-Za-z][a-z_. #-]{0,14}")
_SPECIAL_TOKEN = re.compile(r"<[^<>]*>")
# The answers to multiple choices, as in ABDC… or 1A2B3D…, look random.
_ANSWERS = re.compile(r"(?:[A-JT][, ]*)+|1[A-J][, ]*2[A-J](?:[, ]*\d+[A-J])+", re.IGNORECASE)
# Tokens of a model's vocabulary: an id, [CLS], __en__, >>fr<<, en-US or eng_Latn.
_VOCABULARY = re.compile(r"\d{1,6}|\[/?[A-Za-z_]+\]|__\w{1,12}__|>>\w{1,12}<<|[a-z]{2,3}[_-][A-Z][A-Za-z]{1,3}")
# Every name that may hold a secret has one of these in it.
_HINT = re.compile(r"key|token|pass|pw|secret|auth|bearer|cookie|cred|jwt|pat|sas|signature")
_PATH = re.compile(r"(~?/|\.\.?/|[A-Za-z]:\\).*|[\w./-]+\.(json|jsonl|csv|pem|txt|ya?ml)")


class _Secrecy(enum.Enum):
    """How strongly a name suggests that its value is a secret."""

    NOTHING = enum.auto()
    # Such as a bare `key`, which may be C major.
    LITTLE = enum.auto()
    # Such as `speech_key`, `title_key` or `task_token`.
    LIKELY = enum.auto()
    KEY = enum.auto()
    PASSWORD = enum.auto()


def holds_secret(name: str, value: str) -> bool:
    secrecy = _secrecy(name)
    if secrecy is _Secrecy.NOTHING or not value.strip() or value.lower() in _NO_VALUES:
        return False
    if secrecy is _Secrecy.PASSWORD:
        return True
    if _is_path(value) or _SPECIAL_TOKEN.fullmatch(value) or (value.isdigit() and len(value) < 4):
        return False
    if secrecy is _Secrecy.KEY:
        return True
    if _ANSWERS.fullmatch(value) or (name.lower().endswith("token") and _VOCABULARY.fullmatch(value)):
        return False
    if secrecy is _Secrecy.LITTLE:
        return looks_like_key(value)
    return not _FIELD_NAME.fullmatch(value)


def mentions_secret(text: str) -> bool:
    """A quick look. If it is false, no name in the text tells of a secret."""
    return bool(_HINT.search(text.lower()))


def may_hold_secret(name: str) -> bool:
    return _secrecy(name) is not _Secrecy.NOTHING


def is_unmistakable(name: str) -> bool:
    """Such as `password` and `api_key`. A reply may well have a `token`, a `cookie` or a `secret_word`."""
    if not is_telling(name):
        return False
    *earlier, last = _words(name.rpartition(".")[2])
    if last in ("key", "token", "secret", "pass", "pwd", "pw"):
        return bool(earlier)
    return last == "authorization" or last.endswith(_PASSWORDS)


def is_telling(name: str) -> bool:
    """Whether the name alone says that it holds a secret."""
    return _secrecy(name) in (_Secrecy.KEY, _Secrecy.PASSWORD)


def is_about_secret(name: str) -> bool:
    """Such as the `type` and the `user` among credentials."""
    words = _words(name)
    return bool(words) and words[-1] in _ABOUT


def _is_path(value: str) -> bool:
    # A key in base64 may start with a slash.
    return bool(_PATH.fullmatch(value)) and ("." in value or not looks_generated(value.replace("/", "")))


def _words(name: str) -> list[str]:
    words: list[str] = []
    for word in _WORD.findall(name):
        if together := _RUN_TOGETHER.search(word.lower()):
            words += together.groups()
        else:
            words.append(word.lower())
    if words and words[-1] not in _NOT_JOINED and (joined := _JOINED_ENDING.fullmatch(words[-1])):
        words[-1:] = joined.groups()
    return words


@functools.lru_cache(maxsize=4096)
def _secrecy(name: str) -> _Secrecy:
    # Of `extra_headers.Authorization` or a suite's `quiz.tone`, the last part is the field.
    field = name.rpartition(".")[2]
    words = _words(field)
    secrecy = _secrecy_of_words(field, words)
    # An environment variable that ends in KEY or TOKEN is likely a secret, whatever word comes before.
    is_variable = field.isupper() and len(words) > 1 and words[-1] in ("key", "token")
    # MODEL_KEY more often holds a model's name.
    if secrecy is _Secrecy.LITTLE and is_variable and words[-2] != "model":
        return _Secrecy.LIKELY
    return secrecy


def _secrecy_of_words(name: str, words: list[str]) -> _Secrecy:
    if words[-3:] == ["access", "key", "id"]:
        return _Secrecy.KEY
    if not words or words[-1] in _ABOUT:
        return _Secrecy.NOTHING
    if words[0] in _SWITCHES and len(words) > 1:
        is_mentioned = any(word in ("key", "token") or word.endswith(_PASSWORDS) for word in words)
        return _Secrecy.LITTLE if is_mentioned else _Secrecy.NOTHING
    if any(word.endswith(_PASSWORDS) for word in words):
        return _Secrecy.PASSWORD
    *earlier, last = words
    if last == "auth" or _CREDENTIALS.intersection(words):
        return _Secrecy.KEY
    for before, word in zip(earlier, words[1:], strict=True):
        is_singular = word in ("key", "token")
        if (is_singular and before in _OPENING) or (word in ("keys", "tokens") and before in ("api", "access", "auth")):
            return _Secrecy.KEY
    if last in _NOT_JOINED:
        return _Secrecy.LITTLE
    if earlier and earlier[-1] in _HARMLESS:
        return _Secrecy.LITTLE if last in ("key", "keys", "token", "pass", "pwd", "pw") else _Secrecy.NOTHING
    if last in ("pass", "pwd", "pw") and earlier:
        return _Secrecy.KEY
    if last == "token":
        return _Secrecy.KEY if not earlier or name.isupper() else _Secrecy.LIKELY
    if last in ("pass", "pw") or name in ("pwd", "Pwd"):
        return _Secrecy.LIKELY
    if last in ("key", "pat", "sas") and earlier and earlier[-1] != "model":
        return _Secrecy.LIKELY
    return _Secrecy.LITTLE if {"key", "keys", "token", "auth", "signature"}.intersection(words) else _Secrecy.NOTHING
