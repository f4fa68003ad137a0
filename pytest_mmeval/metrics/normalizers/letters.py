"""One spelling for text that differs only in ways which nobody can hear, and often nobody can see."""

import re
import unicodedata

import regex

from pytest_mmeval.answers.language_codes import Language

from .loops import without_endless_marks

_INVISIBLE = regex.compile(r"[\p{Cf}\p{Default_Ignorable_Code_Point}]+")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f]")
_SIGNS = str.maketrans(
    dict.fromkeys("’‘‛ʼʻʹ`´′", "'")
    | dict.fromkeys("‐‑‒–", "-")
    # Unicode's compatible forms of these are letters.
    | dict.fromkeys("™℠", " ")
    # Arabic's signs for a percentage, a decimal and thousands.
    | {"٪": "%", "٫": ".", "٬": ""}
)
_THIN_SPACE_IN_NUMBER = re.compile(r"(?<=\d)[\u00a0\u2009\u202f](?=\d{3}(?!\d))")
# Or else the compatible form of 1½ would be 11⁄2, and that of 10² would be 102.
_FRACTION_OR_POWER = re.compile(r"(?<=\d)(?=[¼-¾⅐-⅞⁰¹²³⁴-⁹])")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")

# The vowel and recitation marks, and the tatweel. The hamza is no part of this, as it is a consonant.
_ARABIC_MARKS = re.compile("[\u0610-\u061a\u0640\u064b-\u0652\u0656-\u065f\u0670\u06d6-\u06ed]")
_HEBREW_MARKS = re.compile("[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7]")
_CYRILLIC_STRESS = re.compile("(?<=[аеёиоуыэюяієї])[\u0300\u0301]")
_PERSIAN_LETTERS = str.maketrans("يكى", "یکی")
# By language, the letters that are written in two ways.
_SAME_LETTERS = {
    "ar": str.maketrans("ٱ", "ا"),
    "fa": _PERSIAN_LETTERS,
    "ur": _PERSIAN_LETTERS,
    "ro": str.maketrans("şţ", "șț"),
    "ru": str.maketrans("ё", "е"),
}
_DOTLESS_I = str.maketrans("Iİ", "ıi")
# In Vietnamese, the tone of a final oa, oe or uy may stand on either vowel.
_EARLY_TONE = regex.compile(r"([ou])([\u0300\u0301\u0303\u0309\u0323])([aey])\b")


def plain_letters(text: str, language: Language) -> str:
    """In lower case, with single spaces, and with punctuation still there."""
    if not text.isascii():
        text = without_endless_marks(_INVISIBLE.sub("", text))
        text = _FRACTION_OR_POWER.sub(" ", _THIN_SPACE_IN_NUMBER.sub("", text))
        text = unicodedata.normalize("NFKC", text.translate(_SIGNS))
    if language.family in ("tr", "az"):
        text = text.translate(_DOTLESS_I)
    text = _CONTROLS.sub(" ", text.casefold()).translate(_SIGNS)
    if not text.isascii():
        text = _in_one_spelling(text, language)
    return " ".join(text.split())


def _in_one_spelling(text: str, language: Language) -> str:
    text = _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text)
    # Outside Turkish, the small form of İ keeps its dot as a mark.
    text = text.replace("i\u0307", "i")
    text = _CYRILLIC_STRESS.sub("", _ARABIC_MARKS.sub("", text))
    # Yiddish uses the same marks, and there they tell letters apart.
    if language.family != "yi":
        text = _HEBREW_MARKS.sub("", text)
    if language.family == "vi":
        text = _EARLY_TONE.sub(r"\1\3\2", unicodedata.normalize("NFD", text))
    return unicodedata.normalize("NFC", text).translate(_SAME_LETTERS.get(language.family, {}))
