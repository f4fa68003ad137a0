"""The `score` fixture."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, SupportsFloat

from pytest_mmeval.answers.language_codes import find_language, looks_unspaced
from pytest_mmeval.doubts import BENCHMARKS_OWN, WRONG_LANGUAGE
from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.media.base import Media
from pytest_mmeval.metric import Metric
from pytest_mmeval.models.judge.verdicts import Rating
from pytest_mmeval.models.reply import Reply
from pytest_mmeval.text import count, listing

from .classes import class_name, read_classes
from .measures import STANDARD_METRICS, Measure, standard_metric
from .transcripts import transcript_rules
from .translations import bleu, chrf, translation_rules

_RESERVED_FILES = ("run.json",)
# Sums of squares must stay finite.
_LARGEST = 1e100


@dataclass
class ScoreSheet:
    """All that a body told its `score`."""

    values: dict[str, float] = field(default_factory=dict)
    answer: Any = None
    # An answer of None is an unreadable one only if the body set it.
    has_answer: bool = False
    expected: Any = None
    details: dict[str, Any] = field(default_factory=dict)
    # The metrics that were asserted on, in order, and the assertions that did not hold.
    asserted: list[str] = field(default_factory=list)
    misses: list[str] = field(default_factory=list)
    # For each number whose asserted bounds state a direction, whether higher is better.
    directions: dict[str, bool] = field(default_factory=dict)
    scales: dict[str, list[float]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    doubts: dict[str, str] = field(default_factory=dict)
    files: dict[str, str | bytes] = field(default_factory=dict)
    exports: dict[str, Any] = field(default_factory=dict)
    graded: bool = True
    measures: dict[str, Measure] = field(default_factory=dict)
    # What each measure's counts were made against.
    references: dict[str, str] = field(default_factory=dict)
    has_empty_reference: bool = False

    @property
    def is_inexact(self) -> bool:
        """Whether a text that is scored by degrees leads its assertions."""
        return bool(self.measures) and self.asserted[:1] in (["wer"], ["cer"], ["bleu"])


class Score:
    """Collects one sample's scores. A scoring assertion that does not hold marks a miss, and the test goes on.

    `answer` is what was read from the reply (None for an unreadable one), `expected` what should have been,
    and `details` anything else to keep. All three go into the sample's record.
    """

    def __init__(self, metrics: Mapping[str, Metric]) -> None:
        self.expected: Any = None
        self.details: dict[str, Any] = {}
        self._declared = metrics
        self._sheet = ScoreSheet()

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
        _check_number(f"the score {name!r}", value)
        self._check_name(name)
        # Truth values stay integers, which tells a share from a count that happens to be 0 or 1.
        number = float(value)
        if isinstance(value, Rating):
            self._sheet.scales[name] = list(value.scale)
        self._sheet.values[name] = (
            int(number) if _is_truth(value) else _in_range(name, number, self._declared.get(name))
        )

    def expect(
        self, name: str, value: SupportsFloat, *, at_least: float | None = None, at_most: float | None = None
    ) -> bool:
        """Record a value, and assert that it is true, or within the bounds given. Returns whether it is."""
        __tracebackhide__ = True
        if isinstance(value, Rating) and value.scale[1] != 1 and at_least is None and at_most is None:
            raise SetupError(
                f"score.expect({name!r}, …) must be told which rating passes, as in at_least={value.scale[1]:g}. "
                "To keep a rating without asserting on it, use score.record."
            )
        self.record(name, value)
        self._sheet.asserted.append(name)
        number = float(value)
        direction = _direction_of(at_least, at_most, self._declared.get(name))
        if direction is False or (direction and not _is_truth(value)):
            self._sheet.directions[name] = direction
        if at_least is None and at_most is None:
            at_least = 1
        if at_least is not None and number < at_least and not math.isclose(number, at_least):
            self._sheet.misses.append(f"{name} is {number:.4g}" + (f", under {at_least:g}" if at_least != 1 else ""))
        elif at_most is not None and number > at_most and not math.isclose(number, at_most):
            self._sheet.misses.append(f"{name} is {number:.4g}, over {at_most:g}")
        else:
            return True
        return False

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
        for what, value in (("part", part), ("whole", whole)):
            _check_number(f"the {what} of {name!r}", value)
            if float(value) < 0:
                raise SampleError(f"the {what} of {name!r} is {float(value):g}, and cannot be negative")
        self._check_name(name)
        metric = self._declared.get(name)
        if name in ("wer", "cer") and (metric is None or metric.higher_is_better is None):
            metric = standard_metric(name)
        metric = metric or Metric(0, None)
        if float(whole):
            self._sheet.values[name] = _in_range(name, float(part) / float(whole), metric)
        elif float(part) and metric.high is not None:
            raise SampleError(f"the score {name!r} is {float(part):g} of 0, outside its range")
        settings = {each: getattr(metric, each) for each in ("low", "high", "higher_is_better", "share", "timed")}
        counts = float(part), float(whole)
        self._sheet.measures[name] = Measure(kind="ratio", counts=counts, rules="", settings=settings)

    def transcription(
        self, text: str | Reply, reference: str, *, language: str = "en", normalize: str = "whisper"
    ) -> None:
        """Count towards `wer`, or `cer` for a language without spaces. A transcript with any edit is a miss.

        `normalize` is `whisper`, `basic` or `none`. A sample whose reference then has no words is set aside.
        """
        __tracebackhide__ = True
        rules = transcript_rules(language, normalize)
        edits, alignment = rules.compare(*self._keep_texts("transcription", text, reference, language))
        if not edits.reference_length:
            self._sheet.has_empty_reference = True
            return
        settings = {"language": language, "normalize": normalize}
        measure = Measure(kind="transcription", counts=tuple(edits), rules=rules.description, settings=settings)
        errors = sum(edits[:3])
        own = {rules.metric: errors / edits.reference_length}
        self._add_measure(rules.metric, {**measure, "alignment": alignment} if errors else measure, own)
        if errors:
            unit = "word" if rules.metric == "wer" else "character"
            self._sheet.misses.append(f"{count(errors, 'edit')} in {count(edits.reference_length, unit)}")

    def translation(self, text: str | Reply, reference: str, *, language: str = "en") -> None:
        """Count towards `bleu` and `chrf`. `language` is the target's. Any text but the reference is a miss."""
        __tracebackhide__ = True
        rules = translation_rules(language)
        text, reference = self._keep_texts("translation", text, reference, language)
        if not reference.strip():
            self._sheet.has_empty_reference = True
            return
        counts = rules.counts(text, reference)
        measure = Measure(kind="translation", counts=counts, rules=rules.description, settings={"language": language})
        own = {"bleu": bleu(counts, of_one_sentence=True), "chrf": chrf(counts)}
        self._add_measure("translation", measure, own)
        if text.split() != reference.split():
            self._sheet.misses.append(f"chrf is {own['chrf']:.1f}")

    def classification(self, predicted: Any, expected: Any, *, classes: Iterable[Any], positive: Any = None) -> bool:
        """Count towards `accuracy`, `macro_f1`, `uar`, `kappa` and the confusion matrix. Returns whether it is right.

        Classes are compared as text, exactly. A prediction that is none of them is a miss. With a `positive` class,
        there are also its `f1`, `precision` and `recall`.
        """
        __tracebackhide__ = True
        known = read_classes(classes, positive)
        true, said = (known.find(bool(each) if _is_truth(each) else each) for each in (expected, predicted))
        if true is None:
            raise SampleError(
                f"the expected class {expected!r} is not among the classes: {listing(sorted(known.names))}"
            )
        self.expected, self.answer = true, said
        settings = {"positive": known.positive, "classes": len(known.names)}
        measure = Measure(kind="classification", counts=(true, self.answer), rules=known.description, settings=settings)
        self._add_measure("classification", measure, {"accuracy": int(self.answer == true)})
        if self.answer != true:
            self._sheet.misses.append("accuracy is 0")
        return bool(self.answer == true)

    def ungraded(self) -> None:
        """The dataset hides this sample's answer. The prediction is kept, and nothing is scored."""
        self._sheet.graded = False

    def warn(self, message: str) -> None:
        """Add a note to the sample's record and the run's summary. It changes no verdict."""
        if message not in self._sheet.warnings:
            self._sheet.warnings.append(message)

    def doubt(self, message: str) -> None:
        """Say why this sample's scores may be wrong. Gates on its result then fail, unless --accept=benchmark."""
        if message not in (said := self._sheet.doubts.get(BENCHMARKS_OWN.name, "")):
            self._sheet.doubts[BENCHMARKS_OWN.name] = f"{said} {message}".strip()

    def attach(self, name: str, text: str | bytes | Media | None) -> None:
        """Keep a file for this sample in the run folder: text such as `timeline.svg`, bytes, a clip or a picture.

        None, which is the `audio` of a reply that was no answer, keeps nothing.
        """
        if text is None:
            return
        content = text.data if isinstance(text, Media) else text
        if not isinstance(content, str | bytes | bytearray | memoryview):
            raise TypeError(f"score.attach takes text, bytes, Audio or Image, not {type(text).__name__}")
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
        taken = (metric for measure in self._sheet.measures.values() for metric in _metrics_of(measure))
        if name in self._sheet.values or name in self._sheet.measures or name in taken:
            raise SampleError(f"the score {name!r} was recorded twice")
        if self._declared and name not in self._declared:
            raise SampleError(f"the score {name!r} is not among the benchmark's metrics: {', '.join(self._declared)}")

    def _keep_texts(self, method: str, text: Any, reference: Any, language: str) -> tuple[str, str]:
        __tracebackhide__ = True
        if not isinstance(text, str | Reply):
            raise TypeError(f"score.{method} takes a Reply or its text, not {type(text).__name__}")
        # A table may hold an empty reference as null, and the reference "42" as a number.
        reference = "" if reference is None else reference
        if not isinstance(reference, str) and (type(reference) not in (int, float) or reference != reference):
            raise SampleError(f"score.{method} needs one reference as text, and this sample has {reference!r:.80}")
        self.answer, self.expected = str(text), class_name(reference)
        if looks_unspaced(self.expected) and find_language(language).has_spaces:
            problem = f"Some references are written without spaces, but their language is set to {language!r}."
            self._sheet.doubts[WRONG_LANGUAGE.name] = problem
        return self.answer, self.expected

    def _add_measure(self, key: str, measure: Measure, own: Mapping[str, float]) -> None:
        """`own` holds the sample's own figures, the first of which is the one asserted on."""
        __tracebackhide__ = True
        sheet = self._sheet
        if twice := next((name for name in _metrics_of(measure) if name in sheet.values), None):
            raise SampleError(f"the score {twice!r} was recorded twice: score.{measure['kind']} records it")
        sheet.measures[key], sheet.references[key] = measure, self.expected
        sheet.values.update(own)
        sheet.asserted.append(next(iter(own)))


def _metrics_of(measure: Measure) -> Iterable[str]:
    names = STANDARD_METRICS.get(measure["kind"], {}).keys()
    return names if measure["settings"].get("positive") is not None else names - {"f1", "precision", "recall"}


def _direction_of(at_least: float | None, at_most: float | None, declared: Metric | None) -> bool | None:
    """Whether these bounds say that higher is better. A band says nothing, and nor does a check of the range."""
    if declared and declared.higher_is_better is not None:
        return None
    if at_least is None and at_most is None:
        return True
    low, high = (declared.low, declared.high) if declared else (None, None)
    if at_least is not None and at_most is not None:
        low = 0 if low is None else low
        high = at_most if high is None and at_most in (1, 100) else high
    has_floor = at_least is not None and (low is None or at_least > low)
    has_cap = at_most is not None and (high is None or at_most < high)
    return None if has_floor == has_cap else has_floor


def _is_truth(value: object) -> bool:
    return type(value).__name__ in ("bool", "bool_", "Verdict")


def _check_number(what: str, value: Any) -> None:
    __tracebackhide__ = True
    if isinstance(value, str) or not hasattr(value, "__float__") or not math.isfinite(value):
        raise SampleError(f"{what} must be a truth value or a finite number, not {value!r}")
    if abs(float(value)) > _LARGEST:
        raise SampleError(f"{what} is {float(value):g}, beyond the limit of {_LARGEST:g}")


def _in_range(name: str, value: float, metric: Metric | None) -> float:
    if metric is None:
        return value
    held = value if metric.low is None else max(value, metric.low)
    held = held if metric.high is None else min(held, metric.high)
    if abs(held - value) > 1e-9:
        raise SampleError(f"the score {name!r} is {value:g}, outside its range of {metric.low} to {metric.high}")
    return float(held)


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError(f"{name!r} is not a plain file name")
    return name
