"""ScreenSpot-Pro (Li et al., 2025): where to click on a screen to carry out an instruction."""

import contextlib

from pytest_mmeval import Hub, Metric, Model, Sample, SampleError, Score, Setting, benchmark, find_point

# How the prompt asks for each of the `coordinates`.
ASKED_AS = {
    "pixels": "[x, y], in pixels",
    "unit": "[x, y], each from 0 to 1",
    "thousand": "[x, y], each from 0 to 1000",
    "gemini": "[y, x], each from 0 to 1000",
    "qwen2.5": "[x, y], in pixels",
}


def one_step(screen: object, coordinates: str) -> tuple[float, float]:
    """How many pixels the number 1 stands for, across and down. In `unit`, that is the screen's size."""
    step = find_point("[1, 1]", screen, coordinates=coordinates)
    assert step
    return step.x, step.y


def size_of(sample: Sample) -> tuple[float, float]:
    """A file of replies has `img_size`, and no picture."""
    actual = stated = one_step(sample.get("img_size") or sample.image, "unit")
    with contextlib.suppress(SampleError):
        actual = sample.image.size
    if actual != stated:
        raise SampleError(f"{sample.place}: the picture's size is {actual}, and the 'img_size' {sample['img_size']}")
    return stated


def click(sample: Sample, x: float, y: float) -> str:
    """A reply that points at this pixel."""
    coordinates = sample.settings["coordinates"]
    across, down = one_step(size_of(sample), coordinates)
    numbers = [round(x / across, 5), round(y / down, 5)]
    return str(numbers[::-1] if coordinates == "gemini" else numbers)


def click_the_target(sample: Sample) -> str:
    centre = find_point(sample["bbox"], coordinates="pixels")
    return click(sample, *centre) if centre else "nowhere"


def click_the_middle(sample: Sample) -> str:
    width, height = size_of(sample)
    return click(sample, width / 2, height / 2)


@benchmark(
    "screenspot",
    data="../../fixtures/screenspot/targets.jsonl",
    data_is_sample=True,
    hub=Hub("TIGER-Lab/ScreenSpot-Pro", split="test"),
    image="image",
    answer="bbox",
    columns=["instruction", "bbox"],
    other_columns=["img_size"],
    aliases={"image": ["img_filename"]},
    tags=["ui_type", "group"],
    metrics={"accuracy": Metric(help="the point, or the centre of the box, lies in the true box")},
    # The scorer itself tells when runs differ in `coordinates`, and lets the user accept that for two models.
    settings={"coordinates": Setting("thousand", "how the model writes a point", choices=[*ASKED_AS], scoring=False)},
    prompt="Where on this screen would you click to do this?\n{instruction}\nAnswer with one point, as {point}.",
    oracle=click_the_target,
    baseline=click_the_middle,
)
async def test_screenspot(sample: Sample, model: Model, score: Score) -> None:
    coordinates, size = sample.settings["coordinates"], size_of(sample)
    reply = await model.ask(sample.image, sample.prompt(point=ASKED_AS[coordinates]))
    score.point(find_point(reply.text, size, coordinates=coordinates), sample["bbox"])
