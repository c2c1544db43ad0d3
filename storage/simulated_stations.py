"""Writes simulated nights as a station would, and the photos and tables that go with them."""

import csv
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from mothwatch.pipeline.captures.pictures import Pixels, encode_jpeg
from mothwatch.pipeline.simulation.night import SimulatedNight
from mothwatch.pipeline.threads import on_every_core

FRAME_QUALITY = 85


def write_night(night: SimulatedNight, station: Path, start: datetime) -> None:
    station.mkdir(parents=True, exist_ok=True)

    def write(frame: int) -> None:
        moment = start + timedelta(seconds=frame * night.plan.interval)
        name = f"simulated_{moment:%Y-%m-%d_%H-%M-%S}.jpg"
        (station / name).write_bytes(encode_jpeg(night.render(frame), FRAME_QUALITY))

    list(on_every_core(write, range(night.plan.frames)))


def write_portraits(portraits: Iterable[tuple[str, Pixels]], folder: Path) -> None:
    for number, (label, photo) in enumerate(portraits):
        (folder / label).mkdir(parents=True, exist_ok=True)
        (folder / label / f"simulated_{number}.jpg").write_bytes(encode_jpeg(photo))


def write_table(header: Sequence[str], rows: Iterable[Sequence[object]], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
