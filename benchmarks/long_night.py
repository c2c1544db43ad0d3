"""The peak memory of `mothwatch run` on one very long simulated night. Linux only."""

import argparse
import os
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from benchmarks import rig
from mothwatch.pipeline.captures.pictures import encode_jpeg
from mothwatch.pipeline.simulation.night import NightPlan, SimulatedNight

SCENES = 40


def write_night(folder: Path, frames: int, width: int, in_view: float) -> None:
    """Each drawn scene lasts many frames, whose bytes differ so that none is skipped as a copy."""
    plan = NightPlan(frames=SCENES, in_view=in_view, stay=150, width=width, height=width * 9 // 16)
    night = SimulatedNight(plan, rig.specimens())
    scenes = [encode_jpeg(night.render(scene), 70) for scene in range(min(SCENES, frames))]
    folder.mkdir(parents=True)
    for frame in range(frames):
        name = rig.frame_name(rig.FIRST_EVENING + timedelta(seconds=3 * frame))
        (folder / name).write_bytes(scenes[frame * len(scenes) // frames] + str(frame).encode())


def peak_megabytes(source: Path, home: Path) -> float:
    process = rig.start(home, "run", source)
    assert process.stdout
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(output)
    return usage.ru_maxrss / 1024


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=10_000)
    parser.add_argument("--width", type=int, default=1920)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_night(Path(scratch, "source", "simulated"), options.frames, options.width, in_view=20)
        started = time.monotonic()
        peak = peak_megabytes(Path(scratch, "source"), Path(scratch, "home"))
        seconds = time.monotonic() - started
    print(f"{options.frames:,} frames of {options.width} px: {seconds:.0f} s, at most {peak:.0f} MB")
