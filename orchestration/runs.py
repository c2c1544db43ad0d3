"""One pass over a source: plan every station, then process what is due. The assets are a shell around it."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path
from textwrap import shorten

from mothwatch.orchestration.alerts import send_new_problems
from mothwatch.orchestration.cluster import Cluster
from mothwatch.orchestration.computing import NightTask, compute_night
from mothwatch.orchestration.night_renaming import NightRenamer
from mothwatch.orchestration.planning import NightJob, Selection, StationPlan, plan_station
from mothwatch.orchestration.processing import (
    Compute,
    Outcome,
    process_in_turn,
    process_side_by_side,
    store_night,
)
from mothwatch.orchestration.progress import Progress
from mothwatch.pipeline.captures.nights import Night
from mothwatch.pipeline.captures.stations import Station
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.locality import Locality
from mothwatch.pipeline.vision.model import Model
from mothwatch.storage.home import Home
from mothwatch.storage.lessons import adopted_lesson, folder_for_run, remember_model
from mothwatch.storage.models import load_model
from mothwatch.storage.network import Network, read_network
from mothwatch.storage.rebuild import ensure_database
from mothwatch.storage.record import StationRecord, known_stations
from mothwatch.storage.sources import Source, SourceFile, SourceUnavailable, open_source
from mothwatch.storage.station_sheets import matching_name

STATIONS_LISTED_AT_ONCE = 4

Listing = Callable[[str, str], Iterable[SourceFile]]
"""From a station's name and folder to those of its files that are to be looked at."""


@dataclass
class Report:
    plans: list[StationPlan] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    stopped_by: str | None = None
    """Why the run ended before its last night."""

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.error]

    @property
    def succeeded(self) -> bool:
        return not (self.failures or self.stopped_by)

    @property
    def up_to_date(self) -> int:
        return sum(plan.up_to_date for plan in self.plans)

    @property
    def due(self) -> list[tuple[str, NightJob]]:
        return [(plan.station.name, job) for plan in self.plans for job in plan.jobs]


class Run:
    def __init__(
        self,
        home: Home,
        source: Source,
        model: Model,
        progress: Progress | None = None,
        cluster: Cluster | None = None,
        asked_model: Path | None = None,
    ) -> None:
        self._asked_model, self._lesson = asked_model, adopted_lesson(home)
        self.home, self.source, self.model, self.cluster = home, source, model, cluster
        self.urgent = False
        """Whether its nights go ahead of other runs' on the cluster."""
        self.progress = progress or Progress()
        self.report = Report()
        self._planned: Selection | None = None

    def plan(self, selection: Selection, listing: Listing | None = None) -> None:
        """Fill `report.plans`. Nothing is written."""
        if selection == self._planned:
            return
        network = read_network(self.source, known_stations(self.home))
        self.report, self._planned = Report(notices=list(network.notices)), selection
        if notice := self._adoption_notice():
            self.report.notices.append(notice)
        names = self._selected(network, selection)
        with ThreadPoolExecutor(min(STATIONS_LISTED_AT_ONCE, self.source.requests_in_flight)) as pool:
            for plan in pool.map(partial(self._plan_station, network, selection, listing), names):
                if isinstance(plan, Outcome):
                    self.report.outcomes.append(plan)
                elif plan:
                    self.report.plans.append(plan)
                    if notice := self._naming_notice(plan.station.locality(date.max)):
                        self.report.notices.append(f"{plan.station.name}: {notice}")
        if notice := self._unplaced_notice():
            self.report.notices.append(notice)
        if not (self.report.plans or self.report.outcomes or selection.first or selection.last or listing):
            raise MothwatchError(f"{self.source.address} holds no frames (.jpg, .jpeg or .png)")

    def execute(self) -> Iterator[list[Outcome]]:
        """Carry out the plan, yielding nights as their results become visible."""
        report = self.report
        self.progress.start(sum(job.files_to_read for _, job in report.due))
        try:
            ensure_database(self.home)
            if self._asked_model:
                remember_model(self.home, self._asked_model)
            for batch in self._batches():
                report.outcomes += batch
                yield batch
        except (MothwatchError, OSError) as error:
            report.stopped_by = str(error)
        if notice := send_new_problems(self.home):
            report.notices.append(notice)

    def _plan_station(
        self, network: Network, selection: Selection, listing: Listing | None, name: str
    ) -> StationPlan | Outcome | None:
        """None for a folder of notes or logs, which is no station."""
        self.progress.listing(name)
        station, folder, record = (
            network.stations[name],
            network.folders.get(name),
            StationRecord(self.home, name),
        )
        try:
            files: Iterable[SourceFile] = ()
            if folder is not None:
                files = listing(name, folder) if listing else self.source.frames(folder)
            plan = plan_station(record, station, files, self.source, self.model, selection)
        except SourceUnavailable:
            raise
        except (MothwatchError, OSError) as error:
            return Outcome(name, None, str(error))
        return plan if plan.jobs or record.nights() or station.is_described else None

    def _batches(self) -> Iterator[list[Outcome]]:
        if not (self.cluster and self.report.due):
            yield from process_in_turn(self.home, self.report.plans, partial(self._store, self._compute))
            return
        with self.cluster.connect() as workers:

            def compute(job: NightJob, task: NightTask) -> Night:
                with self.progress.night(task.station.name, job.night, job.files_to_read):
                    return workers.compute(task, self.source.address, int(self.urgent))

            pool = ThreadPoolExecutor(workers.nights_at_once, "nights")
            try:
                yield from process_side_by_side(
                    self.home, self.report.plans, partial(self._store, compute), pool
                )
            finally:
                pool.shutdown(wait=False, cancel_futures=True)

    def _store(self, compute: Compute, station: Station, job: NightJob) -> None:
        store_night(self.home, station, job, compute)
        # An adoption is noted before it looks for nights, so either it finds this one or it is seen here.
        if job.night and adopted_lesson(self.home) != self._lesson:
            in_use = load_model(folder_for_run(self.home, self._asked_model), "cpu")
            NightRenamer(self.home, in_use).rename(station, job.night)

    def _compute(self, job: NightJob, task: NightTask) -> Night:
        with self.progress.night(task.station.name, job.night, job.files_to_read) as advance:
            return compute_night(task, self.source, self.model, advance)

    def _adoption_notice(self) -> str | None:
        if not (self._asked_model and (lesson := self._lesson)):
            return None
        if lesson.fingerprint != self.model.fingerprint:
            return f"{self.model.name} was asked for, so the adopted model {lesson.name} is not used."
        return f"Using the adopted model {lesson.name}. `mothwatch adopt --back` returns to the one before."

    def _unplaced_notice(self) -> str | None:
        due = (plan.station for plan in self.report.plans if plan.jobs)
        names = [station.name for station in due if station.deployments[-1].latitude is None]
        if not (names and self.model.region):
            return None
        return (
            f"No coordinates in stations.csv for {shorten(', '.join(names), 200)}. The names of their moths "
            f"hold only if they lie in {self.model.region.name}, the model's region."
        )

    def _naming_notice(self, locality: Locality) -> str | None:
        if notice := self.model.region_notice(locality):
            return notice
        allowed = self.model.allowed_names(locality)
        if allowed is not None and allowed.isdisjoint(taxon.name for taxon in self.model.taxa):
            return "its checklist has none of the model's species, so none is named. Use scientific names."
        return None

    def _selected(self, network: Network, selection: Selection) -> list[str]:
        if not selection.stations:
            return list(network.stations)
        by_spelling = {matching_name(name): name for name in network.stations}
        names = []
        for asked in selection.stations:
            name = asked if asked in network.stations else by_spelling.get(matching_name(asked))
            if name is None:
                some = ", ".join(list(network.stations)[:20])
                raise MothwatchError(f"{self.source.address} has no station {asked}; it has: {some}")
            names.append(name)
        return list(dict.fromkeys(names))


def open_run(
    home: Home,
    source: str,
    model_folder: Path | None,
    device: str,
    scheduler: str | None,
    progress: Progress | None = None,
) -> Run:
    """With a scheduler, `device` is the workers', and this machine needs none."""
    frames, folder = open_source(source), folder_for_run(home, model_folder)
    cluster = Cluster(scheduler, folder, device) if scheduler else None
    return Run(
        home, frames, load_model(folder, "cpu" if cluster else device), progress, cluster, model_folder
    )
