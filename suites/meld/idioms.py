"""Puts idioms, and words whose meaning depends on their neighbours, in words that the vocabulary has."""

import re
import unicodedata

_THEIR = "(?:his|her|their)"
_USUAL = "(?:the )?(?:average|normal|usual|typical|moderate)"
_SOUND = "(?:pitch|tone|voice|intonation|volume|loudness)"
_CLIP = "(?:clip|recording|utterance|audio|phrase|sentence|sample|segment)"
_STAYS = "(?:is|are|stays?|remains?|fairly|mostly|relatively|quite|very)"
_MOVES = "(?:ris(?:es?|ing)|fall(?:s|ing)?|dip(?:s|ping)?|drop(?:s|ping)?|swell(?:s|ing)?|fad(?:es?|ing))"
_TURNS = r"(?:gets?|getting|grows?|growing|becomes?|becoming)(?: \w+ly)?"
_CHANGES = "(?:variations?|variability|changes?|fluctuations?)"
_UPS_AND_DOWNS = "(?:ups and downs|highs and lows|peaks and (?:valleys|troughs|dips))"

_CONTRACTIONS = {
    r"\bcan(?:'t| not)\b": "cannot",
    r"n't\b": " not",
    r"\b(it|that|he|she|there)'s\b": r"\1 is",
    r"\brather than\b": "than",
}
_ASIDES = {
    r",? (?:on the whole|for the most part|on average|in general|at times|however)\b,?": "",
    rf"\b(?:throughout|across|during|for \w+ of) (?:the|this) (?:\w+ )?{_CLIP}\b": "",
    r"\b\d{1,4}(?:\.\d+)? ?(?:k?hz|hertz|db|decibels|wpm)\b": "",
    rf", not (?:the )?\w+,(?= (?:is|are|pace|{_SOUND})\b)": "",
    r"\blow key\b|\bhigh spirited\b|\bdeep in thought\b": "",
}
_HEDGES = {
    r"\b(?:seems|appears)\b": "is likely",
    r"\b(?:seem|appear)(?:ed|ing)?\b": "are likely",
    r"\b(high|low|fast|slow|quick|loud|quiet|soft|deep|flat|wide|narrow|medium)t? ?ish\b": r"somewhat \1",
    r"\b(?:on|towards?|at) the (\w+(?: \w+)?) side\b": r"somewhat \1",
}
_LEVELS = {
    r"\b(low|lower|high|higher|upper) end\b(?: of \w+ range)?": r"\1",
    rf"\babove {_USUAL}\b": "higher",
    rf"\bbelow {_USUAL}\b": "lower",
    r"\b(?:barely|hardly|scarcely) audible\b|\b(?:barely|just|hardly|no) (?:above|louder than) a whisper\b": "soft",
    rf"\bunder {_THEIR} breath\b": "softly",
    rf"\btop of {_THEIR} (?:voice|lungs)\b": "loudly",
    rf"\btak(?:es?|ing) {_THEIR} time\b": "speaks slowly",
    r"\b(at an? (?:\w+,? ){1,2})clip\b": r"\1pace",
    r"\b((?:pitch|volume|pace) (?:is )?(?:kept |stays )?)up\b(?! and down)": r"\1high",
    r"\b((?:pitch|volume|pace) (?:is )?(?:kept |stays )?)down\b(?! and up)": r"\1low",
    r"\blittle volume(?= ?[,.;]|$| and (?!pitch))": "low volume",
    r"\brang(?:es?|ing)(?= (?:from|between) (?:\w+ ){0,3}(?:moderate|medium|mid)\b)": "is",
}
_MOVEMENT = {
    r"\b(?:little|few|minimal) (?:to|or|if) (?:no|any)\b|\bnext to no\b": "no",
    rf"\b{_UPS_AND_DOWNS}\b(?! in| of)": "intonation",
    rf"\b{_UPS_AND_DOWNS}\b|\b(?:rise|fall)s? and (?:rise|fall)s?(?= of)": "changes",
    rf"\b{_MOVES} and {_MOVES}\b": "varying",
    r"\b((?:pitch|volume)(?: that| which)?(?: \w+ly| does not| never)?) moves?\b": r"\1 varies",
    rf"\b{_TURNS} (?:louder|softer|quieter)\b": "with volume changes",
    rf"\b{_TURNS} (?:higher|lower)\b(?! in)": "with changes",
    r"\b(pitch|volume|loudness) dynamics\b": r"\1 variation",
    r"\bdynamics (?=in|of)": "variation ",
    r"\b(?:ranging|spanning|spans)(?= from| between| widely)": "ranges",
}
# "A level tone" and "an even volume", but "a moderate level" and "even louder".
_STEADINESS = {
    rf"(^|\b(?:a|with|in|{_STAYS}) |, )level(?= {_SOUND}\b)": r"\1steady",
    rf"\b({_STAYS}|and|but) level\b(?! of)": r"\1 steady",
    rf"\b({_STAYS}) even (?=(?:with|as|while|at)\b)": r"\1 steady ",
    r"\beven (?=(?:though|when|if|as|while|more|at|with|(?:high|low|loud|soft|quiet|fast|slow|deep)er)\b)": "",
    rf"\b(?:one|single) (?={_SOUND}\b)": "steady ",
}
# Words that are left out because they came just before.
_ELLIPSES = {
    r"\b(pitch|volume|pace|range)\b((?:(?!pitch|volume|pace|range).){0,60}) one(?= ?[,.;]|$)": r"\1\2 \1",
    r"\bin (?:both|either|each)(?= ?(?:[,.;]|$| and\b))": "in pitch and volume",
    r"\b(variation|variability|range)\b(.{0,60}?)\bthat (?=(?:of|in)\b)": r"\1\2\1 ",
    rf"\b({_CHANGES})( in \w+,? (?:but|and|yet) (?:\w+ )?(?:little|less|more|much|lot)) (?=in\b)": r"\1\2 \1 ",
    r"(?:,|,? and) (the \w+),? (?:is )?(?:too|as well)(?= ?[,.;]|$)": r", as is \1",
}
_REWRITES = [
    (re.compile(idiom), plain)
    for rewrites in (_CONTRACTIONS, _ASIDES, _HEDGES, _LEVELS, _MOVEMENT, _STEADINESS, _ELLIPSES)
    for idiom, plain in rewrites.items()
]


def plainly(text: str) -> str:
    """The text in lower case, without hyphens, Markdown or idioms."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    # A new line parts the items of a list, but not a wrapped sentence.
    text = re.sub(r"\n(?= {0,8}(?:[-*•]|\d\.|[\w ]{1,30}:))", " ; ", text)
    text = text.replace("medium-range", "mid-range")
    text = re.sub(r"\s[-–]\s|--", " — ", text)
    text = " ".join(re.sub(r"[-‐‑–_*`\"“”]", " ", text).split())
    for idiom, plain in _REWRITES:
        text = idiom.sub(plain, text)
    return text
