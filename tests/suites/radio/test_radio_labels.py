import pytest

from pytest_mmeval import SetupError
from suites.radio.labels import label_keys, read_aliases


def same(one, other, aliases=None):
    keys = label_keys([one], [other], aliases or {})
    return keys[one] == keys[other]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("07.l-heure-du-cafe.m4a", "L’Heure du café"),
        ("12_coup-de-coeur.MP3", "Coup de cœur !"),
        ("clips/3 - Straße.wav", "STRASSE"),
        ("me\u0301te\u0301o", "Météo (2)"),
        ("12-sport", "sport"),
        ("12 sport", "03 Sport"),
        ("Sport 2", "#4 sport"),
        ("01.90-secondes.m4a", "90 secondes"),
        ("90_secondes", "90 secondes"),
        ("5. 90 secondes", "90-secondes.m4a"),
        ("7/9.mp3", "7-9"),
        ("ＮＥＷＳ", "news"),
        ("Новости", "НОВОСТИ."),
    ],
)
def test_spellings_of_one_label_match(one, other):
    assert same(one, other)
    assert same(other, one)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("journal de 7h", "journal de 8h"),
        ("7h30 news", "8h30 news"),
        ("07:30 news", "08:30 news"),
        ("07.30 news", "08.30 news"),
        ("80 secondes", "90 secondes"),
        ("spk00", "spk01"),
        ("speaker 1", "speaker 2"),
        ("1", "2"),
        ("01.wav", "02.wav"),
        ("♪", "?"),
        ("天気", "交通"),
        ("काम", "कम"),
        ("news", "newsreel"),
        ("news", ""),
    ],
)
def test_different_labels_do_not(one, other):
    assert not same(one, other)


def test_a_number_stays_when_the_other_side_has_it():
    keys = label_keys(["Top 50", "Top"], ["top-50", "top"], {})
    assert keys["Top 50"] == keys["top-50"] != keys["Top"]


@pytest.mark.parametrize(
    "text",
    [
        "# ours = theirs\nnews = Le Journal, bulletin\nsport = foot",
        "news\tle journal\nbulletin\tnews",
        'news,"le journal",bulletin\n,,',
        "news: le journal | bulletin",
        '{"news": ["le journal", "bulletin"]}',
        '{"le journal": "news", "bulletin": "news"}',
    ],
)
def test_alias_files(tmp_path, text):
    (tmp_path / "aliases").write_text(text)
    aliases = read_aliases(tmp_path / "aliases")
    assert same("02.le-journal.m4a", "Bulletin", aliases)
    assert same("NEWS", "le journal", aliases)
    assert not same("news", "sport", aliases)


@pytest.mark.parametrize(("text", "message"), [("a = b\nc", "line 2"), ('{"a": 1}', "expected names"), ("{", "line 1")])
def test_a_bad_alias_file_is_refused(tmp_path, text, message):
    (tmp_path / "aliases").write_text(text)
    with pytest.raises(SetupError, match=message):
        read_aliases(tmp_path / "aliases")
