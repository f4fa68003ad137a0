from pytest_mmeval.report.trend.page import write_trends
from pytest_mmeval.report.trend.terminal import trend_lines
from pytest_mmeval.report.trend.trends import follow
from support.made_runs import make_run, record

HOSTILE = '"><script>alert(1)</script>\x1b[2J'


def nights(folder):
    """Of two topics, the hostile one falls on the fourth night. The seventh is incomplete, and the last is apart."""
    for night in range(8):
        records = [
            record(number, str(int(number % 20 < (3 if night > 2 and topic == HOSTILE else 13))), tags={"topic": topic})
            for number, topic in enumerate(["calm"] * 20 + [HOSTILE] * 20)
        ]
        header = {"name": f"{HOSTILE}{night}", "model": HOSTILE, "started": f"2026-03-0{night + 1}T00:00:00+00:00"}
        plan = {"judge": HOSTILE if night == 7 else None}
        yield make_run(folder / f"night{night}", records, plan=plan, complete=night != 6, **header).folder


def test_the_page_draws_each_curve_and_keeps_text_as_text(page, tmp_path):
    trends = follow(list(nights(tmp_path)), for_page=True)
    assert not any("\x1b" in line for line, _ in trend_lines(trends))
    write_trends(trends, tmp_path / "trend.html")
    page.open(tmp_path / "trend.html")

    assert page.tab.locator("script").count() == 1
    assert page.text("#outcome") == "2 lasting drops."
    assert "65.0% to 15.0%" in page.text(".alarms tr:nth-child(2)")
    assert page.tab.locator(".slices figcaption b").all_inner_texts() == [HOSTILE.replace("\x1b", r"\x1b"), "calm"]
    drawn = {name: page.tab.locator(f".whole .{name}").count() for name in ("dot", "band", "break", "gap")}
    assert drawn == {"dot": 7, "band": 2, "break": 1, "gap": 1}
    heights = [dot.bounding_box()["y"] for dot in page.tab.locator(".whole .dot").all()]
    assert heights[0] == heights[2] < heights[3] == heights[6]

    def background():
        return page.tab.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    page.press("#theme")
    assert background() != light
