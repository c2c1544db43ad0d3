"""Adopting a taught model, or going back: the whole history is named again without opening a frame."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from mothwatch.orchestration.night_renaming import NightRenamer, Renamed
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.model import Model
from mothwatch.storage import lessons
from mothwatch.storage.home import Home
from mothwatch.storage.models import load_model
from mothwatch.storage.publishing import publish
from mothwatch.storage.record import StationRecord, known_stations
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
    renamer, failures = NightRenamer(home, model), []
    done: list[Renamed] = []
    pool = ThreadPoolExecutor(min(cpu_count(), MOST_THREADS))
    try:
        with threadpool_limits(1, "blas"):
            work = {
                name: [
                    pool.submit(renamer.rename, station, night)
                    for night in StationRecord(home, name).nights()
                    if night
                ]
                for name, station in known_stations(home).items()
            }
            for name, nights in work.items():
                for night in nights:
                    try:
                        done.append(night.result())
                    except MothwatchError as error:
                        failures.append(str(error))
                publish(home, [name])
    finally:
        pool.shutdown(cancel_futures=True)
    return Renaming(
        model.name,
        nights=sum(one.nights for one in done),
        individuals=sum(one.individuals for one in done),
        other_encoder=sum(one.other_encoder for one in done),
        failures=failures,
    )
