"""The `score` fixture."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, SupportsFloat

from pytest_mmeval.answers.json_values import structure_in
from pytest_mmeval.answers.language_codes import find_language, looks_unspaced
from pytest_mmeval.answers.references import references_in
from pytest_mmeval.doubts import BENCHMARKS_OWN, MISSING_REFERENCE, WRONG_LANGUAGE
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.media.base import Media
from pytest_mmeval.metric import Metric
from pytest_mmeval.models.judge.verdicts import Preference, Rating
from pytest_mmeval.models.reply import Reply
from pytest_mmeval.text import listing

from .call_matching import as_written, compare_calls, expected_calls
from .classes import class_name, measure_classification, read_classes
from .field_values import node_of
from .fields import compare_fields, expected_fields
from .formulas import measure_formulas
from .kinds import kind_of
from .measures import Measured
from .places import measure_box, measure_point
from .ratios import Fraction, measure_ratio
from .sheet import ScoreSheet
from .similarity import accepted_answers, anls
from .speakers.diarization import Diarization
from .transcript_rules import transcript_rules
from .transcripts import measure_transcription
from .translations import measure_translation
from .values import in_range, is_truth, read_count, read_number
from .views import SIDE_BY_SIDE, Compared, rows_to_show

_RESERVED_FILES = ("run.json",)
# One word, and one character, under every normaliser.
_STANDS_FOR_NO_ANSWER = "x"


class Score:
    """Collects one sample's scores. A scoring assertion that does not hold marks a miss, and the test goes on.

    `answer` is what was read from the reply (None for an unreadable one), `expected` what should have been,
    and `details` anything else to keep. All three go into the sample's record.
    """

    def __init__(
        self,
        metrics: Mapping[str, Metric],
        unfinished_text: Callable[[], str | None] = lambda: None,
        was_json_unreadable: Callable[[], bool] = lambda: False,
    ) -> None:
        """`unfinished_text` gives what the model's last reply held, if that was no answer."""
        self._unfinished_text, self._was_json_unreadable = unfinished_text, was_json_unreadable
        self.expected: Any = None
        self.details: dict[str, Any] = {}
        self._declared = metrics
        self._sheet = ScoreSheet(metrics)

    def __repr__(self) -> str:
        return f"Score({self._sheet.values})"

    @property
    def answer(self) -> Any:
        return self._sheet.answer

    @answer.setter
    def answer(self, answer: Any) -> None:
        self._sheet.answer, self._sheet.has_answer = answer, True

    def record(self, name: str, value: SupportsFloat) -> None:
        """Keep a value without asserting anything about it."""
        __tracebackhide__ = True
        number = read_number(f"the score {name!r}", value)
        self._check_name(name)
        if isinstance(value, Rating):
            self._sheet.scales[name] = list(value.scale)
        if isinstance(value, Preference):
            self._sheet.directions.setdefault(name, True)
        if is_truth(value):
            # Truth values stay integers, which tells a share from a count that happens to be 0 or 1.
            self._sheet.values[name] = int(number)
        else:
            self._sheet.values[name] = in_range(name, number, self._declared.get(name))

    def expect(
        self, name: str, value: SupportsFloat, *, at_least: float | None = None, at_most: float | None = None
    ) -> bool:
        """Record a value, and assert that it is true, or within the bounds given. Returns whether it is."""
        __tracebackhide__ = True
        has_bounds = at_least is not None or at_most is not None
        if isinstance(value, Rating) and not has_bounds:
            _, best = value.scale
            if best != 1:
                raise SetupError(
                    f"score.expect({name!r}, …) must be told which rating passes, as in at_least={best:g}. "
                    "To keep a rating without asserting on it, use score.record."
                )
        self.record(name, value)
        self._sheet.asserted.append(name)
        higher_is_better = _direction_of(at_least, at_most, self._declared.get(name))
        # That true is better than false goes without saying.
        if higher_is_better is not None and not (higher_is_better and is_truth(value)):
            self._sheet.directions[name] = higher_is_better
        shortfall = _shortfall(name, float(value), at_least if has_bounds else 1, at_most)
        if shortfall:
            self._sheet.shortfalls[name] = shortfall
        return shortfall is None

    def expect_equal(self, name: str, answer: Any, expected: Any) -> bool:
        """Assert that the answer is the expected one, and keep both."""
        __tracebackhide__ = True
        if expected is None or (isinstance(expected, str) and not expected):
            raise SampleError("the sample has no expected answer. If the dataset hides it, call score.ungraded().")
        self.answer, self.expected = answer, expected
        # A dataset's 4 and a reply's "4" are one answer.
        as_text = isinstance(answer, str) and type(expected) in (int, float)
        return self.expect(name, bool(answer == (str(expected) if as_text else expected)))

    def ratio(self, name: str, part: SupportsFloat, whole: SupportsFloat) -> None:
        """Count towards the sum of the parts over the sum of the wholes. To compare it, declare its direction."""
        __tracebackhide__ = True
        counts = Fraction(read_count(f"the part of {name!r}", part), read_count(f"the whole of {name!r}", whole))
        self._check_name(name)
        self._add(measure_ratio(name, counts, self._declared.get(name)))

    def count(self, /, **counts: SupportsFloat) -> None:
        """Count towards each metric that has a `formula`. Call it once for a sample, with every name that they use."""
        __tracebackhide__ = True
        for measured in measure_formulas(counts, self._declared):
            if measured.key in self._sheet.measures:
                raise SampleError("score.count was called twice. Add up the sample's counts, and give them once.")
            self._add(measured)

    def transcription(
        self,
        text: str | Reply,
        reference: str,
        *,
        language: str = "en",
        normalize: str = "spoken",
        unit: str | None = None,
        seconds: float | None = None,
    ) -> None:
        """Count towards `wer`, or `cer` for a language without spaces. A transcript with any edit is a miss.

        `normalize` is `spoken`, `whisper`, `basic` or `none`. `unit` is `words` or `characters`, to choose whatever
        the language. With the clip's length in `seconds`, the summary can tell if only the start of it was heard.
        """
        __tracebackhide__ = True
        rules = transcript_rules(language, normalize, unit)
        if reference is None and not rules.leaves_out(""):
            problem = "Some references are null. They count as clips without speech, and may just be missing."
            self._sheet.doubts[MISSING_REFERENCE.name] = problem
        text, reference = self._keep_texts("transcription", text, reference)
        if unit != "characters":
            self._doubt_language(reference, language)
        length = None if seconds is None else read_count("the clip's seconds", seconds)
        self._sheet.expects_no_words = not rules.tokens(reference)
        unfinished = self._unfinished_text()
        # A reply that was refused or cut off comes as empty text, which would be right where nothing was said.
        if self._sheet.expects_no_words and not text and unfinished is not None:
            text = unfinished if rules.tokens(unfinished) else _STANDS_FOR_NO_ANSWER
        self._add_against_expected(measure_transcription(text, reference, language, normalize, unit, length))

    def leaves_out(self, reference: str, *, language: str = "en", normalize: str = "spoken") -> bool:
        """Whether `transcription` would leave this reference out. If so, the sample is set aside: ask no model."""
        __tracebackhide__ = True
        reference = _reference_text("leaves_out", reference)
        is_left_out = transcript_rules(language, normalize).leaves_out(reference)
        if is_left_out:
            self.expected, self._sheet.has_empty_reference = reference, True
        return is_left_out

    def translation(self, text: str | Reply, reference: str | Sequence[str], *, language: str = "en") -> None:
        """Count towards `bleu` and `chrf`, against one reference or a list of them. Any other text is a miss.

        `language` is the target's.
        """
        __tracebackhide__ = True
        several = references_in(reference)
        if several is not None:
            reference = several[0] if several else ""
        text, first = self._keep_texts("translation", text, reference)
        self._doubt_language(first, language)
        if several and len(several) > 1:
            self.expected = several
        self._add_against_expected(measure_translation(text, several or [first], language))

    def classification(self, predicted: Any, expected: Any, *, classes: Iterable[Any], positive: Any = None) -> bool:
        """Count towards `accuracy`, `macro_f1`, `uar`, `kappa` and the confusion matrix. Returns whether it is right.

        Classes are compared as text, exactly. A prediction that is none of them is a miss. With a `positive` class,
        there are also its `f1`, `precision` and `recall`.
        """
        __tracebackhide__ = True
        known = read_classes(classes, positive)
        prediction = known.read(predicted, expected)
        self.expected, self.answer = prediction.true, prediction.predicted
        self._add_against_expected(measure_classification(prediction, known))
        return prediction.predicted == prediction.true

    def box(self, predicted: Any, expected: Any, *, iou: float = 0.5, expected_as: str = "xyxy") -> bool:
        """Record `iou`, and assert as `accuracy` that it is at least the one given. Returns whether it is.

        `predicted` is what `find_box` returned. `expected` is in pixels: its corners, or with `expected_as="xywh"`
        its x, y, width and height.
        """
        __tracebackhide__ = True
        is_right = self._add_place(measure_box(predicted, expected, iou, expected_as))
        self._sheet.scales["iou"], self._sheet.directions["iou"] = [0, 1], True
        return is_right

    def point(self, predicted: Any, expected: Any, *, expected_as: str = "xyxy") -> bool:
        """Assert as `accuracy` that what `find_point` returned lies in the true box. Returns whether it does."""
        __tracebackhide__ = True
        return self._add_place(measure_point(predicted, expected, expected_as))

    def fields(self, answer: Any, expected: Any) -> bool:
        """Count towards `field_f1`, `field_precision`, `field_recall` and `exact`. Returns whether it is exact.

        `answer` is a reply's `json`, where None is a miss. `expected` is an object or a list, or its JSON as text.
        """
        __tracebackhide__ = True
        self.expected, self.answer = expected_fields(expected), self._structured(answer)
        compared = compare_fields(self.answer, self.expected)
        self._add_against_expected(compared.measured)
        self.side_by_side(compared.rows)
        if compared.gave_up:
            self.doubt("Some lists are too long to pair in the best way, so score.fields may be too low. Split them.")
        return compared.measured.miss is None

    def anls(self, text: str | Reply, answers: str | float | Sequence[str]) -> float:
        """Record `anls`, the similarity to the nearest of the answers, and return it. Less than 1 is a miss."""
        __tracebackhide__ = True
        if not isinstance(text, str | Reply):
            raise TypeError(f"score.anls takes a Reply or its text, not {type(text).__name__}")
        accepted = accepted_answers(answers)
        self.answer, self.expected = str(text), accepted if len(accepted) > 1 else accepted[0]
        similarity = anls(self.answer, accepted)
        if not self._sheet.asserted:
            self._sheet.is_inexact = 0 < similarity < 1
        self.expect("anls", similarity)
        self._sheet.scales["anls"] = [0, 1]
        return similarity

    def tool_calls(self, reply: Reply, expected: Any, *, name: str = "accuracy") -> bool:
        """Assert that the reply made just these calls, in any order. Returns whether it did.

        Each has a `name` and `arguments`. Where none is expected, the reply must still be an answer.
        """
        __tracebackhide__ = True
        if not isinstance(reply, Reply):
            raise TypeError(f"score.tool_calls takes the Reply itself, not {type(reply).__name__}")
        wanted = expected_calls(expected)
        self.answer, self.expected = as_written(reply.tool_calls), as_written(wanted)
        rows = compare_calls(reply.tool_calls, wanted)
        self.side_by_side(rows)
        problem = None
        if wrong := dict.fromkeys(row.name for row in rows if not row.is_right):
            problem = f"the calls differ in {listing(wrong, 5)}"
        elif not reply.finished or (reply.is_blank and not reply.tool_calls):
            problem = "the reply is blank" if reply.finished else "the reply is no answer"
        self.expect(name, problem is None)
        if problem:
            self._sheet.shortfalls[name] = problem
        return problem is None

    def side_by_side(self, rows: Iterable[tuple[str, Any, Any, bool]]) -> None:
        """Have the page show the answer piece by piece. This scores nothing.

        Each row is a name, what was given, what was expected, and whether that is right. None stands for nothing.
        """
        added = [Compared(str(name), given, expected, bool(is_right)) for name, given, expected, is_right in rows]
        if added:
            self.details[SIDE_BY_SIDE] = [*self.details.get(SIDE_BY_SIDE, ()), *rows_to_show(added)]

    def diarization(
        self,
        segments: Iterable[Any] | Reply,
        reference: Iterable[Any],
        *,
        collar: float = 0,
        uem: Iterable[Any] | None = None,
        normalize: str = "spoken",
        language: str = "en",
    ) -> None:
        """Count towards `der` where both sides have times, and `cpwer` where both have words. Any error is a miss.

        A segment's `label` is its speaker. The `collar` is the seconds on each side of the reference's boundaries that
        are not scored, and `uem` lists the only stretches that are. `normalize` is as for `transcription`.
        """
        __tracebackhide__ = True
        found = Diarization(segments, reference, collar, uem, language, normalize)
        self.answer, self.expected = found.answer, found.expected
        self._sheet.expects_no_words = found.expects_silence
        self._doubt_language(found.reference_text, language)
        for measured in found.measured():
            self._add_standard(measured)
        # A reply that was refused or cut off comes without segments, which would be right where nobody speaks.
        if found.expects_silence and self._unfinished_text() is not None:
            self._sheet.shortfalls.setdefault("der", "there was no answer")
        for note in found.notes():
            self.warn(note)
        if found.doubt:
            self.doubt(found.doubt)
        self.details = found.details() | self.details

    def ungraded(self) -> None:
        """The dataset hides this sample's answer. The prediction is kept, and nothing is scored."""
        self._sheet.graded = False

    def warn(self, message: str) -> None:
        """Add a note to the sample's record and the run's summary. It changes no verdict."""
        if message not in self._sheet.warnings:
            self._sheet.warnings.append(message)

    def doubt(self, message: str) -> None:
        """Say why this sample's scores may be wrong. Gates on its result then fail, unless --accept=benchmark."""
        said = self._sheet.doubts.get(BENCHMARKS_OWN.name, "")
        if message not in said:
            self._sheet.doubts[BENCHMARKS_OWN.name] = f"{said} {message}".strip()

    def attach(self, name: str, text: str | bytes | Media | None) -> None:
        """Keep a file for this sample in the run folder: text such as `timeline.svg`, bytes, a clip or a picture.

        None, which is the `audio` of a reply that was no answer, keeps nothing.
        """
        if text is None:
            return
        content = text.data if isinstance(text, Media) else text
        if not isinstance(content, str | bytes | bytearray | memoryview):
            raise TypeError(f"score.attach takes text, bytes, Audio, Image or Video, not {type(text).__name__}")
        self._sheet.files[_checked_name(name)] = content if isinstance(content, str) else bytes(content)

    def export(self, name: str, row: Any) -> None:
        """Add this sample's row to a JSON list in the run folder, such as a file for an outside scorer."""
        if name in _RESERVED_FILES or not name.endswith(".json"):
            raise ValueError(f"an export needs a name of its own that ends in .json, not {name!r}")
        self._sheet.exports[_checked_name(name)] = row

    def sheet(self) -> ScoreSheet:
        """What has been recorded so far. The plugin makes the sample's record of it."""
        self._sheet.expected, self._sheet.details = self.expected, self.details
        return self._sheet

    def _check_name(self, name: str) -> None:
        __tracebackhide__ = True
        if name in self._sheet.values or name in self._sheet.measures or name in self._sheet.whole_set_names:
            raise SampleError(f"the score {name!r} was recorded twice")
        if self._declared and name not in self._declared:
            raise SampleError(f"the score {name!r} is not among the benchmark's metrics: {', '.join(self._declared)}")
        self._check_has_no_formula(name)

    def _check_has_no_formula(self, name: str) -> None:
        __tracebackhide__ = True
        if name in self._declared and self._declared[name].formula:
            raise SetupError(f"the metric {name!r} has a formula, so only score.count can give it a value")

    def _keep_texts(self, method: str, text: Any, reference: Any) -> tuple[str, str]:
        __tracebackhide__ = True
        if not isinstance(text, str | Reply):
            raise TypeError(f"score.{method} takes a Reply or its text, not {type(text).__name__}")
        self.answer, self.expected = str(text), _reference_text(method, reference)
        return self.answer, self.expected

    def _structured(self, answer: Any) -> Any:
        """The answer if it is an object or a list, and otherwise None."""
        answer = answer.json if isinstance(answer, Reply) else answer
        if isinstance(answer, str):
            self.warn("score.fields was given text, which has no fields. If that was reply.text, pass reply.json.")
            return None
        try:
            structure = structure_in(answer)
        except ValueError:
            return None
        # For a reply that was refused, cut off or unreadable, a body may pass `{}` or `{"total": None}`.
        had_no_json = self._unfinished_text() is not None or self._was_json_unreadable()
        return None if had_no_json and node_of(structure) is None else structure

    def _doubt_language(self, reference: str, language: str) -> None:
        if looks_unspaced(reference) and find_language(language).has_spaces:
            problem = f"Some references are written without spaces, but their language is set to {language!r}."
            self._sheet.doubts[WRONG_LANGUAGE.name] = problem

    def _add_against_expected(self, measured: Measured | None) -> None:
        """None sets the sample aside, as the rules leave its reference out."""
        __tracebackhide__ = True
        if measured is None:
            self._sheet.has_empty_reference = True
            return
        self._add_standard(measured)
        self._sheet.references[measured.key] = self.expected

    def _add_standard(self, measured: Measured) -> None:
        """For a figure of ours, whose names no formula of the user's may have."""
        __tracebackhide__ = True
        for name in (*measured.scores, *_reserved_names(measured)):
            self._check_has_no_formula(name)
        self._add(measured)

    def _add_place(self, measures: Sequence[Measured]) -> bool:
        __tracebackhide__ = True
        for measured in measures:
            self._add_standard(measured)
        places = measures[0].measure["places"]
        self.answer, self.expected = places["answer"], places["expected"]
        return measures[0].miss is None

    def _add(self, measured: Measured) -> None:
        __tracebackhide__ = True
        sheet, kind = self._sheet, kind_of(measured.measure)
        names = _reserved_names(measured)
        for name in (*measured.scores, *names):
            if name in sheet.values or name in sheet.whole_set_names or measured.key in sheet.measures:
                raise SampleError(f"the score {name!r} was recorded twice: score.{kind.kind} records it")
        sheet.measures[measured.key] = measured.measure
        sheet.whole_set_names.update(names)
        sheet.values.update(measured.scores)
        if measured.asserted is None:
            return
        if not sheet.asserted:
            sheet.is_inexact = kind.is_by_degrees
        sheet.asserted.append(measured.asserted)
        if measured.miss:
            sheet.shortfalls[measured.asserted] = measured.miss


def _reference_text(method: str, reference: Any) -> str:
    __tracebackhide__ = True
    # A table may hold an empty reference as null, and the reference "42" as a number.
    reference = "" if reference is None else reference
    is_number = type(reference) is int or (type(reference) is float and not math.isnan(reference))
    if not isinstance(reference, str) and not is_number:
        raise SampleError(f"score.{method} needs one reference as text, and this sample has {reference!r:.80}")
    return class_name(reference)


def _reserved_names(measured: Measured) -> list[str]:
    pool = kind_of(measured.measure)(measured.key, [measured.measure])
    return pool.reserved_names


def _shortfall(name: str, number: float, at_least: float | None, at_most: float | None) -> str | None:
    if at_least is not None and number < at_least and not math.isclose(number, at_least):
        return f"{name} is {number:.4g}" if at_least == 1 else f"{name} is {number:.4g}, under {at_least:g}"
    if at_most is not None and number > at_most and not math.isclose(number, at_most):
        return f"{name} is {number:.4g}, over {at_most:g}"
    return None


def _direction_of(at_least: float | None, at_most: float | None, declared: Metric | None) -> bool | None:
    """Whether these bounds say that higher is better. A band says nothing, and nor does a check of the range."""
    if declared and declared.higher_is_better is not None:
        return None
    if at_least is None and at_most is None:
        return True
    low, high = (declared.low, declared.high) if declared else (None, None)
    if at_least is not None and at_most is not None:
        # Of two bounds, one that is 0, 1 or 100 is taken for the end of a range that nobody declared.
        if low is None:
            low = 0
        if high is None and at_most in (1, 100):
            high = at_most
    has_floor = at_least is not None and (low is None or at_least > low)
    has_cap = at_most is not None and (high is None or at_most < high)
    return None if has_floor == has_cap else has_floor


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError(f"{name!r} is not a plain file name")
    return name
