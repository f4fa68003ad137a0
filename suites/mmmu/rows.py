"""What MMMU's rows hold: their subjects, their answers, and the places of their pictures."""

import ast
import contextlib
import re
from typing import Any

from pytest_mmeval import Image, Sample, SampleError

_SUBJECTS = {
    "Art and Design": "Art Art_Theory Design Music",
    "Business": "Accounting Economics Finance Manage Marketing",
    "Science": "Biology Chemistry Geography Math Physics",
    "Health and Medicine": "Basic_Medical_Science Clinical_Medicine Diagnostics_and_Laboratory_Medicine Pharmacy "
    "Public_Health",
    "Humanities and Social Science": "History Literature Psychology Sociology",
    "Tech and Engineering": "Agriculture Architecture_and_Engineering Computer_Science Electronics Energy_and_Power "
    "Materials Mechanical_Engineering",
}
_DISCIPLINES = {subject: name for name, subjects in _SUBJECTS.items() for subject in subjects.split()}
_ID = re.compile(r"[a-z]+_(\w+)_\d+")
_MARKER = re.compile(r"<image (\d{1,3})>")


def prepare(row: dict[str, Any]) -> dict[str, Any]:
    """The validation split names the subject only in the id, and MMMU-Pro has no column for the question's type."""
    in_id = _ID.fullmatch(str(row.get("id")))
    subject = row.get("subject") or (in_id and in_id[1])
    is_open = row.get("options") in (None, "", "[]", []) and row.get("question_type") != "multiple-choice"
    kind = "open" if is_open or row.get("question_type") in ("open", "short-answer") else "multiple-choice"
    return {**row, "subject": subject, "discipline": _DISCIPLINES.get(str(subject)), "question_type": kind}


def accepted_answers(sample: Sample) -> list[str]:
    """An open question may have a list of alternatives, which the Hub's copy writes as text."""
    answer = sample["answer"]
    if isinstance(answer, str) and answer.startswith(("['", '["')):
        with contextlib.suppress(ValueError, SyntaxError):
            answer = ast.literal_eval(answer)
    alternatives = answer if isinstance(answer, list) else [answer]
    accepted = [str(each).strip() for each in alternatives if each is not None]
    # The test split hides its answers behind a question mark.
    if not accepted or {"", "?"} & set(accepted):
        raise SampleError(f"{sample.place}: there is no answer")
    return accepted


def with_pictures(text: str, sample: Sample) -> list[str | Image]:
    """The text with each picture after the first mention of it, as `[image 2]`, to which later mentions can refer.

    A picture that the text never mentions is not sent: it may belong to the answer's explanation.
    """
    pictures = {picture.number: picture for picture in sample.images}
    pieces = _MARKER.split(text)
    if not pictures or len(pieces) == 1:
        # For a row without pictures, `sample.image` is an error to any model that looks at it.
        return [*(sample.images or [sample.image]), text]
    if any(picture.page == 2 for picture in sample.images):
        raise SampleError(f"{sample.place}: the text names pictures by number, and one of them has several pages")
    if missing := set(map(int, pieces[1::2])) - set(pictures):
        raise SampleError(f"{sample.place}: the text names <image {min(missing)}>, and the row has no such picture")
    parts: list[str | Image] = []
    unsent = pieces[0]
    for number, following in zip(map(int, pieces[1::2]), pieces[2::2], strict=True):
        unsent += f"[image {number}]"
        if number in pictures:
            parts += [unsent, pictures.pop(number)]
            unsent = ""
        unsent += following
    return [*parts, unsent] if unsent.strip() else parts
