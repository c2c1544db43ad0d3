"""The nightly assets. They are one step, because a night is saved whole or not at all."""

import os
import warnings
from collections.abc import Iterator
from datetime import UTC, date, datetime

import dagster as dg
import psutil

from mothwatch.orchestration.events import CHECKED_ASSET, Event, EventWriter
from mothwatch.orchestration.lanes import Lane, LaneRun
from mothwatch.orchestration.partitions import register_stations, station_night, station_nights
from mothwatch.orchestration.planning import Selection
from mothwatch.orchestration.runs import Run
from mothwatch.pipeline.captures.findings import PROBLEMS
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.schema import table

STEP = "station_nights"
LANE_TAG = "mothwatch/lane"
BACKFILL_TAG = "dagster/backfill"
# Each run starts a process and lists its station, and holds its whole plan in memory.
NIGHTS_PER_BACKFILL_RUN = 120
DESCRIPTIONS = {
    "frames": f"One row per {table('frames').row}, with its time and why it was not used, if it was not.",
    "detections": f"One row per {table('detections').row} on a frame.",
    "individuals": f"One row per {table('individuals').row}.",
    "fixtures": f"One row per {table('stayed_put').row}. Judged over the station as a whole.",
    "abundance": f"One row per {table('abundance').row}.",
}


class Nights(dg.Config):
    """What a run without partitions looks at. Empty values mean no limit."""

    stations: list[str] = []  # noqa: RUF012
    first: str = ""
    last: str = ""
    lane: str = ""
    """Set by the sensor and the schedule: only the files that wait in this lane are looked at."""
    first_pause: int = 30
    """The seconds until a lane's failed nights are first tried again."""

    def selection(self) -> Selection:
        first, last = (date.fromisoformat(day) if day else None for day in (self.first, self.last))
        return Selection(tuple(self.stations), first, last)


def night_assets(first_night: date) -> dg.AssetsDefinition:
    """Needs the resource `run`, a `Run`. The calendar starts at `first_night`, to keep partitions few."""
    partitions = station_nights(first_night)
    names = list(DESCRIPTIONS)
    specs = [
        dg.AssetSpec(
            name, deps=names[max(0, at - 1) : at], description=text, partitions_def=partitions, skippable=True
        )
        for at, (name, text) in enumerate(DESCRIPTIONS.items())
    ]
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
        checks = [
            dg.AssetCheckSpec(problem, asset=CHECKED_ASSET, description=text, partitions_def=partitions)
            for problem, text in PROBLEMS.items()
        ]
        return dg.multi_asset(
            name=STEP,
            specs=specs,
            check_specs=checks,
            can_subset=True,
            group_name="nights",
            backfill_policy=dg.BackfillPolicy.multi_run(NIGHTS_PER_BACKFILL_RUN),
        )(_process)


def _process(
    context: dg.AssetExecutionContext, config: Nights, run: dg.ResourceParam[Run]
) -> Iterator[Event]:
    """Process the run's partitions or, where it has none, every night that is due."""
    partitioned = context.has_partition_key or context.has_partition_key_range
    asked = {station_night(key) for key in context.partition_keys} if partitioned else set()
    lane = LaneRun(run, Lane(config.lane), datetime.now(UTC), config.first_pause) if config.lane else None
    run.urgent = config.lane == Lane.recent
    if config.lane == Lane.backlog or BACKFILL_TAG in context.run.tags:
        _give_way()
    try:
        if lane:
            lane.plan(config.stations)
        else:
            run.plan(_covering(asked) if asked else config.selection())
    except MothwatchError as error:
        raise dg.Failure(str(error)) from None
    stations = [plan.station.name for plan in run.report.plans]
    register_stations(context.instance, stations)
    events = EventWriter(run.home, context.selected_asset_keys, context.selected_asset_check_keys)
    for batch in run.execute():
        yield from events.for_nights(
            [(one.station, one.night) for one in batch if one.night and not one.error]
        )
    if lane:
        lane.tick_off()
    for notice in run.report.notices:
        context.log.warning(notice)
    if not run.report.succeeded:
        failures = [f"{one.station} {one.night or ''}: {one.error}" for one in run.report.failures]
        raise dg.Failure("\n".join(filter(None, (*failures, run.report.stopped_by))))
    # A backfill waits for each of its partitions, also those that had nothing new or no frames at all.
    yield from events.for_nights(sorted(asked - {(one.station, one.night) for one in run.report.outcomes}))
    yield from events.for_silence(stations)


def _give_way() -> None:
    """Leave the cores to a run of the last nights, whenever there is one."""
    process = psutil.Process()
    process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if os.name == "nt" else max(10, process.nice()))


def _covering(nights: set[tuple[str, date]]) -> Selection:
    dates = [night for _, night in nights]
    return Selection(tuple(sorted({station for station, _ in nights})), min(dates), max(dates))
