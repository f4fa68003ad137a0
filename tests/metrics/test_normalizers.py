"""What `spoken` counts and what it does not, and that `whisper` is the library's rule on any text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from whisper_normalizer.basic import BasicTextNormalizer

from pytest_mmeval import Score
from pytest_mmeval.metrics.normalizers.whisper import english_rules
from pytest_mmeval.metrics.transcript_rules import Edits, transcript_rules

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)


def edits(language, reference, reply, **options):
    (score := Score({})).transcription(reply, reference, language=language, **options)
    (measure,) = score.sheet().measures.values()
    return Edits(*measure["counts"])


@pytest.mark.parametrize(
    ("language", "reference", "reply", "length"),
    [
        ("en", "I don't think we're late.", "I don’t think we’re late.", 7),
        ("en", "It's Ann's", "Itʼs Ann´s", 4),
        ("en", "She said stop.", "She said ‘stop’.", 3),
        ("tr", "istasyon çok uzak", "İstasyon çok uzak.", 3),
        ("tr", "ışıklar birden söndü", "Işıklar birden söndü.", 3),
        ("az", "iki qız", "I\u0307KI\u0307 QIZ", 2),
        ("de", "nach Istanbul", "nach İstanbul", 2),
        ("ar", "فَتَحَ الرَّجُلُ البَابَ", "فتح الرجل الباب", 3),
        ("ar", "صباح الخير", "صبـــاح الخير", 2),
        ("ar", "هٰذا ٥٠٪", "هذا 50%", 3),
        ("fa", "می\u200cروم کتاب", "ميروم كتاب", 2),
        ("he", "בַּיִת קָטָן", "בית קטן", 2),
        ("he", "הרכבת יוצאת עכשיו", "\u202bהרכבת יוצאת עכשיו.\u202c", 3),
        ("de", "Die Stadt\u00adverwaltung öffnet später.", "Die Stadtverwaltung öffnet später.", 4),
        ("en", "\ufeffwater\u2060fall", "waterfall \u200e", 1),
        ("th", "ขอบคุณ\u200bมาก", "ขอบคุณมาก", 9),
        ("de", "Wir zählen 4.500 Gäste.", "Wir zählen 4500 Gäste.", 4),
        ("de", "1.250.000,50 €", "€1250000.50", 2),
        ("de", "4'500 Euro und 5 Prozent", "4500€ und 5 %", 5),
        ("de", "am 12.03.2020", "am 12. 03. 2020", 4),
        ("fr", "4\u202f500 ou 12 000", "4500 ou 12000", 3),
        ("es", "4,500 y 4.500", "4500 y 4500", 3),
        ("hi", "1,00,000", "१०००००", 1),
        ("tr", "%50", "50%", 2),
        ("zh", "共4,500人", "共４５００人", 6),
        ("de", "Das Museum (ein alter Bahnhof) ist offen.", "Das Museum, ein alter Bahnhof, ist offen.", 7),
        ("en", "the agency (NASA) agreed (I love music)", "the agency, NASA, agreed. I love music.", 7),
        ("en", "[noise] yes (laughs) <unk> {COUGH} [vocalized-noise] *sighs*", "Yes. [BLANK_AUDIO] (upbeat music)", 1),
        ("en", "yes", "[00:00.000 --> 00:02.000] [Speaker 1] <i>Yes</i> [door closes] (clears throat)", 1),
        ("en", "so (as I [cough] said)", "so as I said (speaking in a foreign language)", 4),
        ("en", "yes", "[people talking] [door shuts] (water running) (engine starts) yes (dishes clinking)", 1),
        ("en", "yes", "[Music playing in the background] yes (keyboard clacking) [sound of rain]", 1),
        ("en", "-20 dollars? -Yes.", "twenty dollars yes", 2),
        ("en", "-How many? -20.", "how many twenty", 3),
        ("en", "-20 is cold. Yes.", "minus twenty is cold yes", 4),
        ("de", "um 10.30 Uhr", "um 10:30 Uhr", 4),
        ("de", "von 9.15 bis 10.30 Uhr", "von 9:15 bis 10:30 Uhr", 7),
        ("sv", "kl. 10.30", "kl 10:30", 3),
        ("en", "that one mm yeah, the blue one mm, someone mm", "that one yeah the blue one someone", 7),
        ("en", "the 1 mm gap", "the one mm gap", 3),
        ("de", "Ja (lacht)", "[Musik] Ja (Applaus)", 1),
        ("ja", "（笑）そうですね", "そうですね【拍手】", 5),
        ("en", "It is -5 or −6 or –7", "it is minus five or negative six or minus seven", 7),
        ("en", "-$5", "minus five dollars", 1),
        ("en", "5-10 and COVID-19", "5 10 and covid 19", 5),
        ("en", "$1 or 1% or 1.5 or 2.1", "one dollar or one percent or one point five or two point one", 7),
        ("en", "$0.50, $0.05, $2.07", "fifty cents, five cents, two dollars and seven cents", 3),
        ("en", "5 € or ¥100 or 5 %", "five euros or one hundred yen or 5%", 5),
        ("en", "$1,200,000", "$1.2 million", 1),
        ("en", "5 mm", "five mm", 2),
        ("en", "10 000 or 5$ 6$ or 7 $ 8", "10,000 or $5, $6 or 7, $8", 7),
        ("pt", "R$ 1.500,50 ou -€2", "R$1500.50 ou -2 euros", 6),
        ("en", "Mm, five, mm, yes. Five mm-hmm.", "five yes five", 3),
        ("en", "we open at ten thirty", "We open at 10:30.", 4),
        ("en", "at six oh five P M", "at 6.05 p.m.", 3),
        ("en", "ten o'clock in the 1990's", "10 o’clock in the 1990s", 5),
        ("en", "24½ at 20°C in R&D", "twenty four and a half at twenty degrees Celsius in R and D", 9),
        ("en", "agent 007", "agent double oh seven", 2),
        ("en", "archaeology's colour", "archeology's color", 3),
        ("ru", "Он ещё не пришёл.", "Он еще не пришел.", 4),
        ("ru", "за\u0301мок мой", "замок мои\u0306", 2),
        ("vi", "Họ mong hòa bình.", "Họ mong hoà bình.", 4),
        ("ro", "şi ţară", "și țară", 2),
        ("de", "DIE STRASSE IST NASS", "Die Straße ist nass.", 4),
    ],
)
def test_the_same_speech_has_no_error(language, reference, reply, length):
    assert edits(language, reference, reply) == (0, 0, 0, length)


@pytest.mark.parametrize(
    ("language", "reference", "reply", "errors", "length"),
    [
        ("en", "The fee is $1 today.", "The fee is €1 today.", 1, 5),
        ("en", "up 1%", "up 1", 1, 2),
        ("en", "£1.50 or $0.50", "$1.50 or €0.50", 2, 3),
        ("en", "$0.5", "$0.05", 1, 1),
        ("en", "¥5 or 5€", "₹5 or 5$", 2, 3),
        ("en", "It is -5 outside", "It is 5 outside", 1, 4),
        ("en", "minus five dollars", "five dollars", 1, 1),
        ("en", "(-0.5%)", "(0.5%)", 1, 1),
        ("en", "a gap of 5 mm", "a gap of 5", 1, 5),
        ("en", "a gap of one mm", "a gap of one", 1, 5),
        ("en", "Hello.", "Hello. [keep watching] [The door shuts at nine] (water sports)", 9, 1),
        ("de", "um 10.30 Uhr", "um 10.40 Uhr", 1, 4),
        ("en", "call (555) 0100", "call (999) 0100", 1, 3),
        ("en", "room [12]", "room [13]", 1, 2),
        ("en", "dial 0800", "dial 800", 1, 2),
        ("en", "1,5", "15", 2, 2),
        ("en", "the point and more", "the and more", 1, 4),
        ("en", "positive and negative", "and negative", 1, 3),
        ("en", "Hello.", "Hello. [Thank you for watching.]", 4, 1),
        ("en", "Hello.", "Hello. (Music by Ann) <please subscribe> [Goodbye!]", 6, 1),
        ("en", "if a < b then c > d", "if a < x then c > d", 1, 6),
        ("zh", "你好", "你好[谢谢观看]", 4, 2),
        ("de", "-5 Grad, 1 %, 1 €", "5 Grad, 1, 1 $", 3, 6),
        ("de", "4,500", "4500", 1, 1),
        ("de", "4,5", "45", 1, 1),
        ("zh", "气温-5度", "气温5度", 1, 5),
        ("en", "", "See you next time.", 4, 0),
        ("tr", "sıra bende", "sira bende", 1, 2),
        ("hi", "वह दिन अच्छा था", "वह दान अच्छा था", 1, 4),
        ("th", "ไม้", "ไม่", 1, 3),
        ("de", "schön", "schon", 1, 1),
        ("ru", "мой", "мои", 1, 1),
        ("ar", "سأل", "سال", 1, 1),
        ("vi", "hòa", "hóa", 1, 1),
        # Matters of convention, which the manual lists.
        ("zh", "这个问题很难", "這個問題很難", 5, 6),
        ("zh", "我们下午有个meeting", "我们下午有个party", 6, 13),
        ("en", "Turn left at the bakery.", 'Here is what the speaker says: "Turn left at the bakery."', 6, 5),
        ("ko", "내일 갈 수 있어요", "내일 갈수 있어요", 2, 4),
    ],
)
def test_other_speech_counts(language, reference, reply, errors, length):
    found = edits(language, reference, reply)
    assert (found.errors, found.reference_length) == (errors, length)


def test_the_unit_can_be_chosen():
    assert edits("ko", "내일 갈 수 있어요", "내일 갈수 있어요", unit="characters") == (0, 0, 0, 7)
    assert edits("zh", "我们 下午 开会", "我们 上午 开会", unit="words") == (1, 0, 0, 3)


@pytest.mark.parametrize("normalize", ["spoken", "basic", "none"])
def test_words_over_silence_are_insertions(normalize):
    assert edits("en", None, "See you next time.", normalize=normalize) == (0, 0, 4, 0)


@pytest.mark.parametrize("normalize", ["spoken", "whisper", "basic", "none"])
def test_a_stretch_that_nobody_transcribed_is_left_out(normalize):
    (score := Score({})).transcription("Thank you all.", "IGNORE_TIME_SEGMENT_IN_SCORING", normalize=normalize)
    assert not score.sheet().measures
    assert Score({}).leaves_out("ignore_time_segment_in_scoring", normalize=normalize)
    assert Score({}).leaves_out("", normalize=normalize) == (normalize == "whisper")


WORDS = "one twenty hundred oh point double and a half minus dollars cents per cent first mm uh 's 'd been Mr music"
PIECES = [*WORDS.split(), *"[]<>(){}*-−+$€%.,:'°½İß笑", "1", "0", "500", "٣", " ", " ", "   ", "\n", "\u0301"]
texts = st.lists(st.sampled_from([*PIECES, *(f" {word} " for word in WORDS.split())]), max_size=30).map("".join)
LIBRARYS_ENGLISH = english_rules()
languages = st.sampled_from(["en", "de", "tr", "zh", "vi"])


@quick
@given(texts)
def test_a_long_text_gets_whispers_own_words(text):
    text = "so " * 700 + text
    assert transcript_rules("en", "whisper").tokens(text) == LIBRARYS_ENGLISH(text).split()
    assert transcript_rules("de", "whisper").tokens(text) == BasicTextNormalizer(preserve_marks=True)(text).split()


@quick
@given(texts | st.text(), languages, st.integers(0, 30), st.sampled_from("\u00ad\u200b\u200f\u2066\ufeff"))
def test_an_invisible_character_changes_nothing(text, language, place, invisible):
    tokens = transcript_rules(language, "spoken").tokens
    assert tokens(text[:place] + invisible + text[place:]) == tokens(text)


@pytest.mark.parametrize("normalize", ["spoken", "whisper"])
@pytest.mark.parametrize(("loop", "words"), [("[music ", 20_000), ("(so ", 20_000), ("uh ", 0)])
def test_a_loop_is_counted_in_full(normalize, loop, words):
    assert edits("en", "yes", "yes " + loop * 20_000, normalize=normalize) == (0, 0, words, 1)
