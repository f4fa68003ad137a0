"""Label Studio's JSON export: tasks, each with its `data` and what people made of it in `annotations`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pytest_mmeval.data.rows import Row, as_text, fold, make_row
from pytest_mmeval.data.source import Layout, Source
from pytest_mmeval.errors import SetupError
from pytest_mmeval.media.kinds import suffixes_by_kind
from pytest_mmeval.text import count, listing

from .reader import LayoutReader, nested_fields
from .timed_text import excerpt_layout
from .uploads import find_uploads, path_in

_LAYOUT = excerpt_layout("Label Studio")
_TRANSCRIPT = re.compile(r"text|transcript(ion)?")
_OF_AN_ANNOTATION = {"annotation_id", "annotator", "lead_time"}
_REGION = re.compile(r"""\[\{["']start["']""")
# An annotation's cells: those of the whole task under None, and those of each region under its start, end and channel.
_Parts = dict[tuple[float, float, int] | None, dict[str, Any]]


class LabelStudio(LayoutReader):
    nested_column = "annotations"

    def from_table(self, table: Source) -> Source | None:
        first = table.rows[0].fields
        if isinstance(first.get("data"), dict) and isinstance(first.get("annotations"), list):
            rows, notes = _rows(table.rows)
            layout = _LAYOUT
        elif any(row.fields.keys() >= _OF_AN_ANNOTATION for row in table.rows):
            # The JSON-MIN and CSV exports are plain tables, in which a task's data and its annotation stand mixed.
            rows, notes = _plain_rows(table.rows)
            layout = Layout()
        else:
            return None
        media = _find_media(rows, table)
        layout = replace(layout, name=_LAYOUT.name, columns={**layout.columns, **media})
        return replace(table, rows=rows, layout=layout, notes=table.notes + notes)


def _plain_rows(tasks: Sequence[Row]) -> tuple[list[Row], list[str]]:
    annotated = [task for task in tasks if _is_annotated(task)]
    unannotated = [task for task in tasks if not _is_annotated(task)]
    names = dict.fromkeys(name for task in tasks for name in task.fields if _TRANSCRIPT.fullmatch(name))
    control = _text_control(list(names), annotated, unannotated)
    drafts = {name: f"data_{name}" for name in names if name != control}
    rows, wordless = [], []
    for task in annotated:
        cells = {drafts.get(name, name): cell for name, cell in task.fields.items()}
        if control:
            _check_plain(task, control)
            if not as_text(cells.get(control)):
                wordless.append(cells.get("id"))
                continue
            cells["text"] = cells[control]
        rows.append(make_row(cells, task.place))
    notes = _left_out([task.fields.get("id") for task in unannotated], "task", "no annotation")
    notes += _left_out(wordless, "task", "no text")
    if not rows:
        raise SetupError(f"{tasks[0].place}: there is no sample. {'; '.join(notes)}")
    return rows, notes


def _is_annotated(task: Row) -> bool:
    return any(as_text(task.fields.get(name)) for name in _OF_AN_ANNOTATION)


def _text_control(names: list[str], annotated: Sequence[Row], unannotated: Sequence[Row]) -> str | None:
    """Which of these columns people filled. One that a task has before anyone worked on it came with the task."""
    names = [name for name in names if not any(as_text(task.fields.get(name)) for task in unannotated)]
    if len(names) > 1 and annotated and "id" in annotated[0].fields:
        # JSON-MIN writes a task's data, then its id, and then what was entered.
        order = list(annotated[0].fields)
        names = [name for name in names if name not in order[: order.index("id")]] or names
    if "transcription" in names:
        return "transcription"
    if len(names) > 1 and annotated:
        raise SetupError(
            f"{annotated[0].place}: nothing tells which of {listing(names)} people entered. "
            "Export the project as full JSON."
        )
    return names[0] if names else None


def _check_plain(task: Row, control: str) -> None:
    """Those exports do not say which text belongs to which region."""
    has_lines = str(task.fields.get(control)).startswith(('["', "['", '{"', "{'"))
    if has_lines or any(_REGION.match(str(cell)) for cell in task.fields.values()):
        raise SetupError(f"{task.place}: this task has regions or several texts. Export the project as full JSON.")


def _rows(tasks: Sequence[Row]) -> tuple[list[Row], list[str]]:
    controls: dict[str, dict[str, None]] = defaultdict(dict)
    annotated, unannotated = [], []
    for task in tasks:
        with nested_fields(task.place, "Label Studio"):
            if parts := _annotation(task, controls):
                annotated.append((task, parts))
            else:
                unannotated.append(task.fields["id"])
    ours = _our_columns(controls)
    # The channel is 0 in every region, unless people chose among several.
    has_channels = any(region and region[2] for _, parts in annotated for region in parts)
    # What a task came with, such as a model's draft, must not pass for what people entered.
    taken = {"id", "start", "end", "channel", *ours, *(name for names in controls.values() for name in names)}
    if controls["textarea"]:
        taken |= {"text", "transcript", "transcription"}
    rows, wordless = [], []
    for task, parts in annotated:
        with nested_fields(task.place, "Label Studio"):
            data = {f"data_{key}" if fold(key) in taken else key: cell for key, cell in task.fields["data"].items()}
            for cells in _samples(task.fields["id"], parts, ours.get("text"), has_channels):
                cells |= {name: cells[control] for name, control in ours.items() if control in cells}
                if "text" in ours and "text" not in cells and "start" in cells:
                    wordless.append(cells["id"])
                else:
                    rows.append(make_row(data | cells, task.place))
    notes = _left_out(unannotated, "task", "no annotation, or only cancelled ones")
    notes += _left_out(wordless, "region", "no text")
    if not rows:
        raise SetupError(f"{tasks[0].place}: there is no sample. {'; '.join(notes)}")
    return rows, notes


def _left_out(ids: Sequence[object], noun: str, lack: str) -> list[str]:
    return [f"{count(len(ids), noun)} left out, with {lack}: {listing(ids, 5)}"] if ids else []


def _annotation(task: Row, controls: dict[str, dict[str, None]]) -> _Parts:
    """The one that counts, if any does. The names of its controls are added to `controls`, under their type."""
    made = [each for each in task.fields["annotations"] if each["result"] and not each.get("was_cancelled")]
    best = [each for each in made if each.get("ground_truth")] or made
    first, *others = [_parts(each["result"], controls) for each in best] or [{}]
    if any(other != first for other in others):
        raise SetupError(
            f"{task.place}: the {len(best)} annotations of task {task.fields['id']} differ. "
            "Mark one as the ground truth, or delete the others."
        )
    return first


def _parts(results: Sequence[dict[str, Any]], controls: dict[str, dict[str, None]]) -> _Parts:
    entered: dict[Any, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for result in results:
        # A relation between regions has no value.
        if "value" not in result:
            continue
        name, kind, value = fold(result["from_name"]), result["type"], result["value"]
        controls[kind][name] = None
        # A stretch of text has a start and an end too, but they count characters, and it quotes them.
        is_timed = "end" in value and (kind == "textarea" or "text" not in value)
        region = (round(value["start"], 6), round(value["end"], 6), value.get("channel") or 0) if is_timed else None
        given = value["text"] if kind == "textarea" else value.get(kind, value)
        entered[region][name] += given if isinstance(given, list) else [given]
    return {
        region: {name: _cell(items, name in controls["textarea"]) for name, items in cells.items()}
        for region, cells in entered.items()
    }


def _cell(items: list[Any], is_text: bool) -> Any:
    """A text area gains a line each time that someone presses Enter."""
    if is_text:
        return " ".join(item.strip() for item in items)
    return items[0] if len(items) == 1 else items


def _our_columns(controls: dict[str, dict[str, None]]) -> dict[str, str]:
    """The controls that fill `text` and `label`, where there is no doubt which."""
    texts = list(filter(_TRANSCRIPT.fullmatch, controls["textarea"])) or list(controls["textarea"])
    labels = [*controls["choices"], *controls["labels"]]
    return {name: found[0] for name, found in (("text", texts), ("label", labels)) if len(found) == 1}


def _samples(id: Any, parts: _Parts, text_control: str | None, has_channels: bool) -> list[dict[str, Any]]:
    """One for each region, unless there is none or the text is that of the whole task."""
    whole, regions = parts.get(None, {}), sorted(filter(None, parts))
    is_transcribed_whole = text_control in whole and not any(text_control in parts[each] for each in regions)
    if not regions or is_transcribed_whole:
        return [{**whole, "id": id}]
    shared = {name: cell for name, cell in whole.items() if name != text_control}
    samples = []
    for start, end, channel in regions:
        cells = {**shared, **parts[start, end, channel], "start": start, "end": end}
        cells["id"] = f"{id}@{start:.10g}-{end:.10g}"
        if has_channels:
            cells |= {"channel": channel, "id": f"{cells['id']}#{channel}"}
        samples.append(cells)
    return samples


def _find_media(rows: Sequence[Row], table: Source) -> dict[str, str]:
    """Puts each file in the place of its address. Gives the column of each kind of media that has only one."""
    columns = {}
    for kind, suffixes in suffixes_by_kind().items():
        cells = [
            (fields, name)
            for fields, _ in rows
            for name, cell in fields.items()
            if isinstance(cell, str) and name != "text" and path_in(cell).suffix.lower() in suffixes
        ]
        files = find_uploads({fields[name] for fields, name in cells}, table.media_folder)
        for fields, name in cells:
            fields[name] = files[fields[name]]
        if len(names := {name for _, name in cells}) == 1:
            columns[kind] = names.pop()
    return columns
