"""The words of prosody. Lists are divided by spaces, and an underscore joins the words of a phrase."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .claims import DIMENSIONS, HIGH, LOW, MEDIUM, PITCH, PITCH_RANGE, PITCH_VARIATION, RATE, VOLUME, VOLUME_VARIATION

# What a sentence may speak of besides the six dimensions. VARIATION and RANGE do not yet say of what.
VOICE, SPEECH, SPEAKER, OTHER, VARIATION, RANGE = "voice", "speech", "speaker", "other", "variation", "range"
SPREADS = (PITCH_VARIATION, PITCH_RANGE, VOLUME_VARIATION)

NOUNS = {
    PITCH: "pitch pitches pitched register registers frequency frequencies fundamental_frequency f0 tessitura",
    VOLUME: """volume volumes loudness intensity amplitude projection vocal_energy acoustic_energy sound_level
        decibel decibels vocal_effort""",
    RATE: "rate pace paced pacing tempo speed cadence rhythm rapidity articulation_rate",
    PITCH_VARIATION: "intonation intonations inflection inflections melody pitch_contour pitch_contours contour",
    VOLUME_VARIATION: "dynamics dynamic_range dynamic_variation dynamic_variations dynamic_contrast dynamic_shifts",
    VARIATION: """variation variations variability variance variety change changes fluctuation fluctuations shift
        shifts swing swings modulation modulations movement movements deviation deviations standard_deviation
        contrast contrasts jumps leaps spikes bursts excursions differences pitch_dynamics""",
    RANGE: "range ranges span spread compass band",
    VOICE: "voice alto tenor voices voiced vocal vocals tone tones toned tonal tonality tone_of_voice",
    SPEECH: """speech speak speaks speaking spoke spoken talk talks talking talked delivery delivered delivers
        delivering utterance articulation enunciation manner words said says prosody
        clip recording audio phrase sentence""",
    SPEAKER: "speaker speakers he she they person man woman someone",
    OTHER: """energy emotion emotions emotional_intensity emotional_range arousal mood spirits demeanor demeanour
        attitude confidence excitement enthusiasm anger sadness sorrow frustration anxiety stress tension urgency
        concern interest engagement emphasis authority determination resolve desperation intent thought thinking wit
        feeling feelings sense emotional_state mind personality clarity quality timbre resonance pause pauses breath
        breaths breathing sigh gasp laugh laughter chuckle noise noises music background audience applause room""",
}


@dataclass(frozen=True, eq=False)
class Sense:
    """How a family of describing words is understood.

    `on` gives the dimension that it rates for each subject, and `alone` the one that it rates whatever the subject.
    `hints` is like `on`, but gives way to anything said outright; its None stands for no subject at all.
    """

    on: Mapping[str, str] = field(default_factory=dict)
    alone: str | None = None
    hints: Mapping[str | None, str] = field(default_factory=dict)


def _itself(*dimensions: str) -> dict[str, str]:
    return {dimension: dimension for dimension in dimensions}


def _hints_at(*dimensions: str) -> dict[str | None, str]:
    return {dimension: dimension for dimension in dimensions}


def _hint(dimension: str, *subjects: str | None) -> dict[str | None, str]:
    return dict.fromkeys(subjects, dimension)


_MOVEMENT = {PITCH: PITCH_VARIATION, VOLUME: VOLUME_VARIATION, **_itself(*SPREADS)}
_ANYONE = (VOICE, SPEECH, SPEAKER, None)

HEIGHT = Sense({**_itself(*DIMENSIONS), VOICE: PITCH}, hints=_hint(PITCH, SPEECH))
SCALE = Sense(_itself(*DIMENSIONS))
MIDDLE = Sense(_itself(*DIMENSIONS), hints=_hint(PITCH, VOICE))
AMOUNT = Sense(_itself(*SPREADS))
SIZE = Sense(_itself(*SPREADS, VOLUME, RATE))
WIDTH = Sense({**_itself(*SPREADS), PITCH: PITCH_RANGE})
STEADINESS = Sense(_MOVEMENT, hints=_hint(PITCH_VARIATION, VOICE))
VARYING = Sense(_MOVEMENT, hints=_hint(PITCH_VARIATION, VOICE))
LIVELINESS = Sense(_MOVEMENT, hints=_hint(PITCH_VARIATION, VOICE, SPEECH, None))

# For each sense, its words for low, medium and high.
QUALITIES = [
    (HEIGHT, "low lower lowest", "mid mid_range midrange middle", "high higher highest upper"),
    (MIDDLE, "", "moderate medium middling intermediate", ""),
    (
        SCALE,
        "reduced decreased diminished",
        "normal typical usual ordinary standard unremarkable",
        "elevated heightened increased",
    ),
    # These also have other uses: "the average pitch is high", "a slow, natural pace".
    (
        Sense(hints=_hints_at(*DIMENSIONS)),
        "",
        "average neutral natural conversational comfortable balanced regular everyday",
        "",
    ),
    (Sense({**_itself(*DIMENSIONS), VOICE: VOLUME}), "lowered lowers", "", "raised raises raising raise"),
    (
        SIZE,
        "minimal minimum negligible small minor tiny subtle few scant modest absent none nonexistent zero",
        "fair_amount",
        """significant considerable substantial noticeable notable marked pronounced large big great greater huge
        major dramatic extreme frequent lots plenty many ample abundant extensive drastic heavy""",
    ),
    (Sense(hints=_hints_at(*SPREADS)), "mild", "some occasional", "sharp sudden abrupt distinct rich evident"),
    (
        WIDTH,
        "narrow narrower limited restricted restrained compressed constrained confined tight",
        "",
        "wide wider broad broader expansive sweeping vast wide_ranging expanded extended",
    ),
    (
        STEADINESS,
        """steady steadier steadily stable consistent consistently constant even evenly uniform uniformly unchanging
        unchanged unvarying unvaried unwavering invariant static fixed same""",
        "",
        "unsteady unstable inconsistent uneven erratic irregular wavering wavers volatile all_over_the_place",
    ),
    (Sense(hints={PITCH: PITCH_VARIATION, VOLUME: VOLUME_VARIATION}), "controlled sustained", "", ""),
    (
        VARYING,
        "",
        "",
        """varied varies vary varying variable fluctuating fluctuates fluctuate changing shifting swinging modulated
        modulates modulating undulating oscillating oscillates up_and_down""",
    ),
    (LIVELINESS, "inexpressive expressionless", "", "expressive expressively animated animatedly dynamic"),
    (Sense({**_MOVEMENT, RATE: RATE}, hints=_hint(PITCH_VARIATION, VOICE)), "", "", "lively"),
    (Sense({**_MOVEMENT, RATE: OTHER}, alone=PITCH_VARIATION), "flat flatter flatly", "", ""),
    (
        Sense({VOLUME: VOLUME_VARIATION}, alone=PITCH_VARIATION),
        "monotone monotonous monotonously monotonic monotony monotoned droning drone drones toneless uninflected",
        "",
        "melodic melodious singsong sing_song lilting lilt",
    ),
    (
        Sense(alone=PITCH),
        "deep deeper bass bassy baritone contralto rumbling",
        "",
        "shrill shrilly squeaky squeaking squealing falsetto piping soprano screechy piercing",
    ),
    (
        Sense(alone=VOLUME),
        """quiet quieter quietly soft softer softly hushed faint faintly whisper whispers whispered whispering
        whispery murmur murmurs murmured murmuring mutters muttered muttering""",
        "",
        """loud louder loudly booming shout shouts shouted shouting yell yells yelled yelling scream screams screamed
        screaming bellowing bellows thunderous blaring deafening""",
    ),
    (
        Sense(_itself(VOLUME, *SPREADS), hints=_hint(VOLUME, VOICE, SPEECH)),
        "muted subdued weak",
        "",
        "strong powerful forceful forcefully",
    ),
    (Sense(hints=_hints_at(VOLUME, RATE, *SPREADS)), "gentle", "", ""),
    (Sense(_itself(VOLUME, PITCH_RANGE)), "", "", "full"),
    (
        Sense(_itself(PITCH_VARIATION, VOLUME_VARIATION), alone=RATE),
        "",
        "",
        """fast faster quick quicker quickly rapid rapidly rapid_fire brisk briskly swift swiftly speedy speedily
        hurried hurriedly rushed rushing rushes hasty hastily racing races breakneck mile_a_minute accelerated""",
    ),
    (
        Sense(alone=RATE),
        "slow slower slowly slowed sluggish sluggishly plodding drawling drawl languid crawl dragging",
        "",
        "",
    ),
    (Sense(hints=_hint(RATE, RATE, *_ANYONE)), "unhurried unhurriedly leisurely drawn_out", "", ""),
    (Sense(hints=_hint(RATE, RATE, SPEECH)), "deliberate deliberately halting haltingly", "measured", ""),
    (Sense(hints=_hint(RATE, RATE)), "relaxed easy", "", "energetic upbeat frantic urgent"),
]

# Words that grade the next one ("widely varied") or a variation ("it changes little"), by the amount they mean.
SLIGHT = "slight slightly a_little a_bit a_little_bit a_touch a_tad a_shade mildly marginally subtly"
DEGREES = {
    LOW: "little barely hardly scarcely rarely minimally less narrowly",
    MEDIUM: "moderately normally",
    HIGH: """much more a_lot a_great_deal a_good_deal quite_a_bit widely greatly highly significantly considerably
        substantially noticeably notably markedly dramatically wildly sharply strongly frequently constantly
        drastically broadly heavily""",
}

GRAMMAR = {
    # A hedge softens the word after it. A guess reaches further, to the first claim of its clause.
    "HEDGE": """somewhat fairly rather relatively comparatively reasonably pretty kind_of sort_of almost nearly near
        roughly approximately more_or_less borderline""",
    "GUESS": """likely probably possibly perhaps maybe presumably apparently seemingly arguably potentially might may
        could tends tending leans leaning mostly largely generally i_think i_guess i_believe""",
    "NOT": "not not_so not_as not_that never neither nor unlikely",
    "NO": """no non without lacks lack lacking lack_of absence_of devoid_of free_of than instead_of far_from
        anything_but avoids avoiding""",
    "DOUBT": """whether if unclear cannot unable impossible hard_to_tell hard_to_say hard_to_judge difficult_to
        unknown unsure""",
    "AND": "and & / plus as_well_as",
    "OR": "or",
    "BUT": "but yet though although albeit then",
    "COMMA": ", ) ] —",
    "BREAK": """. ; ! ? while whereas whilst when because since so as suggesting suggests suggest indicating indicates
        indicate conveying conveys convey implying implies reflecting reflects giving gives creating signaling
        signalling hinting""",
    "IS": """: = ( [ is are was were be been being remains remain remained remaining stays stay stayed staying sounds
        sound sounded sounding feels feel sits sit sitting lies kept held holds holding becomes gets comes_across_as""",
    "THAT": "that which it",
    "WITH": """with has have having had uses use using shows show showing exhibits exhibiting displays displaying
        features featuring maintains maintaining keeps keeping employs employing marked_by characterized_by
        characterised_by accompanied_by""",
    "IN": "in within in_terms_of",
    "OF": "of",
    "AT": "at on by for across over into through toward towards around about during despite",
    "TO": "to",
    "FROM": "from between",
    "THE": "a an the his her their its this",
    "LIKEWISE": "as_is as_are so_is so_are as_does so_does",
    "RESPECTIVELY": "respectively",
}

# Words that change nothing that is scored.
FILLERS = """very quite really extremely exceptionally unusually remarkably distinctly clearly especially particularly
    incredibly overly too also both all each either overall throughout still just only always often otherwise
    completely entirely totally equally similarly fully perfectly naturally any do does did level levels level_of
    levels_of amount amount_of amounts_of degree degree_of mean not_only not_just at_all to_be there s"""
