"""Simulated nights of given moths, through the real pipeline, with each individual's true name."""

import json
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

import numpy as np

from benchmarks.rig import FIRST_EVENING
from mothwatch.orchestration.planning import Selection
from mothwatch.orchestration.runs import open_run
from mothwatch.pipeline.simulation.cutouts import Cutout
from mothwatch.pipeline.simulation.night import NightPlan, SimulatedNight
from mothwatch.pipeline.vision.boxes import ious
from mothwatch.storage.database import reading
from mothwatch.storage.home import Home
from mothwatch.storage.simulated_stations import write_night
from mothwatch.storage.verdicts import Ref

FRAMES, SECONDS, IN_VIEW = 3, 30, 20
WIDTH, HEIGHT = 1920, 1080


def write_station(source: Path, station: str, specimens: Sequence[Cutout]) -> None:
    """Nights of about 20 moths, until each specimen has been shown. `truth.json` has their boxes."""
    waiting, truth = dict(enumerate(specimens)), {}
    while waiting:
        plan = NightPlan(
            FRAMES, SECONDS, min(IN_VIEW, len(waiting)), 36_000, WIDTH, HEIGHT, len(truth) + len(specimens)
        )
        night, start = (
            SimulatedNight(plan, list(waiting.values())),
            FIRST_EVENING + timedelta(days=len(truth)),
        )
        write_night(night, source / station, start)
        numbers = {id(specimen): number for number, specimen in waiting.items()}
        shown = [(numbers[id(one.specimen)], one.specimen.label, box) for one, box in night.boxes(1)]
        truth[str(start.date())] = [(number, label, list(map(float, box))) for number, label, box in shown]
        for number, _, _ in shown:
            waiting.pop(number, None)
    (source / station / "truth.json").write_text(json.dumps(truth))


def process(source: Path, home: Home, model: Path, *stations: str) -> None:
    run = open_run(home, str(source), model, "cpu", None)
    run.plan(Selection(stations))
    list(run.execute())
    if not run.report.succeeded:
        raise RuntimeError(run.report.stopped_by or run.report.failures)


def true_names(source: Path, home: Home, station: str) -> list[tuple[str, Ref | None]]:
    """Each specimen's name, with the individual that its first showing became, if the detector found it."""
    found: dict[int, tuple[str, Ref | None]] = {}
    query = """SELECT individual, [x0, y0, x1, y1] FROM detections JOIN frames USING (station, night, key)
               WHERE station = ? AND night = ? AND position = 1"""
    with reading(home) as connection:
        for night, shown in json.loads((source / station / "truth.json").read_text()).items():
            rows = connection.execute(query, [station, night]).fetchall()
            evening = np.datetime64(night).item()
            for number, name, box in shown:
                overlaps = ious(np.array([box]), np.array([row[1] for row in rows]).reshape(-1, 4))[0]
                ref = (
                    Ref(station, evening, rows[overlaps.argmax()][0])
                    if overlaps.max(initial=0) >= 0.5
                    else None
                )
                found.setdefault(number, (name, ref))
    return list(found.values())
