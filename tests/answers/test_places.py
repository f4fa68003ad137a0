"""`find_box` and `find_point`. The replies are model-written."""

import io
import random

import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_mmeval import Image, SampleError, SetupError, find_box, find_point
from pytest_mmeval.answers.wrappers import unwrap

BOXES = [
    "[10, 20, 30, 40]",
    "10 20 30 40",
    "Box: **10, 20, 30, 40**.",
    "［10，20，30，40］",
    '```json\n[{"bbox_2d": [10, 20, 30, 40], "label": "cell (1, 2, 3, 4)"}]\n```',
    '{"box": ["10", "20", "30", "40"]}',
    "<|object_ref_start|>tab 2<|object_ref_end|><|box_start|>(10,20),(30,40)<|box_end|><|im_end|>",
    "<|object_ref_start|>font size<|object_ref_end|><|box_start|>(10,20),(30,40)<|box_end|>",
    "<ref>it</ref><box>[[10, 20, 30, 40]]</box>",
    "<bbox>10 20 30 40</bbox>",
    "[[10, 20], [30, 40]]",
    "From (10, 20) to (30, 40).",
    "- Top-left corner: (10, 20)\n- Bottom-right corner: (30, 40)",
    "(10,20),(30,40), so:\n- Top-left corner: (10, 20)\n- Bottom-right corner: (30, 40)",
    "The box(10,20),(30,40) starts at (10, 20).",
    '{"ymin": 20, "xmin": 10, "ymax": 40, "xmax": 30}',
    '{"x": 10, "y": 20, "width": 20, "height": 20}',
    '{"x": 10, "y": 20, "score": 0.9, "class": "tab", "width": 20, "height": 20}',
    '{"top_left": {"x": 10, "y": 20}, "bottom_right": {"x": 30, "y": 40}}',
    "<think>Perhaps [1, 2, 3, 4].</think>[10, 20, 30, 40]",
    "Perhaps [1, 2, 3, 4]. <answer>[10, 20, 30, 40]</answer>",
    "Beside [1, 2, 3, 4] lies <|begin_of_box|>[10, 20, 30, 40]<|end_of_box|>",
    "The image size is (640, 480). In the range [0, 1000], it is [1e1, 20.0, 30., +40].",
]
POINTS = [
    "(20, 30)",
    "20,30",
    "Click Resolution: (20, 30)",
    '<tool_call>\n{"name": "left_click", "arguments": {"coordinate": [20, 30], "time": 2}}\n</tool_call>',
    "pyautogui.click(x=20, y=30)",
    "click(start_box='<|box_start|>(20,30)<|box_end|>')",
    "Y: 30px, X: 20px",
    '<point x="20" y="30" alt="it">it</point>',
    "<point>20 30</point>",
    "The button is [0, 0, 100, 100], so click (20, 30).",
    "(20, 30). Yes, (20, 30).",
]
NEITHER = [
    "",
    "I cannot find it.",
    "[1, 2, 3]",
    "[1, 2, 3, 4, 5]",
    "[10, 20, 30",
    "(10%, 20%)",
    "[NaN, 1, 2, 3]",
    f"[{'9' * 400}, 1]",
    "It is 3 or 4 pixels wide.",
    "[1, 2, 3, 4] or [5, 6, 7, 8]",
    "(1, 2) or (3, 4)",
    "(1,2),(3,4),(5,6)",
    '[{"x": 1, "y": 2}, {"x": 3, "y": 4}]',
    '<tool_call>{"name": "left_click", "arguments": [20, 30]}</tool_call>',
]


@pytest.mark.parametrize("raw", BOXES)
def test_a_box_is_read_and_its_centre_is_the_point(raw):
    for text in (raw, unwrap(raw).text):
        assert find_box(text, coordinates="pixels") == (10, 20, 30, 40)
        assert find_point(text, coordinates="pixels") == (20, 30)


@pytest.mark.parametrize("raw", POINTS)
def test_a_point_is_read(raw):
    assert find_point(unwrap(raw).text, coordinates="pixels") == (20, 30)


@pytest.mark.parametrize("text", [*NEITHER, None])
def test_no_place_is_guessed(text):
    assert find_box(text, coordinates="pixels") is find_point(text, coordinates="pixels") is None


def test_a_hedge_counts_only_if_the_benchmark_picks():
    text = "[1, 2, 3, 4] or [5, 6, 7, 8]"
    assert find_box(text, coordinates="pixels", pick="first") == (1, 2, 3, 4)
    assert find_point(text, coordinates="pixels", pick="last") == (6, 7)
    assert find_point("[1, 2, 3, 4], or else (50, 60)", coordinates="pixels") is None


@pytest.mark.parametrize(
    ("coordinates", "reply", "size", "pixels"),
    [
        ("unit", [0.25, 0.5], (200, 100), (50, 50)),
        ("thousand", "[250, 500]", "200x100", (50, 50)),
        ("gemini", "[500, 250]", "[200, 100]", (50, 50)),
        ("gemini", {"y": 500, "x": 250}, {"height": 100, "width": 200}, (50, 50)),
        ("pixels", "[0.25, 0.5]", None, (0.25, 0.5)),
        ("qwen2.5", "[1932, 1092]", (1920, 1080), (1920, 1080)),
        ("qwen2.5", "[4760, 2688]", (6016, 3384), (6016, 3384)),
        ("qwen2.5", "[84, 56]", (20, 10), (20, 10)),
    ],
)
def test_each_convention(coordinates, reply, size, pixels):
    assert find_point(reply, size, coordinates=coordinates) == pytest.approx(pixels)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_the_size_is_that_of_the_upright_picture(format):
    exif, file = PIL.Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    PIL.Image.new("RGB", (40, 20)).save(file, format, exif=exif)
    for picture in (Image(file.getvalue()), PIL.Image.open(file)):
        assert find_box("[0, 0, 1, 1]", picture, coordinates="unit") == (0, 0, 20, 40)


def test_only_pixels_can_do_without_a_size():
    assert find_point("(1, 2)", Image(None), coordinates="pixels") == (1, 2)
    for picture in (None, Image(None), "", [0, 5], [1, 2, 3]):
        with pytest.raises(SampleError):
            find_point("no place", picture, coordinates="unit")
    with pytest.raises(SetupError, match="Did you mean 'thousand'"):
        find_point("(1, 2)", (5, 5), coordinates="thousands")


@given(st.lists(st.integers(-5, 5000) | st.floats(0, 1).map(lambda each: round(each, 6)), min_size=4, max_size=4))
def test_any_written_box_comes_back(numbers):
    assert find_box(f"Step 1, tab 2: it is at {numbers}.", coordinates="pixels") == tuple(numbers)


def test_no_text_raises():
    pieces = [*"[](){},;:=\n \"'-.", "x", "y1", "w", "12", "0.5", "1e9", "px", "<box>", "</box>", "to", "٣", "²"]
    dice = random.Random(0)
    for _ in range(3000):
        point = find_point("".join(dice.choices(pieces, k=dice.randrange(25))), (10, 10), coordinates="qwen2.5")
        assert point is None or len(point) == 2
