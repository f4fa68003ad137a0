"""Both sides' speakers on one timeline."""

import json
from xml.etree import ElementTree

from pytest_mmeval import Score, Segment, load_run
from pytest_mmeval.report.html.timeline import stacked_svg
from support.browser import width_shown

TRUE = [Segment(0, 10, "ann"), Segment(10, 20, "</text><b>")]


def timeline(found, **options):
    score = Score({})
    score.diarization(found, TRUE, **options)
    return json.loads(json.dumps(score.details["timeline"]))


def texts(svg):
    found = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return [each.text for each in found if ":" not in each.text]


def test_each_system_stands_under_one_reference_with_its_errors():
    systems = [("one", timeline([Segment(0, 15, "A"), Segment(30, 31, "B")])), ("two", timeline(TRUE[:1]))]
    assert texts(stacked_svg(systems)) == [
        *("Reference", "ann", "</text><b>"),
        *("one", "A = ann", "B", "missed", "false alarm", "confusion"),
        *("two", "ann = ann", "missed"),
    ]


def test_a_crowd_shares_a_lane_and_unscored_time_is_shaded():
    crowd = [Segment(at / 50, (at + 1) / 50, f"S{at}") for at in range(1000)]
    assert {"989 others", "Shaded time is not scored."} <= set(
        texts(stacked_svg([("one", timeline(crowd, uem=[(0, 15)]))]))
    )


def test_the_page_draws_it(project, page):
    page.show(load_run(project.pytest("--suite=meetings", "--model=baseline").folder))
    assert width_shown(page.expand().locator(".timeline img").first) == 1100
