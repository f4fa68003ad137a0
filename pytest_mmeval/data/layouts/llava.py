"""LLaVA's JSON: an `image`, and `conversations` in which `human` asks and `gpt` answers."""

import re
from dataclasses import replace
from typing import Any

from pytest_mmeval.data.rows import Fields, Row, as_text, make_row
from pytest_mmeval.data.source import Layout, Source
from pytest_mmeval.data.tables.json_rows import is_list_of_objects
from pytest_mmeval.errors import SetupError
from pytest_mmeval.text import count

from .reader import LayoutReader

_ROLES = {"human": "human", "user": "human", "gpt": "gpt", "assistant": "gpt", "system": "system"}
# It marks where the picture goes, and is no part of the question.
_PICTURE = re.compile(r"<image>\s*")


class Llava(LayoutReader):
    nested_column = "conversations"

    def from_table(self, table: Source) -> Source | None:
        picture = next((name for row in table.rows for name in ("image", "images") if name in row.fields), None)
        if (
            not picture
            or "question" in table.rows[0].fields
            or not any(_are_turns(row.fields.get("conversations")) for row in table.rows)
        ):
            return None
        by_conversation = [_row_for_each_question(row) for row in table.rows]
        notes = list(table.notes)
        if longer := sum(len(rows) > 1 for rows in by_conversation):
            notes.append(
                f"{count(longer, 'conversation')} with several questions: each is a sample, without the turns before it"
            )
        columns: dict[str, Any] = {"image": picture, "question": _question, "answer": _answer}
        layout = Layout("LLaVA", columns, media_folders=("images",))
        return replace(table, rows=[row for rows in by_conversation for row in rows], layout=layout, notes=notes)


def _are_turns(cell: Any) -> bool:
    return is_list_of_objects(cell) and any(isinstance(turn, dict) and "from" in turn for turn in cell)


def _role(turn: Any) -> str | None:
    """None if it is no whole turn."""
    if not isinstance(turn, dict) or "value" not in turn:
        return None
    return _ROLES.get(as_text(turn.get("from")).lower())


def _row_for_each_question(row: Row) -> list[Row]:
    """In each, the conversation ends with that question and its answer."""
    turns = row.fields.get("conversations")
    roles = " ".join(str(_role(turn)) for turn in turns) if _are_turns(turns) else ""
    if not re.fullmatch("(system )?(human gpt )*human( gpt)?", roles):
        raise SetupError(
            f"{row.place}: expected `conversations` that go from human to gpt in turn, each with a `value`"
        )
    questions = [at for at, turn in enumerate(turns) if _role(turn) == "human"]
    if len(questions) == 1:
        return [row]
    rows = []
    for number, at in enumerate(questions, 1):
        cells = {**row.fields, "conversations": turns[: at + 2]}
        if id := as_text(cells.get("id")):
            cells["id"] = f"{id}#{number}"
        rows.append(make_row(cells, f"{row.place}, question {number}"))
    return rows


def _question(fields: Fields) -> str:
    asked = [turn for turn in fields["conversations"] if _role(turn) == "human"]
    return _PICTURE.sub("", as_text(asked[-1]["value"])).strip()


def _answer(fields: Fields) -> Any:
    last = fields["conversations"][-1]
    return last["value"] if _role(last) == "gpt" else None
