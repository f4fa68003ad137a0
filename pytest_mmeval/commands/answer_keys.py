"""Finds the answer keys that a run could not use, or could take in two ways.

No body is run, since one may cost money. So how the benchmark reads its keys is unknown, and each key is judged by the
others in its column. Whatever some benchmark could read rightly is a note, and not a problem.
"""

import enum
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from pytest_mmeval.answers.choices.question import Choices
from pytest_mmeval.data.columns import missing_column
from pytest_mmeval.data.dataset import Dataset, SampleRow
from pytest_mmeval.data.rows import fold
from pytest_mmeval.data.text_cells import OPTION_COLUMNS
from pytest_mmeval.errors import SampleError
from pytest_mmeval.text import count, listing

_NO_OPTIONS: tuple[object, ...] = (None, "", "[]", [])
_SEVERAL_LETTERS = re.compile(r"[A-Z]([,;| ]*[A-Z])+")


class Findings(NamedTuple):
    problems: list[str]
    notes: list[str]


class _Kind(enum.Enum):
    """What a key names among its row's options."""

    LETTER = enum.auto()
    # Such as `b` or `(B)`, which is read only under `answer_is="letter"`.
    LOOSE_LETTER = enum.auto()
    TEXT = enum.auto()
    # The letter and the text of one and the same option.
    BOTH = enum.auto()
    # The letter of one option, and the text of another.
    AMBIGUOUS = enum.auto()
    SEVERAL = enum.auto()
    NOTHING = enum.auto()


class _Key(NamedTuple):
    row: SampleRow
    kind: _Kind
    fault: str = ""


def check_answers(dataset: Dataset) -> Findings:
    found = Findings([], [])
    declared = dataset.benchmark.answer
    column = next((name for name in declared if fold(name) in dataset.columns), None)
    if column is None:
        # A benchmark need not use its answer column. One that does can require it, in `columns=`.
        if declared and dataset.rows:
            absence = missing_column(declared[0], dataset.source.name, dataset.columns)
            found.notes.append(f"no answers, unless the benchmark has them from elsewhere: {absence}")
        return found

    keys, lost, blank = [], [], []
    for row in dataset.sample_rows:
        key, options = row.fields.get(column), _options_of(row)
        if key == "" and options is None:
            # An empty text may be right, as for a silent clip.
            blank.append(row.id)
        elif key is None or key == "":
            lost.append(row)
        elif options is not None:
            keys.append(_read_key(row, key, options))

    keys = _with_loose_letters_settled(keys)
    _report_keys_that_name_no_option(keys, column, found)
    _report_ambiguous_keys(keys, column, found)
    if len(lost) == len(dataset.rows):
        found.notes.append(f"no row has its {column!r}, as in a test set whose answers are withheld")
    else:
        found.problems.extend(f"{row.place}: it has no {column!r}" for row in lost)
    if blank:
        found.notes.append(f"the {column!r} is empty in {count(len(blank), 'row')}: {listing(blank)}")
    return found


def _options_of(row: SampleRow) -> Any:
    return next((row.fields[name] for name in OPTION_COLUMNS if row.fields.get(name) not in _NO_OPTIONS), None)


def _read_key(row: SampleRow, key: Any, options: Any) -> _Key:
    is_letter = _is_option(key, options, "letter")
    try:
        choices = Choices(options, key)
    except SampleError as error:
        if is_letter:
            return _Key(row, _Kind.LOOSE_LETTER, str(error))
        return _Key(row, _Kind.SEVERAL if _names_several(key, options) else _Kind.NOTHING, str(error))
    if choices.ambiguity:
        return _Key(row, _Kind.AMBIGUOUS, choices.ambiguity)
    if not is_letter:
        return _Key(row, _Kind.TEXT)
    return _Key(row, _Kind.BOTH if _is_option(key, options, "text") else _Kind.LETTER)


def _is_option(key: Any, options: Any, answer_is: Literal["letter", "text"] | None = None) -> bool:
    try:
        return Choices(options, key, answer_is=answer_is).answer is not None
    except SampleError:
        return False


def _names_several(key: Any, options: Any) -> bool:
    """Whether it is a list of options, or letters such as `AC` or `A, C`, as for a question with several answers."""
    if isinstance(key, str) and _SEVERAL_LETTERS.fullmatch(key):
        key = re.findall("[A-Z]", key)
    return isinstance(key, list) and bool(key) and all(_is_option(each, options) for each in key)


def _with_loose_letters_settled(keys: Sequence[_Key]) -> list[_Key]:
    """Among letters, a loose letter is one more. Among texts, it is a text that no option has."""
    kinds = Counter(key.kind for key in keys)
    are_texts = kinds[_Kind.TEXT] > kinds[_Kind.LETTER] + kinds[_Kind.LOOSE_LETTER]
    settled = _Kind.NOTHING if are_texts else _Kind.LETTER
    return [key._replace(kind=settled) if key.kind is _Kind.LOOSE_LETTER else key for key in keys]


def _report_keys_that_name_no_option(keys: Sequence[_Key], column: str, found: Findings) -> None:
    strays = [key for key in keys if key.kind is _Kind.NOTHING]
    if len(strays) > len(keys) / 2:
        # Then the keys are of another kind, such as the options' numbers.
        first = strays[0]
        found.notes.append(
            f"the {column!r} is no option's letter or text in {len(strays):,} of {count(len(keys), 'row')}, so the "
            f"benchmark must read it in its own way. The first is {first.row.place}: {first.fault}"
        )
    else:
        found.problems.extend(f"{key.row.place}: {key.fault}" for key in strays)
    if several := [key.row.id for key in keys if key.kind is _Kind.SEVERAL]:
        found.notes.append(f"the {column!r} names several options, which Choices refuses, in {listing(several)}")


def _report_ambiguous_keys(keys: Sequence[_Key], column: str, found: Findings) -> None:
    ambiguous = [key for key in keys if key.kind is _Kind.AMBIGUOUS]
    if not ambiguous:
        return
    kinds = Counter(key.kind for key in keys)
    if kinds[_Kind.LETTER] and kinds[_Kind.TEXT]:
        # The other keys are of both kinds, so no `answer_is` could settle these.
        found.problems.extend(f"{key.row.place}: {key.fault}" for key in ambiguous)
        return
    if kinds[_Kind.LETTER]:
        advice = 'The other keys are letters, so see that Choices gets answer_is="letter".'
    elif kinds[_Kind.TEXT]:
        advice = 'The other keys are texts, so see that Choices gets answer_is="text".'
    else:
        advice = "See that Choices gets answer_is=, to say which."
    ids = listing((key.row.id for key in ambiguous), len(ambiguous))
    found.notes.append(f"the {column!r} is one option's letter and another's text in {ids}. {advice}")
