"""16 frames from a 30-minute video, against decoding it whole. Needs Linux, and 400 MB of disk while it runs.

python benchmarks/video.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WIDTH, HEIGHT, FRAMES_A_SECOND, MINUTES = 640, 360, 30, 30
# Each is timed from the start of its process. Ours also reads the whole file for its digest, as a run does.
WHOLE = """
import av
with av.open("long.mp4") as file:
    assert sum(1 for _ in file.decode(video=0)) == 54_000
"""
OURS = """
from pytest_mmeval import Video
video = Video("long.mp4")
assert round(video.seconds) == 1800 and video.digest
assert len({frame.data for frame in video.frames(16)}) > 1
"""


def write_video(folder: Path) -> None:
    """A minute of a drifting pattern, thirty times over. Key frames are 250 frames apart, as x264 has them."""
    import av
    import numpy
    import PIL.Image

    blots = numpy.random.default_rng(0).integers(0, 256, (HEIGHT // 8, WIDTH // 8, 3), "uint8")
    pattern = numpy.array(PIL.Image.fromarray(blots).resize((WIDTH, HEIGHT), PIL.Image.Resampling.BICUBIC))
    with av.open(folder / "minute.mp4", "w") as file:
        stream = file.add_stream("libx264", FRAMES_A_SECOND, {"preset": "veryfast"}, width=WIDTH, height=HEIGHT)
        for number in range(60 * FRAMES_A_SECOND):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(numpy.roll(pattern, (number, 3 * number), (0, 1)))))
        file.mux(stream.encode())
    with av.open(folder / "long.mp4", "w") as file:
        for minute in range(MINUTES):
            with av.open(folder / "minute.mp4") as source:
                if minute == 0:
                    stream = file.add_stream_from_template(source.streams.video[0])
                for packet in (each for each in source.demux(video=0) if each.size):
                    shift = round(60 * minute / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    file.mux(packet)


def measure(title: str, folder: str, program: str) -> float:
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-c", program], cwd=folder).pid, 0)
    assert status == 0, f"{title} failed"
    seconds, processor = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{title:<20}{seconds:6.2f} s ({processor:5.2f} s of CPU){usage.ru_maxrss * 1024 / 1e6:6.0f} MB")
    return seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, since a child starts with its parent's peak.
        subprocess.run([sys.executable, __file__, folder], check=True)
        size = Path(folder, "long.mp4").stat().st_size
        print(
            f"{MINUTES} minutes of H.264, {WIDTH} by {HEIGHT}, {FRAMES_A_SECOND} frames a second: {size / 1e6:,.0f} MB"
        )
        whole, ours = measure("decoding it whole", folder, WHOLE), measure("16 frames", folder, OURS)
        print(f"{whole / ours:.1f} times as fast")


if __name__ == "__main__":
    write_video(Path(sys.argv[1])) if sys.argv[1:] else main()
