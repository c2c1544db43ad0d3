"""Carrying out a plan: each night is loaded, computed and saved whole, and its station then published."""

import errno
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

from mothwatch.orchestration.computing import NightTask
from mothwatch.orchestration.planning import NightJob, StationPlan
from mothwatch.pipeline.captures.clock import place
from mothwatch.pipeline.captures.frames import Frame
from mothwatch.pipeline.captures.nights import Night
from mothwatch.pipeline.captures.stations import Station
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.findings import View
from mothwatch.storage.home import Home
from mothwatch.storage.moves import drop_finished, keep_copy
from mothwatch.storage.night_reader import open_night
from mothwatch.storage.publishing import publish
from mothwatch.storage.record import StationRecord
from mothwatch.storage.sources import SourceUnavailable

SECONDS_BETWEEN_PUBLISHING = 30
WORK_PER_PUBLISHING = 20
"""Publishing judges all of a station's nights, so it comes more rarely as it takes longer."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    station: str
    night: date | None
    error: str | None = None


Compute = Callable[[NightJob, NightTask], Night]
Store = Callable[[Station, NightJob], None]
"""Returns once the job's night is in the record."""


def process_in_turn(home: Home, plans: Sequence[StationPlan], store: Store) -> Iterator[list[Outcome]]:
    """Yields batches of nights, each once it shows in the database. One night's failure spares the rest."""
    for plan in plans:
        _prepare(home, plan)
        yield from _publish_as_stored(home, plan, [partial(store, plan.station, job) for job in plan.jobs])


def process_side_by_side(
    home: Home, plans: Sequence[StationPlan], store: Store, pool: Executor
) -> Iterator[list[Outcome]]:
    """The same, for a `store` that waits for other machines."""
    stores = []
    for plan in plans:
        _prepare(home, plan)
        stores.append([pool.submit(store, plan.station, job).result for job in plan.jobs])
    for plan, own in zip(plans, stores, strict=True):
        yield from _publish_as_stored(home, plan, own)


def store_night(home: Home, station: Station, job: NightJob, compute: Compute) -> None:
    record = StationRecord(home, station.name)
    with record.lock(job.night):
        record.save(compute(job, _load_task(record, station, job)))


def _prepare(home: Home, plan: StationPlan) -> None:
    record = StationRecord(home, plan.station.name)
    record.save_settings(plan.station)
    for night in plan.misplaced:
        with record.lock(night):
            keep_copy(record, plan.station, night)


def _publish_as_stored(
    home: Home, plan: StationPlan, stores: Sequence[Callable[[], None]]
) -> Iterator[list[Outcome]]:
    station = plan.station
    batch: list[Outcome] = []
    due = time.monotonic() + SECONDS_BETWEEN_PUBLISHING
    fatal: Exception | None = None
    last_error = None
    for job, store in zip(plan.jobs, stores, strict=True):
        try:
            store()
            batch.append(Outcome(station.name, job.night))
        except (MothwatchError, OSError) as error:
            # Messages name their file, so one that comes twice concerns no night, but the model or the home.
            if _dooms_every_night(error) or str(error) == last_error:
                fatal = error
                break
            batch.append(Outcome(station.name, job.night, last_error := str(error)))
        except Exception as error:
            log.exception("%s, night of %s", station.name, job.night)
            batch.append(Outcome(station.name, job.night, f"unexpected {type(error).__name__}: {error}"))
        if (started := time.monotonic()) > due:
            publish(home, [station.name])
            pause = max(SECONDS_BETWEEN_PUBLISHING, WORK_PER_PUBLISHING * (time.monotonic() - started))
            yield batch
            batch, due = [], time.monotonic() + pause
    drop_finished(StationRecord(home, station.name), station)
    publish(home, [station.name])
    yield batch
    if fatal:
        raise fatal


def _dooms_every_night(error: Exception) -> bool:
    codes = {getattr(cause, "errno", None) for cause in (error, error.__cause__)}
    return isinstance(error, SourceUnavailable) or errno.ENOSPC in codes


def _load_task(record: StationRecord, station: Station, job: NightJob) -> NightTask:
    """Call with the night's lock held. What another run has stored since the plan is not read again."""
    stored: dict[str, Frame] = {}
    views: list[View] = []
    for path in (*job.donors, record.path(job.night)):
        with suppress(FileNotFoundError), open_night(path) as file:
            frames = (replace(f, placement=place(f.stamp, station, f.noticed)) for f in file.frames())
            own = {f.key: f for f in frames if f.placement.night == job.night and f.key not in job.superseded}
            stored |= own
            views = [view for view in views if view.key not in own] + [
                v for v in file.views() if v.key in own
            ]
    new = [
        frame for frame in job.new if frame.key not in stored or stored[frame.key].version != frame.version
    ]
    return NightTask(station, job.night, new, list(stored.values()), views)
