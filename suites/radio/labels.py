"""When two labels name the same thing."""

import json
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from pytest_mmeval import SetupError, read_text

_AUDIO = "wav|wave|mp3|mp2|m4a|m4b|aac|flac|ogg|oga|opus|aif|aiff|au|caf|wma|mp4|webm|mkv"
AUDIO_NAME = re.compile(rf"\.(?:{_AUDIO})$", re.I)
_EXTENSION = re.compile(rf"\.(?:{_AUDIO}|txt|json|srt|vtt|csv)$", re.I)
_LETTERS = str.maketrans({"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i", "ʼ": "'"})
_ACCENTS = re.compile("[\u0300-\u036f]")
# Plainly numbering: `07.news`, `7) news`, `7 - news`, `07 news`, `news (2)`.
_NUMBERING = re.compile(
    r"^(?:(?:[#\[(]\d{1,3}[\])]?|\d{1,3}\s*[.):_]|\d{1,3}\s+[-–—]|0\d{1,2}(?=[\s-]))[\s._:–—-]*(?=[^\d\s._:–—-])"
    r"|\d{1,3}(?:[.)]|\s+[-–—])\s+)|\s*(?:\(\d{1,2}\)|#\d+)$"
)
# Numbering, or else part of the name: `12 news` and `news 2`, but also `80 seconds` and `speaker 2`.
_LOOSE_NUMBERS = re.compile(r"^\d{1,3}[\s._-]+"), re.compile(r"[\s._-]+\d{1,3}$")


def unaccented(text: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold()))


def plain_name(label: str) -> str:
    """A label without its numbering, and without the folder and extension of a file's name."""
    name = label.strip()
    if _EXTENSION.search(name):
        name = re.split(r"(?<!\d)/|/(?!\d)|\\", _EXTENSION.sub("", name))[-1]
    return _NUMBERING.sub("", name) or label.strip()


def _squeezed(name: str) -> str:
    """Marks stay, as they are the vowels of many scripts."""
    letters = unaccented(name).translate(_LETTERS)
    return "".join(letter for letter in letters if unicodedata.category(letter)[0] in "LNM") or letters


def normalised(label: str) -> str:
    return _squeezed(plain_name(label))


def label_keys(truth: Iterable[str], detections: Iterable[str], aliases: dict[str, str]) -> dict[str, str]:
    """A key for each label, which is the same for those that match.

    A number that may belong to the name is dropped only if the other side has the name without it, and not with.
    """

    def key(name: str) -> str:
        return aliases.get(_squeezed(name), _squeezed(name))

    true_keys = {label: key(plain_name(label)) for label in set(truth)}
    detected_keys = {label: key(plain_name(label)) for label in set(detections)}
    keys = true_keys | detected_keys
    for own, other in ((true_keys, set(detected_keys.values())), (detected_keys, set(true_keys.values()))):
        for label in own:
            if own[label] not in other:
                shorter = (key(number.sub("", plain_name(label))) for number in _LOOSE_NUMBERS)
                keys[label] = next((each for each in shorter if each in other), own[label])
    return keys


def read_aliases(path: Path | None) -> dict[str, str]:
    """From each normalised name in an alias file to one that stands for its whole group."""
    if path is None:
        return {}
    groups: dict[str, set[str]] = {}
    for names in _alias_groups(path):
        joined = {each for name in map(normalised, names) for each in groups.get(name, {name})}
        groups |= dict.fromkeys(joined, joined)
    return {name: min(group) for name, group in groups.items()}


def _alias_groups(path: Path) -> list[list[str]]:
    text = read_text(path)
    if text.lstrip().startswith(("{", "[")):
        return _json_groups(text, path)
    groups = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.strip(",;") and not line.startswith("#"):
            sign = next((sign for sign in (r"=>?|->", r"\t", ": ", ";", r"\|", ",") if re.search(sign, line)), "=")
            names = re.findall(r'"[^"]*"|[^,"]+', line) if sign == "," else re.split(sign, line)
            if sign in (r"=>?|->", ": "):
                # A comma on the right may part names, or belong to one.
                names += [part for name in names[1:] for part in re.split("[,;|]", name)]
            names = [name.strip('" ') for name in names if name.strip('" ')]
            if len(set(names)) < 2:
                raise SetupError(f"{path}, line {number}: expected names that mean the same, as in `news = journal`")
            groups.append(names)
    return groups


def _json_groups(text: str, path: Path) -> list[list[str]]:
    try:
        found = json.loads(text)
    except json.JSONDecodeError as error:
        raise SetupError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from None
    if isinstance(found, dict):
        found = [[name, *others] if isinstance(others, list) else [name, others] for name, others in found.items()]
    for group in found:
        if not isinstance(group, list) or not all(isinstance(name, str) for name in group):
            raise SetupError(f'{path}: expected names, as in {{"news": ["journal", "bulletin"]}}; found {group!r}')
    groups: list[list[str]] = found
    return groups
