"""Simulated sources, the command in a process of its own, and the tables that it leaves."""

import os
import subprocess
import sys
from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import duckdb

from mothwatch.pipeline.captures.pictures import encode_jpeg
from mothwatch.pipeline.simulation.cutouts import Cutout
from mothwatch.pipeline.simulation.drawn_moths import drawn_specimens
from mothwatch.pipeline.simulation.night import NightPlan, SimulatedNight

FIRST_EVENING = datetime(2024, 6, 1, 22)
COMPARED = ("nights", "frames", "detections", "individuals", "views", "abundance", "health", "model_taxa")


@cache
def specimens() -> list[Cutout]:
    return drawn_specimens(species=6, each=2)


def frame_name(time: datetime) -> str:
    return f"{time:%Y%m%d%H%M%S}.jpg"


def write_network(source: Path, stations: int, nights: int, frames: int, in_view: float = 1) -> None:
    for seed in range(stations * nights):
        folder = source / f"simulated-{seed // nights}"
        folder.mkdir(parents=True, exist_ok=True)
        plan = NightPlan(frames=frames, in_view=in_view, width=960, height=540, seed=seed)
        night = SimulatedNight(plan, specimens())
        for frame in range(frames):
            time = FIRST_EVENING + timedelta(days=seed % nights, seconds=frame * plan.interval)
            (folder / frame_name(time)).write_bytes(encode_jpeg(night.render(frame)))


def start(
    home: Path, *arguments: object, environment: Mapping[str, str] | None = None
) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-m", "mothwatch.orchestration.cli", *map(str, arguments)],
        env={**os.environ, "MOTHWATCH_HOME": str(home), **(environment or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def command(home: Path, *arguments: object, environment: Mapping[str, str] | None = None) -> tuple[int, str]:
    """The exit status, and all that it printed."""
    process = start(home, *arguments, environment=environment)
    output = process.communicate()[0]
    return process.returncode, output


def succeed(home: Path, *arguments: object, environment: Mapping[str, str] | None = None) -> str:
    status, output = command(home, *arguments, environment=environment)
    if status:
        raise RuntimeError(output)
    return output


def tables(home: Path) -> dict[str, list[tuple]]:
    """Read as any other program would. Where the frames came from is left out."""
    with duckdb.connect(home / "mothwatch.duckdb", read_only=True) as connection:
        query = "SELECT COLUMNS(lambda name: name <> 'source') FROM {} ORDER BY ALL"
        return {table: connection.execute(query.format(table)).fetchall() for table in COMPARED}
