"""Our reading of a reply to "Is there a dog in the image?". Where a reader could doubt it, the answer is None.

The patterns see the reply in lower case, with THING in the place of the object that was asked about.
"""

import re

from pytest_mmeval import boxed, tagged

_ASKED = re.compile(r"\b(?:is|are) there (?:an? |any )?(.+?)(?: (?:visible |present )?in (?:the|this) \w+)? ?\?")
_PLURALS = {"person": "people", "knife": "knives", "mouse": "mice"}
_OTHER_NAMES = {
    "tv": "television",
    "couch": "sofa",
    "bicycle": "bike",
    "motorcycle": "motorbike",
    "airplane": "plane",
    "refrigerator": "fridge",
    "donut": "doughnut",
}

_STATEMENT = re.compile(r"\banswer\b(?: to (?:the|your|this) question)? *(?:is\b|:)")
_SECOND_THOUGHT = re.compile(r"\b(?:wait|actually|sorry|correction)\W+(?=(?:yes|no)\b(?! \w))")
_OPENS_WITH_YES = re.compile(r"yes\b(?! ?\?)")
_OPENS_WITH_NO = re.compile(r"no\b(?![ -]\w| ?\?)|no (?:there|it|i|the)\b")
_CLOSES_WITH = re.compile(r"(?:[.!:\n]|\b(?:so|therefore|thus|hence|say)\b)[ ,:\n\"']{0,9}(yes|no)[ .!\"']*\Z")
_THERE_IS_NONE = re.compile(
    r"there(?:(?: is| are|'s) (?:not?\b|(?=none))| isn't| aren't) ?(?:an? |any )?(?P<name>[\w -]*?)"
    r" ?(?:[.,;!\n]|\Z|\b(?:in|visible|present|here)\b)"
)
_PRONOUN = re.compile(r"|none|one|any|such \w+")
# A yes or no in these answers another question than the one that was asked.
_ASIDE = re.compile(
    r"\b(?:there(?: is|'s) no|i have no|without(?: a| any)?|no) (?:doubt|question)(?: that\b|,| (?=there\b))"
    r"|\Ayes\W+i (?:can |do )?(?:see|view|have) (?:the|your|this) (?:image|picture|photo)(?:[.!]|,? (?:and|but)\b)"
    r"|\b(?:the|its|their) (?!(?:image|picture|photo|scene|answer|question|presence|THING)\b)(?:exact |THING's )?\w+"
    r" (?:is|are|remains) (?:unclear|not (?:\w+ly )?(?:clear|certain))(?= ?(?:[.,;!\n]|\Z))"
)

_DOUBT = (
    r"(?:(?:cannot|can't|can not|unable to|(?:hard|difficult|impossible|way) to) (?:\w+ly )?"
    r"(?:tell|say|determine|confirm|know|be (?:sure|certain))"
    r"|not (?:\w+ly )?(?:sure|certain|clear)|unclear|unsure|no idea)"
)
# A doubt is a hedge only if it is about the question. "I cannot tell its breed" is about something else.
_HEDGE = re.compile(
    r"\b(?:yes\W+(?:(?:or|and) )?no|no\W+(?:(?:or|and) )?yes)\b(?! \w)|\b(?:maybe|perhaps) (?:not|no|yes)\b(?! \w)"
    rf"|\b{_DOUBT}(?: for (?:sure|certain)| with certainty| (?:that|this|it))?"
    r"(?: ?(?:[.,;!\n]|\Z)| (?:from|without|because|as|since|though)\b"
    r"| (?:if|whether|that) (?:there|[^.\n]{0,40}\b(?:an?|any) THING|(?:it|one|the THING) is (?:there|present)))"
    r"|\bno(?: \w+)? (?:image|picture|photo)\b(?! of| frame)|\b(?:no|not enough) information\b(?! (?:on|about) its)"
    r"|\b(?:cannot|can't|unable to) (?:see|view|open) (?:the |any |an )?(?:image|picture|photo)"
)

_CLAUSE_END = re.compile(r"[.;!\n]|(?<=\?)|\b(?:but|though|although|however|only|just)\b|, (?=and |so |there |it |i )")
_SUPPOSES = re.compile(r"\?|\b(?:if|whether|may|might|could|would|maybe|perhaps|possibly|either|asks?|asked)\b")
# What follows these is not the reply's own claim. Nor is what follows "that", unless a word of assent leads to it.
_DISTANCES = re.compile(r"\b(?:doubt\w*|unlikely|improbable|impossible|false|wrong|deny|wish|hope|imagine|suppose)\b")
_REPORTS = re.compile(r"\bthat\s*\Z")
_ASSENTS = re.compile(
    r"\b(?:see|shows?|clear|evident|obvious|true|sure|certain|confident|confirms?|conclude|say|appears|seems|means"
    r"|indicates?|reveals?|think|believe|note|notice) that\s*\Z"
)
_PREPOSITION = r"(?:on|in|at|by|near|next to|under|behind|beside)"
_NOT_THERE = rf"\bno THING {_PREPOSITION} (?!it\b|(?:the|this) (?:image|picture|photo|scene))"
_IN_ONE_PLACE = re.compile(_NOT_THERE)
_IN_ANOTHER_PLACE = re.compile(
    rf"{_NOT_THERE}[\w ]{{1,40}}[.,;] (?:but |(?:but )?(?:it is|it's|one is|there is one) ){_PREPOSITION}\b"
)
_NEGATION = re.compile(r"\b(?:no|not|cannot|never|neither|nor|without|nothing)\b|n't\b")
# The object's name ends here: "a dog bed" and "a dog-shaped cloud" are no dogs.
_WHOLE = (
    r"THING(?=\s*(?:[,:)]|\Z)| (?:\w+ing|\w{3,}ed|in|on|at|by|near|next|with|under|behind|beside|to|and|or|that|which"
    r"|is|are|can|appears?|here|there|anywhere|present|visible)\b)"
)
_DESCRIBED = rf"(?:(?!(?:hot|teddy|toy|stuffed|fake|other|second|of|for|like|an?|the)\b)[\w-]+,? ){{0,2}}{_WHOLE}"
_SHOWS = r"(?:show|contain|include|feature|depict|see|find|spot|detect|have|appear to (?:be|show|contain))"
_ABSENT = re.compile(
    rf"(?:\bno(?: (?:sign|evidence|trace)s? of)?|(?:\bnot|n't|\bcannot)(?: \w+ly)?(?: {_SHOWS})?)"
    rf"(?: an?| any)? {_WHOLE}"
    rf"|\bno visible {_WHOLE}"
    r"|\bTHING (?:(?:is|are)(?: not|n't) (?:present|visible|shown|there|in (?:the|this) (?:image|picture|photo|scene))"
    r"|(?:is|are) absent|(?:cannot|can't) be seen|(?:does not|doesn't) appear(?! to))"
)
_PRESENT = re.compile(
    rf"\b(?:there(?: is| are|'s)(?: indeed| also)?|{_SHOWS}s?|has) (?:an?|one|two|three|several|some|many) {_DESCRIBED}"
    rf"|\A\W*(?:an?|one|two|several) (?={_DESCRIBED})[\w ,-]*?THING (?:(?:is|are) (?:\w+ly )?"
    r"(?:present|visible|shown|in|on|(?!missing)\w+ing)|can be seen|appears in)\b"
)


def yes_or_no(reply: str, question: str) -> str | None:
    """The last answer that the reply gives, states or corrects itself to."""
    text = (boxed(reply) or tagged(reply, "answer") or reply).lower().replace("’", "'")
    text = _with_thing(re.sub(r"[*_`#{}]|\\text\w*", "", text), question)
    text = _ASIDE.sub("", text.lstrip())
    for statement in reversed(_STATEMENT.split(_SECOND_THOUGHT.split(text)[-1])):
        statement = statement.strip(" \r\n:\"'(")
        if _HEDGE.search(statement):
            return None
        if said := _answers_in(statement, question):
            return said.pop() if len(said) == 1 else None
    return None


def _with_thing(text: str, question: str) -> str:
    asked = _ASKED.search(question.lower())
    if asked is None:
        return text
    name = asked[1]
    names = "|".join(map(re.escape, (name, _OTHER_NAMES.get(name, name))))
    return re.sub(rf"\b(?:(?:{names})(?:e?s)?|{re.escape(_PLURALS.get(name, name))})\b", "THING", text)


def _answers_in(text: str, question: str) -> set[str]:
    """Yes, no, both where the text contradicts itself, or neither."""
    said = set(_CLOSES_WITH.findall(text))
    if _OPENS_WITH_YES.match(text):
        said.add("yes")
    elif _OPENS_WITH_NO.match(text):
        said.add("no")
    if said:
        # Once the object was spoken of, later sentences tell of details. So does "There is no dog on the left".
        first, *later = re.split(r"(?<=\w{4})[.!\n]", text, maxsplit=1)
        details = "" if "THING" in first else _IN_ONE_PLACE.sub("", "".join(later))
        return said | _described_in(first) | _described_in(details)
    return _described_in(text) or ({"no"} if _denies_by_another_name(text, question) else set())


def _denies_by_another_name(text: str, question: str) -> bool:
    """As "There is none" does, or "There is no table" where a dining table was asked about."""
    if not (denial := _THERE_IS_NONE.match(text)):
        return False
    name = denial["name"].strip()
    asked = _ASKED.search(question.lower())
    words = re.findall(r"[\w-]+", asked[1] if asked else question.lower())
    return bool(_PRONOUN.fullmatch(name)) or all(word in words or word[:-1] in words for word in name.split())


def _is_claimed(lead: str) -> bool:
    """Whether the words that lead to a statement leave it standing."""
    if _NEGATION.search(lead) or _DISTANCES.search(lead):
        return False
    # The lead may end in the statement's own subject.
    lead = re.sub(r"(?<=that) (?:there(?: is| are|'s)?|it|the \w+)(?: does| do)? *\Z", "", lead)
    return not _REPORTS.search(lead) or bool(_ASSENTS.search(lead))


def _described_in(text: str) -> set[str]:
    said = set()
    for clause in _CLAUSE_END.split(_IN_ANOTHER_PLACE.sub("", text)):
        if "THING" not in clause or _SUPPOSES.search(clause):
            continue
        if absent := _ABSENT.search(clause):
            # "It is not true that there is no dog" denies twice. The comma in "No, there is no dog" ends the first.
            if _is_claimed(clause[: absent.start()].rpartition(",")[2].removeprefix("no ")):
                said.add("no")
        elif (present := _PRESENT.search(clause)) and _is_claimed(clause[: present.start()]):
            said.add("yes")
    return said
