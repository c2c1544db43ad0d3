"""One tick of the sensor: a look where each station grows, then a piece of the sweep over all the rest."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from pydantic import BaseModel

from mothwatch.orchestration.computing import RULES
from mothwatch.orchestration.stretches import StationFiles, growing
from mothwatch.pipeline.captures.nights import fingerprint
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.home import Home
from mothwatch.storage.ledger import Ledger, Pending, editing_ledger
from mothwatch.storage.network import Network
from mothwatch.storage.record import StationRecord
from mothwatch.storage.sources import Source, SourceUnavailable

# Dagster allows a tick 60 s, and a request to a frozen bucket takes up to 38 s to fail.
SECONDS_PER_TICK = 20.0
SHARE_FOR_GROWTH = 0.6


class Cursor(BaseModel):
    """Where the next tick goes on."""

    growth_station: str = ""
    sweep_station: str = ""
    sweep_stretch: str = ""


@dataclass
class Discovery:
    home: Home
    source: Source
    network: Network
    model_fingerprint: str
    now: datetime
    cursor: Cursor
    clock: Callable[[], float] = time.monotonic
    errors: dict[str, str] = field(default_factory=dict)

    def tick(self, seconds: float = SECONDS_PER_TICK) -> None:
        """Each part gets a step further, however short the time."""
        started, cursor = self.clock(), self.cursor
        cursor.growth_station = self._round(
            cursor.growth_station, self._look_at_growth, started + seconds * SHARE_FOR_GROWTH
        )
        cursor.sweep_station = self._round(cursor.sweep_station, self._sweep, started + seconds)

    def _round(self, start: str, visit: Callable[[str, Ledger, float], bool], deadline: float) -> str:
        """Visit each station at most once, and return the one to go on with."""
        names = sorted(self.network.stations, key=lambda name: (name < start, name))
        for name in names:
            if name != names[0] and self.clock() > deadline:
                return name
            try:
                with editing_ledger(self.home, self.source, name) as ledger:
                    finished = visit(name, ledger, deadline)
            except SourceUnavailable:
                raise
            except MothwatchError as error:
                self.errors[name], finished = str(error), True
            if not finished:
                return name
        return start

    def _look_at_growth(self, name: str, ledger: Ledger, _deadline: float) -> bool:
        self._compare_with_record(name, ledger)
        if files := self._files(name):
            for at in sorted(growing(ledger), reverse=True):
                files.look(ledger, at)
            if ledger.stretches[-1].digest is None:
                files.look(ledger, len(ledger.stretches) - 1)
        return True

    def _sweep(self, name: str, ledger: Ledger, deadline: float) -> bool:
        start, self.cursor.sweep_stretch = self.cursor.sweep_stretch, ""
        firsts = [stretch.first for stretch in ledger.stretches]
        at = firsts.index(start) if start in firsts else 0
        watched = {firsts[at] for at in growing(ledger) if ledger.stretches[at].digest}
        files = self._files(name)
        while files and at < len(ledger.stretches):
            at += 1 if ledger.stretches[at].first in watched else files.look(ledger, at)
            if at < len(ledger.stretches) and self.clock() > deadline:
                self.cursor.sweep_stretch = ledger.stretches[at].first
                return False
        return True

    def _compare_with_record(self, name: str, ledger: Ledger) -> None:
        stored = len(StationRecord(self.home, name).nights())
        basis = fingerprint(RULES, self.model_fingerprint, self.network.stations[name].model_dump_json())
        if basis != ledger.basis:
            ledger.basis, ledger.redo = basis, Pending() if stored or ledger.basis else None
        if stored < ledger.nights_stored:
            # An older backup has been restored, so what was done may not be any more.
            for stretch in ledger.stretches:
                stretch.pending = Pending() if stretch.digest else None
        ledger.nights_stored = stored

    def _files(self, name: str) -> StationFiles | None:
        if (folder := self.network.folders.get(name)) is None:
            return None
        return StationFiles(self.source, folder, self.network.stations[name], self.now)
