"""Numbers in figures: what changes their meaning is kept, and what is only a way of writing them goes."""

import regex

from pytest_mmeval.answers.language_codes import Language

# These write 4,500.25, and the others 4.500,25.
_WITH_DECIMAL_POINT = regex.compile(
    "en|zh|ja|ko|th|my|km|he|ar|fa|ur|hi|bn|ta|te|ml|kn|mr|gu|pa|or|ne|si|tl|fil|sw|am|so|ha|yo|ig|ga|cy|mt"
)
# Spanish has either, depending on the country. Malay is not Indonesian in this, though they are one family.
_WITH_EITHER = ("es", "ms")


def _grouped_by(separators: str) -> regex.Pattern[str]:
    # Groups of two are India's, as in 1,00,000.
    groups = rf"(?:,\d\d){{0,5}}([{separators}])\d{{3}}(?:\1\d{{3}}){{0,9}}"
    return regex.compile(rf"(?<!\d[.,]?)[1-9]\d{{0,2}}{groups}(?!\d|\1\d)")


_GROUPED_BY_COMMAS, _GROUPED_BY_POINTS, _GROUPED_BY_EITHER = map(_grouped_by, (",", ". '", ",. "))
# A hyphen is a sign where it starts a number, and not in 5-10, 5 -10, COVID-19 or 3月-5月.
_MINUS = regex.compile(
    r"(?:(?<=^|[\s(\[{\"':=*\p{Sc}\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}])(?<![\d%°].)-|− ?)(?=\p{Sc}?\.?\d)"
)
MINUS = "−"
_MINUS_AFTER_CURRENCY = regex.compile(rf"(\p{{Sc}}){MINUS}")
# Where a space is not the usual separator, 10 000 is still one number.
_SPACE_BEFORE_ZEROS = regex.compile(r"(?<=\d) (?=000(?!\d))")
_DECIMAL_COMMA = regex.compile(r"(?<=\d),(?=\d)")
# Subtitles set a dash before each speaker's turn. Before a letter it can be nothing else, and that shows the custom.
_TURN_IN_WORDS = regex.compile(r"(?:^|[.?!] )- ?\p{L}| -\p{L}")
_TURN_IN_FIGURES = regex.compile(r"(?<=^|[.?!] )-(?=\p{Sc}?\d)")
# Where decimals have a comma, a time may have a point. The words around it tell it from a number.
_CLOCK = r"(?<![\d.,])(?:[01]?\d|2[0-4])\.[0-5]\d(?![.,]?\d)"
_TIME_WITH_POINT = regex.compile(
    rf"{_CLOCK}(?=(?: ?(?:-|bis|und|tot|en) ?{_CLOCK})? ?(?:uhr|uur|h|hod|horas|heures)\b)"
    rf"|(?<=\b(?:um|om|kl|klo|klockan|klokken|kello|ore|alle|godz|godzinie|pukul|jam|saat|las|às)\.? ){_CLOCK}"
    r"(?! ?(?:[\p{Sc}%]|euro|pro[czs]ent))"
)


def with_plain_figures(text: str, language: Language) -> str:
    """Thousands have no separator and decimals have a point. A minus sign is `MINUS`, and comes before a currency."""
    has_decimal_point = _WITH_DECIMAL_POINT.fullmatch(language.family)
    if has_decimal_point:
        grouped = _GROUPED_BY_COMMAS
    else:
        grouped = _GROUPED_BY_EITHER if language.code in _WITH_EITHER else _GROUPED_BY_POINTS
    text = grouped.sub(lambda number: regex.sub(r"\D", "", number[0]), text)
    text = _SPACE_BEFORE_ZEROS.sub("", text)
    if _TURN_IN_WORDS.search(text):
        text = _TURN_IN_FIGURES.sub(" ", text)
    if not has_decimal_point:
        text = _TIME_WITH_POINT.sub(lambda time: time[0].replace(".", ":"), text)
        text = _DECIMAL_COMMA.sub(".", text)
    return str(_MINUS_AFTER_CURRENCY.sub(rf"{MINUS}\1", _MINUS.sub(MINUS, text)))
