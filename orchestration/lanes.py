"""The work that the ledgers hold, in two lanes, so that the last nights never wait behind the years before.

Work stays in a ledger until a run has done it. That one rule gives retries and catching up after downtime.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from enum import StrEnum

from mothwatch.orchestration.night_ends import end_of_night, last_ended_night
from mothwatch.orchestration.planning import NightJob, Selection, StationPlan
from mothwatch.orchestration.runs import Run
from mothwatch.orchestration.stretches import RECENT, growing
from mothwatch.pipeline.captures.stations import Station
from mothwatch.storage.ledger import Ledger, Pending, editing_ledger, files_in_span
from mothwatch.storage.record import StationRecord
from mothwatch.storage.sources import SourceFile

# A run holds its whole plan in memory.
STATIONS_PER_RUN = 100
STRETCHES_PER_RUN = 200
LONGEST_PAUSE_SECONDS = 3600


class Lane(StrEnum):
    recent = "recent"
    backlog = "backlog"


def has_work(ledger: Ledger, lane: Lane, now: datetime) -> bool:
    watched = growing(ledger)
    settled = (at for at in _due(ledger, lane, now) if not (at in watched and ledger.stretches[at].settling))
    return next(settled, None) is not None or (lane is Lane.backlog and _is_due(ledger.redo, now))


def close_night(ledger: Ledger, station: Station, now: datetime) -> bool:
    """Once for each night that ends, ask for the station's newest files. Returns whether it did."""
    if ledger.closed == (night := last_ended_night(station, now)):
        return False
    ledger.closed = night
    for at in growing(ledger):
        if ledger.stretches[at].digest or len(ledger.stretches) == 1:
            ledger.stretches[at].pending = Pending()
    return True


def _due(ledger: Ledger, lane: Lane, now: datetime) -> list[int]:
    watched, since = growing(ledger), (now - RECENT).date()
    return [
        at
        for at, stretch in enumerate(ledger.stretches)
        if _is_due(stretch.pending, now)
        and (at in watched or (stretch.night or date.min) >= since) == (lane is Lane.recent)
    ]


def _is_due(pending: Pending | None, now: datetime) -> bool:
    return pending is not None and pending.not_before <= now.timestamp()


@dataclass
class _Claim:
    """What a run has taken on of one station."""

    digests: dict[tuple[str, str | None], str | None]
    """By span."""
    basis: str | None
    first_of_key: dict[str, str] = field(default_factory=dict)
    under_way: dict[str, float] = field(default_factory=dict)
    """For stretches with frames of a night that has not ended: when it will have."""


class LaneRun:
    """Plans a `Run` from the ledgers, listing only the stretches that wait, and ticks off what it did."""

    def __init__(self, run: Run, lane: Lane, now: datetime, first_pause: float) -> None:
        self._run, self._lane, self._now, self._first_pause = run, lane, now, first_pause
        self._claims: dict[str, _Claim] = {}

    def plan(self, stations: list[str]) -> None:
        share = max(4, STRETCHES_PER_RUN // len(stations))
        self._claims = {name: self._claim(name, share) for name in stations}
        self._run.plan(Selection(tuple(stations)), self._files)
        self._run.report.plans = [self._narrowed(plan) for plan in self._run.report.plans]

    def tick_off(self) -> None:
        """Call after the run has been executed."""
        run, report = self._run, self._run.report
        if report.stopped_by:
            return
        jobs = {(name, job.night): job for name, job in report.due}
        for name, claim in self._claims.items():
            failed = [jobs.get((name, one.night)) for one in report.failures if one.station == name]
            if None in failed:
                continue
            undone = {claim.first_of_key[frame.key] for job in failed if job for frame in job.new}
            done = {first: digest for (first, _), digest in claim.digests.items() if first not in undone}
            with editing_ledger(run.home, run.source, name) as ledger:
                ledger.nights_stored = max(ledger.nights_stored, len(StationRecord(run.home, name).nights()))
                for stretch in ledger.stretches:
                    if stretch.first in done and done[stretch.first] == stretch.digest:
                        end = claim.under_way.get(stretch.first)
                        stretch.pending = Pending(not_before=end) if end else None
                if claim.basis == ledger.basis and not failed:
                    ledger.redo = None

    def _claim(self, name: str, most: int) -> _Claim:
        """The attempt is counted beforehand, since a run that is killed cannot do so."""
        with editing_ledger(self._run.home, self._run.source, name) as ledger:
            taken = _due(ledger, self._lane, self._now)[-most:]
            redo = ledger.redo if self._lane is Lane.backlog and _is_due(ledger.redo, self._now) else None
            for pending in filter(None, (redo, *(ledger.stretches[at].pending for at in taken))):
                pause = min(self._first_pause * 2 ** min(pending.attempts, 20), LONGEST_PAUSE_SECONDS)
                pending.attempts, pending.not_before = pending.attempts + 1, self._now.timestamp() + pause
            digests = {ledger.span(at): ledger.stretches[at].digest for at in taken}
            return _Claim(digests, ledger.basis if redo else None)

    def _files(self, name: str, folder: str) -> Iterator[SourceFile]:
        claim = self._claims[name]
        for first, end in claim.digests:
            for file in files_in_span(self._run.source, folder, first, end):
                if file.key not in claim.first_of_key:
                    claim.first_of_key[file.key] = first
                    yield file

    def _narrowed(self, plan: StationPlan) -> StationPlan:
        claim, ended = self._claims[plan.station.name], last_ended_night(plan.station, self._now)

        def is_wanted(job: NightJob) -> bool:
            if job.night is None or job.donors or job.night in plan.misplaced:
                return True
            if job.night > ended and job.new:
                for first in {claim.first_of_key[frame.key] for frame in job.new}:
                    claim.under_way.setdefault(first, end_of_night(plan.station, job.night))
                return False
            return bool(job.new or claim.basis)

        return replace(plan, jobs=list(filter(is_wanted, plan.jobs)))
