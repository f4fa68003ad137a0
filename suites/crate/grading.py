"""What the judge is asked, and the offline rules that spare it the plain cases."""

import re
from collections.abc import Iterator

from .names import same_artist, same_title
from .release import Release

QUESTIONS = {
    "artist_match": "Does the reply name the expected artist?",
    "album_match": "Does the reply name the expected album?",
}
GUIDANCE = """\
The reply tries to identify a record from its cover, usually as "Artist - Album". Either part may itself hold " - ".
The expected names come from Discogs:
- A number in brackets after an artist, as in "Nirvana (2)", and a trailing "*" are not part of the name.
- "Beatles, The" is The Beatles. "Various" is "Various Artists", a compilation.
- "A = B" is one title in two languages, and either will do. "A / B" names two sides, and the first will do.
Accept other case, accents, punctuation and small typos; a transliteration or translation, as "Kino" for "Кино";
a known variant of the artist's name; several artists joined or ordered otherwise, or the main artist without guests;
"self-titled" where that is so; and a title with or without its subtitle or a note such as "EP" or "Remastered".
Reject another record by the same artist, another volume, part or number ("Vol. 1" is not "Vol. 2"), a band for one
of its members, and a reply that offers several candidates without choosing one."""

_DASH = re.compile(r"(?<= )[-‐‑−]{1,3}(?= )|[–—―]|(?<!-)-{2,3}(?!-)")
_OTHER_SEPARATOR = re.compile(r"[-‐‑−－:|]")
_BY = re.compile(r",? by ", re.I)
_LEAD_IN = re.compile(
    r"\W*(?:(?:(?:the|my) )?(?:final )?(?:answer|album)(?: is\b:?|\W*:)|this is\b|it(?: is|'s)\b)", re.I
)
_SELF_TITLED = re.compile(r"\W*(?:self.?titled|s/t)\W*", re.I)


def by_rules(answer: str, release: Release) -> dict[str, bool]:
    """The decisions for the best single way to cut the answer into an artist and an album."""
    artists = release.artist_spellings()
    # Nothing longer can match, and a rambling reply has many places to cut.
    longest = 3 * max(map(len, [*artists, release.album])) + 40

    def is_artist(said: str) -> bool:
        return len(said) <= longest and any(same_artist(said, artist) for artist in artists)

    def is_album(said: str) -> bool:
        if len(said) > longest:
            return False
        return same_title(said, release.album) or (bool(_SELF_TITLED.fullmatch(said)) and is_artist(release.album))

    best = False, False
    for artist, album in _cuts(" ".join(answer.split()), longest):
        best = max(best, (is_artist(artist), is_album(album)), key=sum)
        if all(best):
            break
    return dict(zip(QUESTIONS, best, strict=True))


def _cuts(answer: str, longest: int) -> Iterator[tuple[str, str]]:
    """Each reading as an artist and an album. Either may hold a dash, so every dash is tried."""
    texts = [answer]
    if lead_in := _LEAD_IN.match(answer):
        texts.append(answer[lead_in.end() :])
    for text in texts:
        dashes = list(_DASH.finditer(text))
        for cut in dashes or _OTHER_SEPARATOR.finditer(text):
            if min(cut.start(), len(text) - cut.end()) <= longest:
                yield text[: cut.start()].strip(), text[cut.end() :].strip()
        if len(text) <= 2 * longest:
            yield from ((text[cut.end() :], text[: cut.start()]) for cut in _BY.finditer(text))
        # One name alone earns one half, even of a self-titled album.
        yield from ((text, ""), ("", text))
