"""The offline judge: what it accepts for good, and what it leaves to a model."""

import itertools
import json
import re
import unicodedata

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pytest_mmeval import boxed
from suites.crate.grading import by_rules
from suites.crate.latex import in_box, plain
from suites.crate.names import same_artist, same_title
from suites.crate.release import Release


def pairs(table):
    return [tuple(line.strip().split(" | ")) for line in table.strip().splitlines()]


# What the model said | what the dataset has
SAME_ARTIST = pairs("""
    nirvana | Nirvana (2)
    Mulu and Kibir | Mulu (3) / Kibir (12)
    The Beatles | Beatles, The
    Beatles | The Beatles
    The Wailers | Wailers, The (2)
    The Who & The Kinks | Who, The / Kinks, The
    Die Ärzte | Ärzte, Die
    Tyler the Creator and Kali | Tyler, The Creator Feat. Kali
    the the | The The
    The The | The, The
    Bjork | Björk
    Trentemoller | Trentemøller
    Milosc | Miłość
    Die Aerzte | Die Ärzte
    STRASSE | Straße
    ΆΛΚΗΣ | Άλκης
    Кино | Kino = Кино
    Guns and Roses | Guns N' Roses
    Simon and Garfunkel | Simon & Garfunkel
    Garfunkel and Simon | Simon & Garfunkel
    Crosby, Stills, and Nash | Crosby, Stills & Nash
    Ann ft. Bob | Ann Featuring Bob
    Ann (feat. Bob) | Ann Feat. Bob
    Ann w/ Bob | Ann With Bob
    Ann × Bob | Ann x Bob
    Ann versus Bob | Ann Vs. Bob
    Ann & Bob | Ann Et Bob
    Ann and Bob | Ann • Bob
    City Orchestra, Ann | City Orchestra Conducted By Ann
    Mark E Smith and Ann | Mark E. Smith & Ann
    REM | R.E.M.
    ACDC | AC/DC
    Kesha | Ke$ha
    Jay Z | Jay-Z*
    Various Artists | Various
    V/A | Various
    Stanley Bros. | The Stanley Brothers
    !!! | !!!
    ＡＢＢＡ | ABBA
""")
OTHER_ARTIST = pairs("""
    Nirvana UK | Nirvana (2)
    Blink | Blink-182
    Maroon | Maroon 5
    The | The The
    The Tyler Creator | Tyler, The Creator
    Ann | Ann & Bob
    Ann & Bob & Cy | Ann & Bob
    Ann or Bob | Ann & Bob
    Mark A Smith | Mark E Smith
    Mark Smith | Mark E Smith
    Lil Nas & Bob | Lil Nas X & Bob
    Malcolm | Malcolm X
    DC/AC | AC/DC
    Hank Williams | Hank Williams Jr.
    Unknown | Various
    ??? | !!!
    Ария | Кино
    杏里 | 余婷
""")
SAME_TITLE = pairs("""
    Hits, Volume 1 | Hits Vol. 1
    Hits vol.IV | Hits (Vol. 4)
    Hits Part One | Hits Pt. I
    Zeppelin 2 | Zeppelin II
    Symphony #9 | Symphony No. 9
    Suite no 2 | Suite N°2
    Knockin Boots | Knockin’ Boots
    Rock & Roll | Rock 'n' Roll
    Salt and Static | Salt & Static
    One Side b/w Other | One Side / Other
    One Side and Other | One Side/Other
    Predator: Easy Meat | Predator - Easy Meat
    Wall | The Wall
    The Wall | Wall, The
    10000 Days | 10,000 Days
    Dark 2 | Dark²
    Salty Clock | Αλμυρό Ρολόι = Salty Clock
    αλμυρο ρολοι | Αλμυρό Ρολόι = Salty Clock
    Sun / Moon | Nap = Sun / Hold = Moon
    теплый иней | Тёплый Иней
    ﾊﾟﾘ | パリ
    شباب 2000 | شَباب ٢٠٠٠
    ÷ | ÷
    ™ | ™
    = | =
    ( ) | ()
    "★" | ★
""")
OTHER_TITLE = pairs("""
    Hits Vol. 2 | Hits Vol. 1
    Hits Vol. 11 | Hits Vol. 1
    Hits Vol. II | Hits Vol. I
    Hits | Hits Vol. 1
    Hits Vol. 12 | Hits Vol. 1 & 2
    Hits Vol. III | Hits Vol. I & II
    Hits | Hits (2)
    15 | 1.5
    Хиты | Хиты = Hits Vol. 2
    E | E = MC²
    5 | 2 + 2 = 5
    Sonata in C | Sonata in C#
    Sonata in B | Sonata in B♭
    Dance Me | Dance With Me
    Love | Love And
    Love Theft | Love And Theft
    Blue | Blue+
    × | ÷
    ... | ?
    Ace ♠ | Ace ♥
    バス | パス
    दिल | दाल
    黒盤 | 白盤
    사랑 | 사람
""")


def test_artists():
    assert [pair for pair in SAME_ARTIST if not same_artist(*pair)] == []
    assert [pair for pair in OTHER_ARTIST if same_artist(*pair) or same_artist(*pair[::-1])] == []


def test_titles():
    assert [pair for pair in SAME_TITLE if not same_title(*pair)] == []
    assert [pair for pair in OTHER_TITLE if same_title(*pair) or same_title(*pair[::-1])] == []


def judged(answer, artist, album, **row):
    return tuple(by_rules(answer, Release.of({"artist": artist, "album": album, **row})).values())


@pytest.mark.parametrize(
    ("answer", "artist", "album", "matches"),
    [
        ("Ravel - Ann - Suite - Live", "Ravel - Ann", "Suite - Live", (True, True)),
        ("Ravel - Ann - Other", "Ravel - Ann", "Suite - Live", (True, False)),
        ("Bob - Suite - Live", "Ravel - Ann", "Suite - Live", (False, True)),
        ("Jay-Z—Blue", "Jay-Z", "Blue", (True, True)),
        ("Jay-Z-Blue", "Jay-Z", "Blue", (True, True)),
        ("Ann -- “Blue”", "Ann", "Blue", (True, True)),
        ("Stand By Me by Ann", "Ann", "Stand By Me", (True, True)),
        ("The answer is: **Ann - Blue**.", "Ann", "Blue", (True, True)),
        ("This Is Ann - Blue", "This Is Ann", "Blue", (True, True)),
        ("Ann - Self-Titled", "Ann (2)", "Ann", (True, True)),
        ("Ann - Self-Titled", "Ann", "Blue", (True, False)),
        ("Ann - -", "Ann", "-", (True, True)),
        ("Ann", "Ann", "Ann", (True, False)),
        ("Blue", "Ann", "Blue", (False, True)),
        ("Blue - Ann", "Ann", "Blue", (False, False)),
        ("Ann - Red - Blue", "Ann", "Blue", (True, False)),
        ("Ann - Red or Bob - Blue", "Ann", "Blue", (True, False)),
        ("It is not Ann - Blue", "Ann", "Blue", (False, True)),
        (" - ", "!!!", "?", (False, False)),
        ("", "Ann", "Blue", (False, False)),
        pytest.param("Ann - " * 20_000, "Ann", "Blue", (True, False), id="a loop"),
    ],
)
def test_an_answer_is_cut_once(answer, artist, album, matches):
    assert judged(answer, artist, album) == matches


def test_every_shape_of_a_row_gives_the_same_release():
    credits = [
        {"name": "Ann Lee (2)", "anv": "A. Lee", "join": "Con"},
        {"name": "Bobs, The", "anv": "Бобы", "join": ""},
    ]
    as_columns = {key: [credit[key] for credit in credits] for key in credits[0]}
    for artist in (credits, json.dumps(credits), as_columns):
        for said in ("Ann Lee and The Bobs", "A. Lee, Бобы", "A. Lee con the Bobs"):
            assert judged(f"{said} - 1989", artist, 1989.0) == (True, True)
    assert judged("Ann & Bob - Blue", ["Ann", "Bob (2)"], "Blue") == (True, True)
    assert judged("Annie - Blue", "Ann", "Blue", artist_variations=["A.", "Annie"]) == (True, True)
    assert judged("[unknown] - 0", "[unknown]", 0) == (True, True)


def test_latex_is_read_as_it_would_be_typeset():
    typeset = {
        r"\text{Ann \& Bob} \; - \; \textit{100\% Blue}": "Ann & Bob - 100% Blue",
        r"\textbf{Bj\"{o}rk}\text{ -- }Caf\'e\ Fran\c{c}ais": "Björk -- Café Français",
        r"Trentem{\o}ller~\textendash{}~Ke\$ha": "Trentemøller – Ke$ha",
        r"AC\DC \lonely": r"AC\DC \lonely",
    }
    assert {latex: plain(latex) for latex in typeset} == typeset


names = st.text(st.characters(categories=["L", "M", "N", "P", "S", "Zs"]), min_size=1, max_size=12) | st.lists(
    st.sampled_from([*"-=/&,{}\\~$+xAI1", "The", "and", "(2)", "Vol.", "by", "Ann"]), min_size=1, max_size=5
).map(" ".join)


@given(names, names)
def test_any_record_is_right_as_the_oracle_writes_it(artist, album):
    assume(artist.split() and album.split())
    release = Release.of({"artist": artist, "album": album})
    assert all(by_rules(plain(boxed(in_box(f"{release.printed_artist} - {album}"))), release).values())


@given(
    st.lists(st.text("абвгдαβγδ黒盤森あかさאבגدبت사랑कमल", min_size=1, max_size=6), min_size=2, max_size=2, unique=True)
)
def test_different_names_in_other_scripts_never_match(two):
    assert not same_artist(*two)
    assert not same_title(*two)


@given(names, st.integers(0, 120), st.integers(0, 120))
def test_volumes_match_only_their_own_number(title, said, expected):
    assert same_title(f"{title} Volume {said}", f"{title} Vol. {expected}") == (said == expected)


def without_accents(text):
    return "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))


def as_a_person_writes(release, joiner, name="name"):
    artists = [re.sub(r" \(\d+\)$", "", artist[name] or artist["name"]) for artist in release["artists"]]
    return f"{joiner.join(artists)} - {release['title']}"


def flattened(release):
    return " ".join(f"{artist['name']} {artist['join']}" for artist in release["artists"]).replace(" ,", ",")


@pytest.fixture(scope="module")
def releases(reference):
    return [json.loads(line) for line in (reference / "discogs/releases.jsonl").read_text("utf-8").splitlines()]


def test_real_records_are_accepted_as_a_person_writes_them(releases):
    spellings = [
        (flattened, lambda r: without_accents(as_a_person_writes(r, " and ")).lower().replace(" & ", " and ")),
        (flattened, lambda r: as_a_person_writes(r, " & ").upper().replace(" AND ", " & ").replace(" - ", " – ")),
        (lambda r: r["artists"], lambda r: as_a_person_writes(r, ", ", "anv").replace("'", "’")),
    ]
    for artist_of, write in spellings:
        refused = [write(r) for r in releases if not all(judged(write(r), artist_of(r), r["title"]))]
        assert len(refused) <= 0.01 * len(releases), refused


def test_a_real_record_with_other_names_is_refused(releases):
    """Against the nearest records by artist and by title, which are the likeliest to be confused."""
    distinct = {re.sub(r"\W", "", as_a_person_writes(r, " ").casefold()): r for r in releases}.values()
    orders = (sorted(distinct, key=key) for key in (lambda r: as_a_person_writes(r, " "), lambda r: r["title"]))
    neighbours = [pair for order in orders for pair in itertools.pairwise(order)]
    accepted = [(a, b) for a, b in neighbours if all(judged(as_a_person_writes(a, " & "), b["artists"], b["title"]))]
    assert len(accepted) < 0.005 * len(neighbours), accepted
