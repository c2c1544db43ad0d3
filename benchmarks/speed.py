"""Frames per second of `mothwatch run` against the usual pipeline, on simulated nights.

    python -m benchmarks.speed [NIGHT...] --photos EU_MOTHS [--bucket]

Our figure is the whole command in a fresh process, start-up, Dagster and saving included, with its networks
already cached. The baseline is timed warm, on a sample of the same frames.
"""

import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import psutil
import typer

from benchmarks import rig
from benchmarks.baseline import baseline_seconds
from benchmarks.s3_server import s3_server
from benchmarks.slow_link import slow_link
from mothwatch.pipeline.simulation.night import NightPlan, SimulatedNight
from mothwatch.pipeline.training.props import specimens_from
from mothwatch.storage.datasets import read_photos
from mothwatch.storage.simulated_stations import write_night

BUSY = NightPlan(frames=720, interval=10, in_view=20, stay=600, width=3840, height=2160, seed=7)
NIGHTS = {
    "quiet": replace(BUSY, frames=1440, in_view=6, stay=100_000, rest=3600),
    "busy": BUSY,
    "snapshots": replace(BUSY, frames=36, interval=600, stay=150),
    "first": replace(BUSY, frames=30, in_view=6),
    "huge": replace(BUSY, frames=12, width=9248, height=6944, lengths=(0.022, 0.06)),
}
BASELINE_FRAMES = 4
BUCKET_DELAY = 0.05


def timed_run(
    source: Path | str, home: Path, device: str, environment: Mapping[str, str]
) -> tuple[float, str]:
    started = time.perf_counter()
    process = rig.start(home, "run", source, "--device", device, environment=environment)
    watched, peak = psutil.Process(process.pid), 0
    # The system's own peak would include this process's, which the baseline has swollen.
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, watched.memory_info().rss)
        time.sleep(0.02)
    seconds = time.perf_counter() - started
    if process.returncode:
        raise RuntimeError(process.communicate()[0])
    counted = sum(row[3] == "moth" for row in rig.tables(home)["individuals"])
    return seconds, f"{seconds:.1f} s, peak {peak / 1e9:.2f} GB, {counted} moths"


def compare(night: SimulatedNight, source: Path, scratch: Path, device: str, bucket: bool) -> None:
    files, frames = sorted(source.rglob("*.jpg")), night.plan.frames
    rig.succeed(scratch, "identify", files[0], "--device", device)
    seconds, outcome = timed_run(source, scratch / "home", device, {})
    print(f"  mothwatch  {frames / seconds:.2f} frames/s, {outcome}")
    if bucket:
        with s3_server(scratch / "s3") as s3, slow_link(s3.address, BUCKET_DELAY) as address:
            environment = s3.environment | {"AWS_ENDPOINT_URL": f"http://{address}"}
            slower, outcome = timed_run(s3.upload(source, "frames"), scratch / "other", device, environment)
        print(f"  bucket     {slower / seconds - 1:+.0%}, {outcome}")
    sample = range(0, frames, frames // BASELINE_FRAMES)
    usual = baseline_seconds([(files[i], [box for _, box in night.boxes(i)]) for i in sample], device)
    print(f"  baseline   {1 / usual:.2f} frames/s\n  ratio      {frames / seconds * usual:.1f}", flush=True)


def main(
    nights: Annotated[list[str] | None, typer.Argument(help=", ".join(NIGHTS))] = None,
    photos: Annotated[Path | None, typer.Option(help="EU-Moths. Without it the moths are drawn.")] = None,
    keep: Annotated[Path | None, typer.Option(help="Keep the frames here for the next time.")] = None,
    bucket: Annotated[bool, typer.Option(help="Also from a bucket, with 50 ms added to a request.")] = False,
    device: str = "cpu",
) -> None:
    specimens = specimens_from(read_photos(photos, folds=[0])) if photos else rig.specimens()
    for name in nights or NIGHTS:
        night = SimulatedNight(NIGHTS[name], specimens)
        print(f"{name}: {night.plan.frames} simulated frames of {len(night.visits)} moths, on {device}")
        with tempfile.TemporaryDirectory() as scratch:
            if not (source := (keep or Path(scratch)) / name).exists():
                write_night(night, source / "simulated", rig.FIRST_EVENING)
            compare(night, source, Path(scratch), device, bucket)


if __name__ == "__main__":
    typer.run(main)
