"""Draws who spoke when in one recording: the reference's speakers above each system's, as a standalone SVG."""

import math
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

from pytest_mmeval.text import count, one_line

from .drawing import clock, fitted, step_of_axis, text_width

Stretches = Sequence[Sequence[float]]

_MARGIN, _BAR, _PITCH = 28, 11, 15
_MOST_LANES, _MOST_STRIPS, _STRIP_SECONDS = 12, 4, 600
# Told apart with any colour vision. Each lane also has its name.
_COLOURS = ("#0072b2", "#009e73", "#8e5fbf", "#56b4e9", "#a6761d", "#cc79a7", "#3b4a9e", "#7a9a01")
_NOBODY, _UNSCORED = "#818b98", "#eef0f3"
_ERRORS = {
    "missed": ("missed", "#e69f00"),
    "false_alarm": ("false alarm", "#d55e00"),
    "confusion": ("confusion", "#b3225f"),
}
_STYLE = """<style>
text{font:11px "DejaVu Sans",Verdana,sans-serif;fill:#1f2328}
.name{font-size:12px;font-weight:bold}.quiet{fill:#59636e;font-weight:normal}
.grid{stroke:#e6eaef}.rule{stroke:#818b98;fill:none}
</style>"""


class _Lane(NamedTuple):
    name: str
    colour: str
    stretches: Stretches
    is_error: bool = False


class _Group(NamedTuple):
    """The reference, or one system."""

    name: str
    note: str
    lanes: list[_Lane]
    uem: Stretches | None
    ignored: Stretches


def speakers_svg(systems: Sequence[tuple[str, Mapping[str, Any]]], width: int) -> str:
    """From pairs of a system's name and the timeline that `score.diarization` kept."""
    return _Drawing(list(_groups(systems)), width).svg()


def _groups(systems: Sequence[tuple[str, Mapping[str, Any]]]) -> Iterator[_Group]:
    drawn = None
    for name, timeline in systems:
        true, found, partners = timeline["speakers"], timeline["found"], timeline["partners"]
        scope = timeline["uem"], timeline["ignored"]
        colours = {speaker: _COLOURS[place % len(_COLOURS)] for place, speaker in enumerate(true)}
        # A run whose reference differs from the one drawn above gets its own drawn too.
        if (true, scope) != drawn:
            lanes = [_Lane(_named(speaker), colours[speaker], turns) for speaker, turns in true.items()]
            yield _Group("Reference", count(len(true), "speaker"), _at_most(lanes), *scope)
            drawn = true, scope
        stands_for = {partner: speaker for speaker, partner in partners.items()}
        lanes = [
            _Lane(f"{_named(speaker)} = {_named(partner)}", colour, found[speaker])
            for partner, colour in colours.items()
            if (speaker := stands_for.get(partner)) is not None
        ]
        lanes += [_Lane(_named(speaker), _NOBODY, turns) for speaker, turns in found.items() if speaker not in partners]
        errors = [_Lane(*_ERRORS[kind], wrong, is_error=True) for kind, wrong in timeline["errors"].items() if wrong]
        yield _Group(name, count(len(found), "speaker"), _at_most(lanes) + errors, *scope)


def _named(speaker: str) -> str:
    return one_line(speaker, 60) or "(no name)"


def _at_most(lanes: list[_Lane]) -> list[_Lane]:
    if len(lanes) <= _MOST_LANES:
        return lanes
    kept, rest = lanes[: _MOST_LANES - 1], lanes[_MOST_LANES - 1 :]
    return [*kept, _Lane(f"{len(rest):,} others", _NOBODY, [turn for lane in rest for turn in lane.stretches])]


class _Drawing:
    """Draws from the top down; `_y` is how far it has got. A long recording wraps into strips, like text."""

    def __init__(self, groups: list[_Group], width: int) -> None:
        self._width = width
        lanes = [lane for group in groups for lane in group.lanes]
        self._names_width = min(width / 4, max((text_width(lane.name) for lane in lanes), default=0))
        self._left = _MARGIN + self._names_width + 8
        self._plot = width - _MARGIN - self._left
        self._behind: list[str] = []
        self._shapes: list[str] = []
        self._y = 0.0

        last = max([1, *(end for lane in lanes for _, end in lane.stretches)])
        strips = min(_MOST_STRIPS, math.ceil(last / _STRIP_SECONDS))
        self._span, self._has_hours = last / strips, last >= 3600
        self._has_unscored = False
        for strip in range(strips):
            self._from, top = strip * self._span, self._y + 30
            for group in groups:
                self._group(group, is_first=strip == 0)
            self._axis(top)
        if self._has_unscored:
            self._y += 20
            self._text(_MARGIN, "Shaded time is not scored.", "quiet")

    def svg(self) -> str:
        height = self._y + 14
        size = f'width="{self._width}" height="{height:g}"'
        head = (
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {self._width} {height:g}" role="img">'
            f'<title>Who spoke when</title>{_STYLE}<rect {size} fill="#fff"/>'
        )
        return "\n".join([head, *self._behind, *self._shapes, "</svg>\n"])

    def _group(self, group: _Group, *, is_first: bool) -> None:
        self._y += 24
        note = f'<tspan dx="10" class="quiet">{group.note}</tspan>' if is_first else ""
        name = fitted(one_line(group.name, 200), (self._width - 2 * _MARGIN - 100) / 1.25)
        self._shapes.append(f'<text x="{_MARGIN}" y="{self._y:g}" class="name">{escape(name)}{note}</text>')
        self._y += 2
        if shaded := self._bars(_unscored(group), self._y + 2, _PITCH * len(group.lanes) + 2, _UNSCORED):
            self._behind.insert(0, shaded)
            self._has_unscored = True
        for lane in group.lanes:
            self._y += _PITCH
            self._text(self._left - 8, fitted(lane.name, self._names_width), "quiet" if lane.is_error else "", "end")
            height = _BAR / 2 if lane.is_error else _BAR
            self._shapes.append(self._bars(lane.stretches, self._y - 4 - height / 2, height, lane.colour))

    def _bars(self, stretches: Stretches, top: float, height: float, colour: str) -> str:
        """One path for all, each at its true width: many slivers then look as faint as they are small."""
        bars = []
        for start, end in stretches:
            left, right = self._x(start), self._x(end)
            if (length := round(right - left, 2)) > 0:
                bars.append(f"M{left:.2f} {top:g}h{length:g}v{height:g}h-{length:g}z")
        return f'<path fill="{colour}" d="{"".join(bars)}"/>' if bars else ""

    def _axis(self, top: float) -> None:
        self._y += 10
        self._shapes.append(f'<path class="rule" d="M{self._left:.1f} {self._y:g}h{self._plot:.1f}"/>')
        step = step_of_axis(self._span, self._plot)
        line = self._y
        self._y += 18
        for tick in range(math.ceil(self._from / step), math.floor((self._from + self._span) / step) + 1):
            x = self._x(tick * step)
            self._behind.append(f'<path class="grid" d="M{x:.1f} {top:g}V{line:g}"/>')
            self._shapes.append(f'<path class="rule" d="M{x:.1f} {line:g}v5"/>')
            self._text(x, clock(tick * step, self._has_hours), "quiet", "middle")

    def _x(self, time: float) -> float:
        return self._left + self._plot * min(1, max(0, (time - self._from) / self._span))

    def _text(self, x: float, text: str, kind: str, anchor: str = "start") -> None:
        place = f'x="{x:.1f}" y="{self._y:g}" text-anchor="{anchor}"'
        self._shapes.append(f'<text {place} class="{kind}">{escape(text)}</text>')


def _unscored(group: _Group) -> Stretches:
    """What the UEM leaves out, and what the reference marks as ignored. The collars are too small to see."""
    if group.uem is None:
        return group.ignored
    gaps, reached = [], 0.0
    for start, end in group.uem:
        gaps.append((reached, start))
        reached = max(reached, end)
    return [*gaps, (reached, math.inf), *group.ignored]
