"""Frames per second of `mothwatch run` against the usual pipeline, on one simulated 4K night.

    python -m benchmarks.busy_night --photos EU_MOTHS

Our figure is the whole command in a fresh process, start-up, Dagster and saving included, with its networks
already cached. The baseline is timed warm, on a sample of the same frames.
"""

import os
import tempfile
import time
from pathlib import Path

import typer

from benchmarks import rig
from benchmarks.baseline import baseline_seconds
from mothwatch.pipeline.simulation.night import NightPlan, SimulatedNight
from mothwatch.pipeline.training.props import specimens_from
from mothwatch.storage.datasets import read_photos
from mothwatch.storage.simulated_stations import write_night

BASELINE_FRAMES = 8


def main(
    photos: Path | None = None, frames: int = 720, in_view: float = 20, stay: float = 600, device: str = "cpu"
) -> None:
    specimens = specimens_from(read_photos(photos, folds=[0])) if photos else rig.specimens()
    night = SimulatedNight(NightPlan(frames, 10, in_view, stay, 3840, 2160, seed=7), specimens)
    with tempfile.TemporaryDirectory() as folder:
        source, home = Path(folder, "source"), Path(folder, "home")
        write_night(night, source / "simulated", rig.FIRST_EVENING)
        files = sorted(source.rglob("*.jpg"))
        rig.succeed(home, "identify", files[0], "--device", device)

        started = time.perf_counter()
        process = rig.start(home, "run", source, "--device", device)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            raise RuntimeError(process.communicate()[0])
        counted = sum(row[3] == "moth" for row in rig.tables(home)["individuals"])

        sample = range(0, frames, frames // BASELINE_FRAMES)
        usual = baseline_seconds([(files[i], [box for _, box in night.boxes(i)]) for i in sample], device)
    print(f"{frames} simulated frames on {device}; {counted} moths counted of {len(night.visits)}")
    print(f"mothwatch  {frames / seconds:.1f} frames/s, {seconds:.1f} s, peak {usage.ru_maxrss / 1e6:.2f} GB")
    print(f"baseline   {1 / usual:.2f} frames/s")
    print(f"ratio      {frames / seconds * usual:.1f}")


if __name__ == "__main__":
    typer.run(main)
