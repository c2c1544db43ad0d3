"""Adopting a taught model, or going back: the whole history is named again without opening a frame."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from mothwatch.orchestration.computing import earlier_detectors, provenance, recipe
from mothwatch.pipeline.captures.nights import Header, fingerprint
from mothwatch.pipeline.captures.stations import Station
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.model import Model
from mothwatch.storage import lessons
from mothwatch.storage.home import Home
from mothwatch.storage.models import load_model
from mothwatch.storage.night_format import PARTS
from mothwatch.storage.night_reader import open_night
from mothwatch.storage.publishing import publish
from mothwatch.storage.record import StationRecord, known_stations
from mothwatch.storage.renaming import renamed_individuals
from mothwatch.storage.trend_updates import update_trends

MOST_THREADS = 8


@dataclass(frozen=True)
class Renaming:
    model: str
    nights: int
    individuals: int
    other_encoder: int
    """Nights that were left, since their embeddings mean nothing to this model."""
    failures: list[str]

    @property
    def summary(self) -> str:
        said = [
            f"Now using {self.model}. Named {self.individuals:,} individuals on {self.nights:,} nights again."
        ]
        if self.other_encoder:
            said.append(f"{self.other_encoder:,} nights of another backbone wait for the next run.")
        return " ".join(said)


def adopt(home: Home, number: int | None, reviewer: str) -> Renaming:
    """None goes back to the untaught model. After an interruption, adopting again or any run finishes it."""
    home.require_results()
    with home.lock("teaching"):
        lesson = lessons.read_lesson(home, number) if number else lessons.last_adopted_lesson(home)
        if lesson is None:
            raise MothwatchError("no taught model has been adopted, so there is nothing to go back from")
        base = lessons.base_folder(home, lesson)
        model = load_model(lessons.lesson_folder(home, number) if number else base, "cpu")
        lessons.note_adoption(home, number, reviewer)
        lessons.remember_model(home, base)
        renaming = _rename_history(home, model)
    update_trends(home)
    if renaming.failures:
        raise MothwatchError(f"{renaming.summary} {len(renaming.failures):,} failed: {renaming.failures[0]}")
    return renaming


def _rename_history(home: Home, model: Model) -> Renaming:
    folders = {}
    for lesson in lessons.read_lessons(home):
        folders[lesson.fingerprint] = lessons.lesson_folder(home, lesson.number)
        folders[lesson.base] = lessons.base_folder(home, lesson)

    @cache
    def kin(model_fingerprint: str) -> Model | None:
        found = load_model(folders[model_fingerprint], "cpu") if model_fingerprint in folders else None
        return found if found and found.fingerprint == model_fingerprint else None

    tally, failures = Counter[str](), []
    pool = ThreadPoolExecutor(min(cpu_count(), MOST_THREADS))
    try:
        with threadpool_limits(1, "blas"):
            rename = partial(_rename_night, home, model, kin)
            work = {
                name: [
                    pool.submit(rename, station, night)
                    for night in StationRecord(home, name).nights()
                    if night
                ]
                for name, station in known_stations(home).items()
            }
            for name, nights in work.items():
                for done in nights:
                    try:
                        tally.update(done.result())
                    except MothwatchError as error:
                        failures.append(str(error))
                publish(home, [name])
    finally:
        pool.shutdown(cancel_futures=True)
    return Renaming(model.name, tally["nights"], tally["individuals"], tally["other_encoder"], failures)


def _rename_night(
    home: Home, model: Model, kin: Callable[[str], Model | None], station: Station, night: date
) -> dict[str, int]:
    record = StationRecord(home, station.name)
    with record.lock(night), suppress(FileNotFoundError):
        with open_night(record.path(night)) as file:
            header = file.header
            if header.recipe == recipe(station, night, model):
                return {}
            parts = {part: file.read(part, list(columns)) for part, columns in PARTS.items()}
        before = kin(header.model_fingerprint)
        same_kinds = before is not None and np.array_equal(
            np.asarray(before.head.kinds), np.asarray(model.head.kinds)
        )
        individuals = renamed_individuals(parts, model, station.locality(night), same_kinds)
        if individuals is None:
            return {"other_encoder": 1}
        header = _restamped(header, parts["frames"], station, night, before, model)
        record.save_parts(header, parts | {"individuals": individuals}, model.taxa, station.checklist)
        return {"nights": 1, "individuals": len(individuals)}
    return {}


def _restamped(
    header: Header, frames: pa.Table, station: Station, night: date, before: Model | None, model: Model
) -> Header:
    detectors = frames["detector"].filter(pc.is_null(frames["problem"])).unique().to_pylist()
    earlier = earlier_detectors(detectors, model)
    # A night that was out of date for another reason stays so, and the next run redoes it.
    was_current = before and header.recipe == recipe(station, night, before) and not earlier
    made_with = recipe(station, night, model) if was_current else "renamed"
    changes = {"revision": fingerprint(header.revision, model.fingerprint), "recipe": made_with}
    return header.model_copy(update={**changes, **provenance(station, night, model, earlier)})
