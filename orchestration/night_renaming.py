"""Giving a stored night the names of another model, without opening a frame."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mothwatch.orchestration.computing import earlier_detectors, provenance, recipe
from mothwatch.pipeline.captures.nights import Header, fingerprint
from mothwatch.pipeline.captures.stations import Station
from mothwatch.pipeline.vision.model import Model
from mothwatch.storage import lessons
from mothwatch.storage.home import Home
from mothwatch.storage.models import load_model
from mothwatch.storage.night_format import PARTS
from mothwatch.storage.night_reader import open_night
from mothwatch.storage.record import StationRecord
from mothwatch.storage.renaming import renamed_individuals


@dataclass(frozen=True)
class Renamed:
    nights: int = 0
    individuals: int = 0
    other_encoder: int = 0


class NightRenamer:
    def __init__(self, home: Home, model: Model) -> None:
        self._home, self._model = home, model
        self._folders = {}
        for lesson in lessons.read_lessons(home):
            self._folders[lesson.fingerprint] = lessons.lesson_folder(home, lesson.number)
            self._folders[lesson.base] = lessons.base_folder(home, lesson)
        self._kin = cache(self._load_kin)

    def rename(self, station: Station, night: date) -> Renamed:
        """Thread-safe. A night that already has this model's names is left alone."""
        record, model = StationRecord(self._home, station.name), self._model
        with record.lock(night), suppress(FileNotFoundError):
            with open_night(record.path(night)) as file:
                header = file.header
                if header.recipe == recipe(station, night, model):
                    return Renamed()
                parts = {part: file.read(part, list(columns)) for part, columns in PARTS.items()}
            before = self._kin(header.model_fingerprint)
            same_kinds = before is not None and np.array_equal(
                np.asarray(before.head.kinds), np.asarray(model.head.kinds)
            )
            individuals = renamed_individuals(parts, model, station.locality(night), same_kinds)
            if individuals is None:
                return Renamed(other_encoder=1)
            header = _restamped(header, parts["frames"], station, night, before, model)
            record.save_parts(header, parts | {"individuals": individuals}, model.taxa, station.checklist)
            return Renamed(nights=1, individuals=len(individuals))
        return Renamed()

    def _load_kin(self, model_fingerprint: str) -> Model | None:
        folder = self._folders.get(model_fingerprint)
        found = load_model(folder, "cpu") if folder else None
        return found if found and found.fingerprint == model_fingerprint else None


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
