"""One pass over a source: plan every station, then process what is due. The assets are a shell around it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date
from functools import partial

from mothwatch.orchestration.alerts import send_new_problems
from mothwatch.orchestration.computing import NightTask, compute_night
from mothwatch.orchestration.planning import NightJob, Selection, StationPlan, plan_station
from mothwatch.orchestration.processing import Outcome, process_station
from mothwatch.orchestration.progress import Progress
from mothwatch.pipeline.captures.nights import Night
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.locality import Locality
from mothwatch.pipeline.vision.model import Model
from mothwatch.storage.home import Home
from mothwatch.storage.network import Network, read_network
from mothwatch.storage.rebuild import ensure_database
from mothwatch.storage.record import StationRecord, known_stations
from mothwatch.storage.sources import Source, SourceUnavailable
from mothwatch.storage.station_sheets import matching_name

STATIONS_LISTED_AT_ONCE = 4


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
    def __init__(self, home: Home, source: Source, model: Model, progress: Progress | None = None) -> None:
        self.home, self.source, self.model = home, source, model
        self.progress = progress or Progress()
        self.report = Report()
        self._planned: Selection | None = None

    def plan(self, selection: Selection) -> None:
        """Fill `report.plans`. Nothing is written."""
        if selection == self._planned:
            return
        network = read_network(self.source, known_stations(self.home))
        self.report, self._planned = Report(notices=list(network.notices)), selection
        names = self._selected(network, selection)
        with ThreadPoolExecutor(min(STATIONS_LISTED_AT_ONCE, self.source.requests_in_flight)) as pool:
            for plan in pool.map(partial(self._plan_station, network, selection), names):
                if isinstance(plan, Outcome):
                    self.report.outcomes.append(plan)
                elif plan:
                    self.report.plans.append(plan)
                    if notice := self._naming_notice(plan.station.locality(date.max)):
                        self.report.notices.append(f"{plan.station.name}: {notice}")
        if not (self.report.plans or self.report.outcomes or selection.first or selection.last):
            raise MothwatchError(f"{self.source.address} holds no frames (.jpg, .jpeg or .png)")

    def execute(self) -> Iterator[list[Outcome]]:
        """Carry out the plan, yielding nights as their results become visible."""
        report = self.report
        self.progress.start(sum(job.files_to_read for _, job in report.due))
        try:
            ensure_database(self.home)
            for plan in report.plans:
                for batch in process_station(self.home, plan, partial(self._compute, plan.station.name)):
                    report.outcomes += batch
                    yield batch
        except (MothwatchError, OSError) as error:
            report.stopped_by = str(error)
        if notice := send_new_problems(self.home):
            report.notices.append(notice)

    def _plan_station(
        self, network: Network, selection: Selection, name: str
    ) -> StationPlan | Outcome | None:
        """None for a folder of notes or logs, which is no station."""
        self.progress.listing(name)
        station, folder, record = (
            network.stations[name],
            network.folders.get(name),
            StationRecord(self.home, name),
        )
        try:
            files = () if folder is None else self.source.frames(folder)
            plan = plan_station(record, station, files, self.source, self.model, selection)
        except SourceUnavailable:
            raise
        except MothwatchError as error:
            return Outcome(name, None, str(error))
        return plan if plan.jobs or record.nights() or station.is_described else None

    def _compute(self, station: str, job: NightJob, task: NightTask) -> Night:
        with self.progress.night(station, job.night, job.files_to_read) as advance:
            return compute_night(task, self.source, self.model, advance)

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
