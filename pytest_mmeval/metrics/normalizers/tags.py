"""Tells a tag, such as [noise] or (laughs), from words that were spoken and written in brackets."""

import regex

# The limit on their length keeps the search linear.
_BRACKETED = regex.compile(
    r"\[[^\[\]]{1,60}\]|<[^<>]{1,60}>|\{[^{}]{1,60}\}|【[^【】]{1,60}】|\([^()]{1,60}\)|\*[^*]{1,60}\*"
)
# Ordinary prose has these around its words, so only a known sound makes them a tag.
_PROSE_BRACKETS = "(*"
_MOST_WORDS = 4
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}']*")
# A time stamp or two, a token of Whisper's, a subtitle's markup or a speaker's number.
_TIME = r"\d+(?::\d\d)+(?:[.,]\d+)?"
_MARKUP = regex.compile(rf"\[ ?{_TIME}(?: ?-+>? ?{_TIME})? ?\]|<{_TIME}>|<\|.*\|>|<\w+ \w+=.*>|.(?:speaker|spk) ?\d+.")
# Tags that have no word for a sound, or too many words.
_PHRASES = regex.compile(
    r"(?:no|non|end of)[ -](?:speech|audio|sound)|(?:speak(?:s|ing) )?(?:in )?(?:a )?foreign language"
    r"|sounds? of (?:an? )?\p{L}+(?: \p{L}+)?|background (?:talk|speech|voices|conversation|sounds?)"
)

_SOUNDS = regex.compile(
    "|".join(
        [
            # English
            r"(?:laugh|cough|sigh|gasp|groan|grunt|sniff|snort|yawn|scream|shout|cheer|whisper|moan)(?:s|ing)?",
            r"(?:bark|beep|buzz|chirp|click|knock|ring|sing|bang|honk|crash|creak|thud|roar|growl)(?:s|ing)?",
            r"(?:chuckl|giggl|sneez|mumbl|whistl|rustl|exhal|inhal|sniffl|snor|chim|rumbl|paus)(?:e|es|ing)",
            r"laughter|applause|applauds?|applauding|clap(?:s|ping)?|sob(?:s|bing)?|hum(?:s|ming)|cries|crying",
            r"noises?|music|silence|static|crosstalk|chatter|chattering|footsteps|throat|breath(?:s|es|ing)?",
            r"inaudible|unintelligible|indistinct|indiscernible|unclear|overlap|overlapping|blank|bleep|lipsmack",
            r"speaking|speaks|typing|slams|blowing|revving|thunder|sirens?|gunshots?|scoffs|stammers|stutters",
            r"closes|opens|plays|playing",
            r"(?:clack|clink|clank|clang|clatter|ding|hiss|screech|squeak|squeal|splash|thump|murmur|howl)(?:s|ing)",
            r"(?:rattl|crackl|jingl|sizzl|blar|gurgl|wheez)(?:es|ing)|whirs|whirring|shatter(?:s|ing)|meow(?:s|ing)",
            # German and Dutch
            r"musik|applaus|beifall|lacht|lachen|gelächter|hustet|husten|seufzt|räuspert|räuspern|geräusche?|stille",
            r"unverständlich|muziek|gelach|hoest|zucht|stilte|onverstaanbaar",
            # French, Spanish, Portuguese and Italian
            r"musique|rires?|rit|applaudissements|bruits?|toux|tousse|soupirs?|m[uú]sica|risas?|risos|risadas?|ríe",
            r"aplausos|ruido|ruído|tos|tose|tosse|suspiros?|silencio|silêncio|ininteligible|inaudível",
            r"risat[ae]|ride|applausi|rumore|silenzio",
            # Polish, Czech, Russian, Ukrainian and Turkish
            r"muzyka|śmiech|oklaski|hudba|smích|potlesk|музыка|смех|сме[её]тся|аплодисменты|шум|кашель|вздыхает",
            r"тишина|неразборчиво|музика|сміх|оплески|müzik|alkış(?:lar)?|gülüşmeler|güler|kahkaha",
            # Arabic, Hebrew, Hindi, Vietnamese, Indonesian and Korean
            r"موسيقى|ضحك|تصفيق|מוזיקה|צחוק|संगीत|हंसी|तालियां|nhạc|cười|tertawa|음악|웃음|박수|기침|한숨|소음|잡음",
        ]
    )
)
# These are a sound only together: a thing, and what it does.
_SOURCE = (
    r"(?:people|crowd|audience|man|men|woman|women|child|children|kid|baby|voice|all|both|door|window|engine|motor|car"
    r"|truck|bus|train|plane|traffic|tire|tyre|horn|water|rain|wind|wave|fire|tap|shower|toilet|kettle|phone|bell"
    r"|alarm|clock|keyboard|machine|radio|tv|television|dishes|glass|paper|chair|dog|cat|bird|horse|gun|camera|song)s?"
)
_ACTIONS = (
    r"(?:start|shut|stop|run|talk|pass|blow|flow|pour|drip|fall|tick|flush|boil|break|lock|sound|approach|continue"
    r"|end|fade|rev|idle|fire|vibrate|call|chat|yell|wail|exclaim|burn|lap|flap|open|close|drive|tap|roll|patter)"
)
_DOING = regex.compile(
    rf"(?:\p{{L}}+ ){{0,2}}{_SOURCE} (?:{_ACTIONS}(?:e?s|\p{{L}}?ing)|(?:continu|fad|idl|fir|vibrat|clos|driv)ing)"
    r"(?: (?:\p{L}+ly|up|off|on|away|over))?"
)
_FAR_OFF = regex.compile(r" in (?:the )?(?:background|distance)\Z")
# In a script without spaces a sound is part of a run of letters, and so is a whole sentence.
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_UNSPACED_SOUNDS = regex.compile(
    r".{0,3}(?:笑い?|[笑掌歌][声聲]|笑い声|音[乐樂楽]|拍手|鼓掌|咳嗽?|咳払い|[噪雑杂雜静靜無]音|[叹嘆][气氣]|ため息|沈黙|沉默)"
    r"|(?:เสียง)?(?:เพลง|ดนตรี|หัวเราะ|ปรบมือ)"
)
_LONGEST_UNSPACED_TAG = 3
# These make a phrase of a sound, as in "(I love music)".
_OF_A_SENTENCE = regex.compile(
    r"(?:i|you|we|he|she|it|they|that|there)(?:'\w+)?|the|this|my|your|our|his|her|their|is|are|was|were|not"
    r"|for|from|by|to|with|like|or|such|see|here|thanks|please|ich|wir|ist|der|das|die|mit|je|est|le|les|la|el|es|con|avec"
)


def without_tags(text: str) -> str:
    """For text in lower case, with single spaces."""
    return str(_BRACKETED.sub(_unless_tag, text))


def _unless_tag(found: regex.Match[str]) -> str:
    bracketed = found[0]
    opening, inside = bracketed[0], bracketed[1:-1].strip()
    if _MARKUP.fullmatch(bracketed):
        return " "
    # A phrase may hold a tag. Each level is shorter than the last, so this ends soon.
    spoken = without_tags(inside)
    is_tag = _names_sound(spoken) or (opening not in _PROSE_BRACKETS and _is_label(inside))
    return " " if is_tag else f"{opening}{spoken}{bracketed[-1]}"


def _names_sound(inside: str) -> bool:
    if _UNSPACED_SOUNDS.fullmatch(inside) or _PHRASES.fullmatch(inside):
        return True
    inside = _FAR_OFF.sub("", inside)
    words = _WORD.findall(inside)
    if not words or len(words) > _MOST_WORDS or any(map(_OF_A_SENTENCE.fullmatch, words)):
        return False
    return any(map(_SOUNDS.fullmatch, words)) or bool(_DOING.fullmatch(inside))


def _is_label(inside: str) -> bool:
    """One word, as in <unk> or [vocalized-noise]. Each corpus has its own, so no list could hold them."""
    if _UNSPACED.search(inside):
        return len(inside) <= _LONGEST_UNSPACED_TAG
    is_sentence = " " in inside or inside.endswith((".", "!", "?"))
    return not is_sentence and bool(_WORD.match(inside.lstrip("/\\+*_")))
