"""Draws a recording's true segments above one or more detectors' segments, as a standalone SVG."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any, NamedTuple

from pytest_mmeval.segment import Segment
from pytest_mmeval.text import one_line

from .drawing import clock, fitted, step_of_axis, text_width
from .speaker_timeline import speakers_svg

_WIDE, NARROW, _MARGIN = 1100, 420, 28
_BAR, _MARK, _LINE = 20, 10, 15
_MOST_STRIPS, _MOST_LANES, _MOST_LABEL_LINES = 8, 6, 4
_CROWD = 60
# How much wider these are than the labels that `text_width` measures.
_TITLE_WIDTH, _NAME_WIDTH, _NOTE_WIDTH = 1.55, 1.25, 1.1

_DEFINITIONS = """<style>
text{font:12px "DejaVu Sans",Verdana,sans-serif;fill:#1f2328}
.title{font-size:15px;font-weight:bold}.name{font-weight:bold}.quiet{fill:#59636e;font-weight:normal}
.label{font-size:11px;paint-order:stroke;stroke:#fff;stroke-width:3px;stroke-linejoin:round}
.on-match{font-size:11px;fill:#fff}
.truth{fill:#e6eaef;stroke:#59636e}.match{fill:#1f66ad;stroke:#fff}
.miss{fill:url(#stripes);stroke:#9a5b00;stroke-dasharray:4 2}.alarm{fill:url(#dots);stroke:#b3225f}
.grid{stroke:#e6eaef}.rule{stroke:#818b98;fill:none}
.detected{fill:#1f2328;stroke:#1f2328}.early{fill:#fff;stroke:#1f2328}
</style><defs>
<pattern id="stripes" width="6" height="6" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
<rect width="6" height="6" fill="#fff6e0"/><rect width="2" height="6" fill="#e8a838"/></pattern>
<pattern id="dots" width="5" height="5" patternUnits="userSpaceOnUse">
<rect width="5" height="5" fill="#fff"/><circle cx="2.5" cy="2.5" r="1" fill="#d9669a"/></pattern>
</defs>"""


@dataclass(frozen=True)
class Timeline:
    """One detector's work on one recording. `matches` is what `match_segments` returned.

    Keep `to_json()` in `score.details["timeline"]`, and the HTML report stacks several runs under one truth.
    """

    title: str
    truth: Sequence[Segment]
    detections: Sequence[Segment]
    matches: Sequence[tuple[int, int]]

    def to_json(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "truth": [{"label": each.label, "start": each.start, "end": each.end} for each in self.truth],
            "detections": [
                {"label": each.label, "start": each.start, "end": each.end, "detected_at": each.detected_at}
                for each in self.detections
            ],
            "matches": [list(pair) for pair in self.matches],
        }

    def to_svg(self, detector: str = "Detections") -> str:
        return stacked_svg([(detector, self.to_json())])


class _Bar(NamedTuple):
    start: float
    end: float
    label: str
    kind: str
    detected_at: float | None = None
    early: bool = False


@dataclass
class _Track:
    name: str
    notes: list[str]
    bars: list[_Bar]
    # The true segments that a detector missed, where the truth is shared and cannot show them.
    misses: list[_Bar] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.bars.sort(key=lambda bar: (bar.start, bar.end))
        labels = {bar.label for bar in self.bars}
        if len(self.bars) > 3 and len(labels) == 1 and (label := labels.pop()):
            self.notes.append(f"all labelled “{one_line(label, 40)}”")
            self.bars = [bar._replace(label="") for bar in self.bars]


def stacked_svg(detectors: Sequence[tuple[str, Mapping[str, Any]]], width: int = _WIDE) -> str:
    """One picture of one recording, from pairs of a detector's name and its `Timeline.to_json()`."""
    if not detectors:
        raise ValueError("a timeline needs at least one detector")
    if "speakers" in detectors[0][1]:
        return speakers_svg(detectors, width)
    tracks = list(_tracks(detectors))
    bars = [bar for track in tracks for bar in track.bars]
    first, last = min((bar.start for bar in bars), default=0), max((bar.end for bar in bars), default=0)
    # A late `detected_at` may lengthen the axis by a quarter. One that is later still is drawn at the edge.
    last = min(max([last, *(bar.detected_at or 0 for bar in bars)]), last + (last - first) / 4)
    if 0 <= first < last / 4:
        first = 0
    title = detectors[0][1]["title"]
    # The time axis wraps like text, into the fewest strips that leave room for every label.
    crowded = max(len(track.bars) for track in tracks) > _CROWD * _MOST_STRIPS
    for strips in range(_MOST_STRIPS if crowded else 1, _MOST_STRIPS + 1):
        drawing = _Drawing(title, tracks, first, max(last, first + 1), strips, width)
        if not drawing.unlabelled:
            break
    return drawing.svg()


def _tracks(detectors: Sequence[tuple[str, Mapping[str, Any]]]) -> Iterator[_Track]:
    shared, drawn = len(detectors) > 1, None
    for name, timeline in detectors:
        truth = [_Bar(each["start"], each["end"], each["label"], "truth") for each in timeline["truth"]]
        partners = {detection: true for true, detection in timeline["matches"]}
        found = set(partners.values())
        judged = [bar._replace(kind="match" if index in found else "miss") for index, bar in enumerate(truth)]
        # A run whose truth differs from the one drawn above gets a truth track of its own.
        if truth != drawn:
            yield _Track("Truth", [_count(len(truth), "segment", "segments")], list(truth) if shared else judged)
            drawn = truth
        bars = []
        for index, each in enumerate(timeline["detections"]):
            at, matched = each.get("detected_at"), index in partners
            early = matched and at is not None and at < truth[partners[index]].start - 1e-9
            bars.append(_Bar(each["start"], each["end"], each["label"], "match" if matched else "alarm", at, early))
        misses = [bar for bar in judged if bar.kind == "miss"]
        counts = (
            _count(len(found), "match", "matches"),
            _count(len(misses), "miss", "misses"),
            _count(len(bars) - len(found), "false alarm", "false alarms"),
        )
        yield _Track(name, [", ".join(counts)], bars, misses if shared else [])


class _Drawing:
    """Draws from the top down; `_y` is how far it has got."""

    def __init__(self, title: str, tracks: list[_Track], first: float, last: float, strips: int, width: int) -> None:
        self._width, self._plot = width, width - 2 * _MARGIN
        self.unlabelled = 0
        self._title = one_line(title, 40)
        self._behind: list[str] = []
        self._shapes: list[str] = []
        self._texts: list[str] = []
        self._y = 28.0
        self._text(_MARGIN, self._y, fitted(self._title, self._plot / _TITLE_WIDTH), "title")
        self._legend(tracks)
        span = (last - first) / strips
        self._step = step_of_axis(span, self._plot)
        self._hours = last >= 3600
        for strip in range(strips):
            self._from, self._to = first + strip * span, first + (strip + 1) * span
            self._is_first, self._is_last = strip == 0, strip == strips - 1
            top = self._y = self._y + 16
            for track in tracks:
                self._track(track)
            self._axis(top)

    def svg(self) -> str:
        height = self._y + 14
        footer = []
        if self.unlabelled:
            left_out = _count(self.unlabelled, "label is", "labels are")
            footer = [f'<text x="{_MARGIN}" y="{height + 6:g}" class="quiet">{left_out} left out for room.</text>']
            height += 20
        size = f'width="{self._width}" height="{height:g}"'
        head = (
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {self._width} {height:g}" role="img">'
            f'<title>Timeline of {escape(self._title)}</title>{_DEFINITIONS}<rect {size} fill="#fff"/>'
        )
        return "\n".join([head, *self._behind, *self._shapes, *self._texts, *footer, "</svg>\n"])

    def _legend(self, tracks: list[_Track]) -> None:
        entries = {"match": "match", "miss": "miss", "alarm": "false alarm"}
        marked = [bar for track in tracks for bar in track.bars if bar.detected_at is not None]
        if marked:
            entries["detected"] = "detected at"
        if any(bar.early for bar in marked):
            entries["early"] = "before its segment"
        x = self._width - _MARGIN + 16 - sum(text_width(name) + 44 for name in entries.values())
        for kind, name in entries.items():
            if self._width < _WIDE and (kind == "match" or x + text_width(name) + 27 > self._width):
                x, self._y = _MARGIN, self._y + 20
            if kind in ("detected", "early"):
                self._triangle(x + 16, self._y - 8, kind)
            else:
                self._rect(x, x + 22, self._y - 11, 13, kind)
            self._text(x + 27, self._y, name, "quiet")
            x += text_width(name) + 44

    def _track(self, track: _Track) -> None:
        self._y += 16
        self._heading(track)
        self._y += 6
        if misses := [bar for bar in track.misses if self._shows(bar.start, bar.end)]:
            for bar in misses:
                self._rect(*self._edges(bar), self._y, 8, "miss")
            self._y += 11
        lanes = self._lanes([bar for bar in track.bars if self._shows(bar.start, bar.end)])
        pitch = _BAR + 2
        if any(bar.detected_at is not None for bar in track.bars):
            pitch += _MARK
        bottom = self._y + pitch * max(1, len(lanes))
        tops = {id(bar): self._y + pitch * number for number, lane in enumerate(lanes) for bar in lane}
        outside = []
        for bar in track.bars:
            if (top := tops.get(id(bar))) is not None:
                self._rect(*self._edges(bar), top, _BAR, bar.kind)
                middle = (bar.start + bar.end) / 2
                if not self._label_inside(bar, top) and self._shows(middle, middle):
                    outside.append((bar, top + _BAR))
            if bar.detected_at is not None:
                self._mark(bar, bar.detected_at, (self._y if top is None else top) + _BAR + 1)
        self._y = bottom + _LINE * self._labels_below(outside, bottom)

    def _heading(self, track: _Track) -> None:
        """The name and, over the first strip, the notes: beside it if all fit, or else on lines of their own."""
        name = fitted(one_line(track.name, 200), self._plot / _NAME_WIDTH)
        notes = track.notes if self._is_first else []
        together = " · ".join(notes)
        fits = _NAME_WIDTH * text_width(name) + 10 + _NOTE_WIDTH * text_width(together) <= self._plot
        beside = f'<tspan dx="10" class="quiet">{escape(together)}</tspan>' if notes and fits else ""
        self._texts.append(f'<text x="{_MARGIN}" y="{self._y:g}" class="name">{escape(name)}{beside}</text>')
        if fits:
            return
        for note in notes:
            self._y += _LINE
            self._text(_MARGIN, self._y, fitted(note, self._plot / _NOTE_WIDTH), "quiet")

    def _lanes(self, bars: list[_Bar]) -> list[list[_Bar]]:
        """Bars that overlap go one under another. A sliver of overlap does not count."""
        lanes: list[list[_Bar]] = []
        ends: list[float] = []
        two_pixels = 2 * (self._to - self._from) / self._plot
        for bar in bars:
            slack = min(two_pixels, (bar.end - bar.start) / 2)
            free = next((number for number, end in enumerate(ends) if end - bar.start <= slack), len(lanes))
            if free == _MOST_LANES:
                free = ends.index(min(ends))
            if free == len(lanes):
                lanes.append([])
                ends.append(bar.end)
            lanes[free].append(bar)
            ends[free] = max(ends[free], bar.end)
        return lanes

    def _label_inside(self, bar: _Bar, top: float) -> bool:
        left, right = self._edges(bar)
        if right - left < 12:
            return not bar.label
        label = one_line(bar.label, 48)
        fits = text_width(label) + 8 <= right - left
        if label and fits:
            self._text(left + 4, top + 14, label, "on-match" if bar.kind == "match" else "label")
        return fits or not label

    def _labels_below(self, bars: list[tuple[_Bar, float]], top: float) -> int:
        """Labels that do not fit hang from their bars on leaders. Returns the lines of text used."""
        # In such a crowd, nobody could tell which bar a leader points to.
        if len(bars) > _CROWD:
            self.unlabelled += len(bars)
            return 0
        placed: list[_Place] = []
        for bar, bar_bottom in sorted(bars, key=lambda each: -sum(self._edges(each[0]))):
            label = one_line(bar.label, 48)
            x = sum(self._edges(bar)) / 2
            if (place := _free_place(x, text_width(label) + 8, placed, self._width)) is None:
                self.unlabelled += 1
                continue
            placed.append(place)
            y = top + _LINE * place.line + 11
            self._behind.append(f'<path class="rule" d="M{x:.1f} {bar_bottom:g}V{y + 1:g}"/>')
            if place.left == x:
                self._text(x + 3, y, label, "label", "start")
            else:
                self._text(x - 3, y, label, "label", "end")
        return max((place.line + 1 for place in placed), default=0)

    def _mark(self, bar: _Bar, at: float, top: float) -> None:
        """A triangle at `detected_at`, tied to the start of its detection."""
        if self._shows(min(bar.start, at), max(bar.start, at)):
            self._shapes.append(f'<path class="rule" d="M{self._x(bar.start):.1f} {top:g}v4H{self._x(at):.1f}"/>')
        if self._shows(at, at):
            self._triangle(self._x(at), top, "early" if bar.early else "detected")

    def _axis(self, top: float) -> None:
        self._y += 8
        self._shapes.append(f'<path class="rule" d="M{_MARGIN} {self._y:g}h{self._plot}"/>')
        for tick in range(math.ceil(self._from / self._step), math.floor(self._to / self._step) + 1):
            x = self._x(tick * self._step)
            self._behind.insert(0, f'<path class="grid" d="M{x:.1f} {top + 22:g}V{self._y:g}"/>')
            self._shapes.append(f'<path class="rule" d="M{x:.1f} {self._y:g}v5"/>')
            self._text(x, self._y + 18, clock(tick * self._step, self._hours), "quiet", "middle")
        self._y += 18

    def _shows(self, start: float, end: float) -> bool:
        begun = self._is_first or end > self._from or start >= self._from
        return begun and (self._is_last or start < self._to)

    def _x(self, time: float) -> float:
        return _MARGIN + self._plot * min(1, max(0, (time - self._from) / (self._to - self._from)))

    def _edges(self, bar: _Bar) -> tuple[float, float]:
        left = self._x(bar.start)
        return left, max(left + 3, self._x(bar.end))

    def _rect(self, left: float, right: float, top: float, height: float, kind: str) -> None:
        self._shapes.append(
            f'<rect class="{kind}" x="{left:.1f}" y="{top:g}" width="{right - left:.1f}" height="{height}"/>'
        )

    def _triangle(self, x: float, top: float, kind: str) -> None:
        self._texts.append(f'<path class="{kind}" d="M{x:.1f} {top:g}l4 7h-8z"/>')

    def _text(self, x: float, y: float, text: str, kind: str, anchor: str = "start") -> None:
        self._texts.append(f'<text x="{x:.1f}" y="{y:g}" class="{kind}" text-anchor="{anchor}">{escape(text)}</text>')


class _Place(NamedTuple):
    """Where a label stands, and the x of its leader."""

    line: int
    left: float
    right: float
    x: float


def _free_place(x: float, width: float, placed: list[_Place], edge: float) -> _Place | None:
    """A place on either side of the leader that covers no label, and where the fewest leaders cross one."""

    def is_free(new: _Place) -> bool:
        covers = any(old.line == new.line and old.left < new.right and new.left < old.right for old in placed)
        return not covers and new.left >= 0 and new.right <= edge

    def crossings(new: _Place) -> int:
        return sum(upper.left < lower.x < upper.right for upper, lower in (sorted((new, old)) for old in placed))

    places = (_Place(line, left, left + width, x) for left in (x, x - width) for line in range(_MOST_LABEL_LINES))
    return min(filter(is_free, places), key=crossings, default=None)


def _count(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"
