import itertools
import json
from collections import Counter
from xml.etree import ElementTree

from pytest_mmeval import Segment, Timeline, match_segments
from pytest_mmeval.report.html.timeline import stacked_svg

TRUTH = [Segment(0, 100, "news"), Segment(100, 200, "sport"), Segment(200, 300, "weather")]
FOUND = [Segment(0, 90, "news", 10), Segment(95, 200, "sport", 50), Segment(290, 300, "ad", 295)]


def timeline(truth, found, title="show"):
    return Timeline(title, truth, found, match_segments(truth, found))


def shapes(svg):
    """How many of each class there are, below the legend."""
    elements = ElementTree.fromstring(svg)
    return Counter(each.get("class") for each in elements) - Counter(["match", "miss", "alarm", "detected", "early"])


def texts(svg):
    return ["".join(each.itertext()) for each in ElementTree.fromstring(svg).findall("{*}text")]


def test_matches_misses_false_alarms_and_marks_are_drawn():
    svg = timeline(TRUTH, FOUND).to_svg("mine")
    drawn = shapes(svg)
    assert [drawn[kind] for kind in ("match", "miss", "alarm", "detected", "early")] == [4, 1, 1, 2, 1]
    assert {"mine2 matches, 1 miss, 1 false alarm", "weather", "0:00", "5:00"} <= set(texts(svg))


def test_detectors_stack_under_one_truth_unless_it_differs():
    stored = [json.loads(json.dumps(timeline(TRUTH, found).to_json())) for found in (FOUND, [])]
    drawn = shapes(stacked_svg(list(zip("ab", stored, strict=True))))
    assert drawn["truth"] == 3
    assert drawn["miss"] == 1 + 3
    assert drawn["name"] == 3
    assert shapes(stacked_svg([("a", stored[0]), ("b", timeline(TRUTH[:2], FOUND).to_json())]))["truth"] == 3 + 2


def test_text_stays_text():
    label = '</text><script>&"\x00\ud800'
    svg = timeline([Segment(0, 9, label)], [Segment(0, 0, label, 1e12)], label).to_svg(label)
    assert not ElementTree.fromstring(svg.encode()).findall(".//{*}script")
    assert sum(text.startswith("</text><script>&") for text in texts(svg)) == 4


def test_a_two_hour_show_has_every_label_and_none_covers_another():
    cuts = list(itertools.accumulate([600, 45, 30, 90, 20, 415] * 6, initial=0))
    truth = [Segment(a, b, f"the programme of part {a}") for a, b in itertools.pairwise(cuts)]
    svg = timeline(truth, []).to_svg()
    assert {each.label for each in truth} | {"2:00:00"} <= set(texts(svg))
    boxes = []
    for text in ElementTree.fromstring(svg).findall("{*}text[@class='label']"):
        width = 6 * len(text.text)
        left = float(text.get("x")) - width * (text.get("text-anchor") == "end")
        boxes.append((float(text.get("y")), left, left + width))
    assert all(one[0] != other[0] or one[2] <= other[1] for one, other in itertools.pairwise(sorted(boxes)))


def test_labels_without_room_are_counted():
    svg = timeline([Segment(at, at + 1, f"segment {at}") for at in range(1000)], []).to_svg()
    shown = sum(text.startswith("segment ") for text in texts(svg))
    assert f"{1000 - shown:,} labels are left out for room." in texts(svg)
