"""What makes the daemon start runs: the end of a night, new files, and counts that the trends lack."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import dagster as dg

from mothwatch.orchestration.alerts import send_new_problems
from mothwatch.orchestration.assets import LANE_TAG, STEP, Nights
from mothwatch.orchestration.discovery import Cursor, Discovery
from mothwatch.orchestration.lanes import STATIONS_PER_RUN, Lane, close_night, has_work
from mothwatch.orchestration.partitions import register_stations
from mothwatch.orchestration.runs import Run
from mothwatch.orchestration.settings import Settings
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.database import reading
from mothwatch.storage.home import Home
from mothwatch.storage.ledger import editing_ledger, read_ledger
from mothwatch.storage.network import read_network
from mothwatch.storage.record import known_stations
from mothwatch.storage.trend_file import current_basis, opened

UNFINISHED = [dg.DagsterRunStatus[name] for name in ("QUEUED", "STARTING", "STARTED", "CANCELING")]
POLL_SECONDS = Settings().poll_seconds

nights_job = dg.define_asset_job("process_nights", dg.AssetSelection.groups("nights"))
trends_job = dg.define_asset_job("refresh_trends", dg.AssetSelection.assets("trends"))


@dg.schedule(
    job=nights_job, cron_schedule=Settings().schedule, default_status=dg.DefaultScheduleStatus.RUNNING
)
def night_ended(context: dg.ScheduleEvaluationContext, run: dg.ResourceParam[Run]) -> list[dg.RunRequest]:
    """Processes each station's night once it is morning there, and checks for silence."""
    now, names = datetime.now(UTC), []
    # Before the source is asked: when that is down, stations fall silent and no run would say so.
    if run.home.database.exists() and (notice := send_new_problems(run.home)):
        context.log.warning(notice)
    with _explained():
        for name, station in read_network(run.source, known_stations(run.home)).stations.items():
            with editing_ledger(run.home, run.source, name) as ledger:
                if close_night(ledger, station, now):
                    names.append(name)
    starts = range(0, len(names), STATIONS_PER_RUN)
    return [_request(Lane.recent, names[start : start + STATIONS_PER_RUN]) for start in starts]


@dg.sensor(
    job=nights_job, minimum_interval_seconds=POLL_SECONDS, default_status=dg.DefaultSensorStatus.RUNNING
)
def new_frames(context: dg.SensorEvaluationContext, run: dg.ResourceParam[Run]) -> dg.SensorResult:
    """Finds new stations, late uploads, changed files and settings, and asks again for what has failed."""
    now, cursor = datetime.now(UTC), Cursor.model_validate_json(context.cursor or "{}")
    with _explained():
        network = read_network(run.source, known := known_stations(run.home))
        discovery = Discovery(run.home, run.source, network, run.model.fingerprint, now, cursor)
        discovery.tick()
    for name, error in discovery.errors.items():
        context.log.error(f"{name}: {error}")
    waiting: dict[Lane, list[str]] = {lane: [] for lane in Lane if not _is_busy(context.instance, lane)}
    for name in network.stations if waiting else ():
        ledger = read_ledger(run.home, run.source, name)
        for lane, names in waiting.items():
            if has_work(ledger, lane, now):
                names.append(name)
    register_stations(context.instance, set(known).union(*waiting.values()))
    requests = [_request(lane, names[:STATIONS_PER_RUN]) for lane, names in waiting.items() if names]
    return dg.SensorResult(requests, cursor=cursor.model_dump_json())


@dg.sensor(
    job=trends_job, minimum_interval_seconds=4 * POLL_SECONDS, default_status=dg.DefaultSensorStatus.RUNNING
)
def stale_trends(context: dg.SensorEvaluationContext, home: dg.ResourceParam[Home]) -> list[dg.RunRequest]:
    """Refreshes the trends when the counts have changed, whether by a run or by an import."""
    if not home.database.exists() or _is_busy(context.instance, "trends"):
        return []
    with _explained(), reading(home) as counts, opened(home) as (_, stored):
        basis = current_basis(counts, home)
    # The hour in the key has a failed refresh tried again, but not at every tick.
    key = f"{basis} {datetime.now(UTC):%Y-%m-%d %H}"
    return [] if basis == stored else [dg.RunRequest(run_key=key, tags={LANE_TAG: "trends"})]


def _request(lane: Lane, stations: list[str]) -> dg.RunRequest:
    config = dg.RunConfig(ops={STEP: Nights(stations=stations, lane=lane.value, first_pause=POLL_SECONDS)})
    # The ledgers bring about the retries of these runs, with growing pauses.
    return dg.RunRequest(run_config=config, tags={LANE_TAG: lane.value, "dagster/max_retries": "0"})


def _is_busy(instance: dg.DagsterInstance, lane: str) -> bool:
    return bool(instance.get_run_ids(dg.RunsFilter(statuses=UNFINISHED, tags={LANE_TAG: str(lane)}), limit=1))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except MothwatchError as error:
        raise dg.Failure(str(error)) from None
