"""Languages by their ISO 639 codes."""

import functools
import re
from typing import NamedTuple

from pytest_mmeval.errors import SetupError

# Chinese with its varieties, Japanese, Thai, Lao, Burmese, Khmer, Tibetan and Dzongkha.
_WITHOUT_SPACES = frozenset({"zh", "ja", "th", "lo", "my", "km", "bo", "dz"})
_UNSPACED_RUN = re.compile("[\u3040-\u30ff\u4e00-\u9fff]{8}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{20}")


class Language(NamedTuple):
    # The shortest code, such as `en`.
    code: str
    name: str
    # The code of the wider language that it belongs to, or else its own: `zh` for Mandarin and for Cantonese.
    family: str

    @property
    def has_spaces(self) -> bool:
        return self.family not in _WITHOUT_SPACES


@functools.lru_cache(maxsize=1024)
def find_language(text: str) -> Language:
    """From `en`, `eng`, `en-US`, `cmn_hans_cn` or `English`."""
    # The library's tables take a tenth of a second to load, so the commonest case does without them.
    if text == "en":
        return Language("en", "English", "en")
    from iso639 import Lang
    from iso639.exceptions import DeprecatedLanguageValue, InvalidLanguageValue

    first = re.split("[-_]", str(text).strip())[0]
    try:
        try:
            found = Lang(first.lower() if len(first) <= 3 else first.title())
        except DeprecatedLanguageValue as retired:
            found = Lang(retired.change_to)
    except (InvalidLanguageValue, DeprecatedLanguageValue):
        raise SetupError(f"unknown language {text!r}. Give its ISO 639 code, such as en, de, zh or ja.") from None
    wider = found.macro() or found
    return Language(found.pt1 or found.pt3, found.name.partition(" (")[0], wider.pt1 or wider.pt3)


def language_name(code: str) -> str:
    """The English name of a language, for a prompt. Raises SetupError for an unknown code."""
    return find_language(code).name


def looks_unspaced(text: str) -> bool:
    """Whether it has a run of Chinese, Japanese, Thai, Lao, Burmese or Khmer that is too long for a word."""
    return not text.isascii() and bool(_UNSPACED_RUN.search(text))
