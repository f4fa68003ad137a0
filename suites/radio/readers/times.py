"""Times, in the spellings that people and programs give them."""

import math
import re

_NUMBER = r"\d+(?:[.,]\d+)?"
CLOCK = r"\d+(?::\d{1,2}){1,2}(?:[.,]\d+|[:;]\d{2,3})?"
_SECONDS = rf"{_NUMBER} ?(?:sec(?:onde?)?s?|s|\"|''|″)"
_MINUTES = rf"{_NUMBER} ?(?:min(?:ute)?s?|mn|m|['′’])(?: ?{_SECONDS}|\d\d(?:[.,]\d+)?)?"
_UNITS = rf"{_NUMBER} ?ms|{_NUMBER} ?h(?: ?{_MINUTES}| ?{_SECONDS}|\d\d)?|{_MINUTES}|{_SECONDS}"
NOT_FINITE = r"[+-]?(?:nan|inf(?:inity)?)"
# What a time looks like within a line of text. `seconds` has the last word on whether it is one.
TIME = rf"(?:{CLOCK}|{_UNITS}|\d+(?:[.,]\d+)*(?:e[+-]?\d+)?|\.\d+)"
UNKNOWN = r"(?:inconnue?|unknown|none|null|<?n/?a>?|tb[cd]|[?x]+(?:[:.,][?x]+)+|\?+|--:--(?::--)?|…|\.\.\.)"

_IS_UNKNOWN = re.compile(rf"{UNKNOWN}|[-–—]*", re.I)
_PLAIN = re.compile(rf"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?|{NOT_FINITE}", re.I)
_GROUPED = re.compile(r"\d{1,3}([,. '’])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_IS_CLOCK = re.compile(CLOCK)
_IS_UNITS = re.compile(rf"(?:PT)?(?:{_UNITS})", re.I)
_IS_TIME = re.compile("|".join(each.pattern for each in (_PLAIN, _IS_CLOCK, _IS_UNITS, _GROUPED)), re.I)
_DATE = re.compile(r"\b(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{4})\b")
_TIME_IN_TEXT = re.compile(rf"(?<![^\W_]){TIME}(?![^\W_])", re.I)
_PART = re.compile(rf"({_NUMBER}) ?(ms|''|[hms'′’\"″]|)", re.I)
_ASCII = str.maketrans("−．：，", "-.:,")
_SCALES = {"h": 3600, "ms": 0.001} | dict.fromkeys("m'′’", 60) | dict.fromkeys(("s", "''", '"', "″"), 1)


def bare(text: str) -> str:
    """A cell without the brackets, odd spaces and spreadsheet guards around a time."""
    if text.replace(".", "").isdigit():
        return text
    return " ".join(text.translate(_ASCII).split()).strip("[]() \u200b\ufeff").lstrip("'~≈")


def is_unknown(text: str) -> bool:
    return not text[:1].isdigit() and bool(_IS_UNKNOWN.fullmatch(bare(text)))


def is_time(text: str) -> bool:
    """Whether this is meant as a time, valid or not."""
    return bool(_IS_TIME.fullmatch(bare(text)))


def has_times(text: str) -> bool:
    """Whether a line has a clock, two times, or a time at its start. A title's date or number is not enough."""
    text = _DATE.sub(" ", text[:1000].translate(_ASCII)).lstrip(' \t[("-*•')
    times = list(_TIME_IN_TEXT.finditer(text))
    return len(times) > 1 or any(time.start() == 0 or ":" in time[0] for time in times)


def seconds(text: str, unit: float = 1) -> float:
    """`unit` is what a bare number counts, in seconds. A clock of two parts is minutes and seconds."""
    text = bare(text)
    if _PLAIN.fullmatch(text):
        value = float(text.replace(",", ".")) * unit
    elif _IS_CLOCK.fullmatch(text):
        value = _clock(text)
    elif _IS_UNITS.fullmatch(text):
        value, scale = 0.0, 1.0
        for number, name in _PART.findall(text):
            scale = _SCALES[name.lower()] if name else scale / 60
            value += float(number.replace(",", ".")) * scale
    elif grouped := _GROUPED.fullmatch(text):
        value = float(text.replace(grouped[1], "").replace(",", ".")) * unit
    else:
        raise ValueError(f"{text[:40]!r} is not a time. Write seconds, MM:SS or HH:MM:SS.mmm")
    if not math.isfinite(value):
        raise ValueError(f"{text[:40]} is not a finite number")
    return round(value, 9)


def _clock(text: str) -> float:
    parts = re.split("[:;]", text.replace(",", "."))
    if len(parts) > 2 and len(parts[-1]) == 3 and parts[-1].isdigit():
        parts[-2:] = [f"{parts[-2]}.{parts[-1]}"]
    if len(parts) > 3 or ";" in text:
        raise ValueError(f"{text} counts frames, at a rate that the file does not give. Write HH:MM:SS.mmm")
    numbers = [float(part) for part in parts]
    # Rounding 59.9996 writes 60.000.
    if numbers[-1] > 60 or any(number >= 60 for number in numbers[1:-1]):
        raise ValueError(f"{text} has more than 59 minutes or seconds")
    return sum(number * 60**place for place, number in enumerate(reversed(numbers)))
