"""The home's results as the pages share them: read once, and again after each writer."""

import time
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from threading import Lock

import pandas as pd

from mothwatch.dashboard.public import coarsened, without_file_names
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.population.survey import lineage
from mothwatch.storage.audits import Audit, read_audit
from mothwatch.storage.browse_counts import Counts, CountsReader, results_version
from mothwatch.storage.browse_health import Health, read_health
from mothwatch.storage.browse_observations import current_observations
from mothwatch.storage.browse_record import read_night
from mothwatch.storage.home import Home, open_home
from mothwatch.storage.observations import observations_version
from mothwatch.storage.review_cards import Scope
from mothwatch.storage.review_taxa import own_taxa
from mothwatch.storage.trends import StoredTrends, read_trends

OBSERVATION_COLUMNS = ["day", "taxon", "reviewed", "latitude", "longitude"]
_reading = Lock()


class Results:
    """Shared by all viewers, so nothing that it hands out may be changed."""

    def __init__(self, home: Home, version: Hashable, public: bool) -> None:
        self.home, self.public, self._version = home, public, version
        observed = [(one, one.taxon) for one in current_observations(home) if one.taxon]
        self.counts = _counts(home, version).with_taxa(taxon for _, taxon in observed)
        self.observations = pd.DataFrame(
            [
                (one.saved.day, taxon.name, bool(one.reviewer), one.saved.latitude, one.saved.longitude)
                for one, taxon in observed
            ],
            columns=OBSERVATION_COLUMNS,
        )
        if public:
            self.counts = replace(self.counts, stations=coarsened(self.counts.stations))
            self.observations = coarsened(self.observations)
        self.night = lru_cache(maxsize=8)(lambda station, night: read_night(home, station, night))

    def trends(self, stations: tuple[str, ...]) -> StoredTrends:
        return _trends(self.home, self.counts.machine_version, stations)

    def audit(self, scope: Scope) -> Audit:
        return _audit(self.home, self._version, scope)

    @property
    def health(self) -> Health:
        # A station falls silent without anything being written.
        return _health(self.home, self.counts.machine_version, self.public, time.time() // 3600)

    @property
    def camera_stations(self) -> list[str]:
        return self.health.deployments["station"].unique().tolist()

    @cached_property
    def own_names(self) -> set[str]:
        """Those that reviewers brought in."""
        return {taxon.name for taxon in own_taxa(self.home)}

    def observations_of(self, taxon: str) -> pd.DataFrame:
        """With all below it."""
        names = [
            name
            for name in self.observations["taxon"].unique()
            if any(above.name == taxon for above in lineage(self.counts.taxa[name]))
        ]
        return self.observations[self.observations["taxon"].isin(names)]


def current_results(home: Home, public: bool = False) -> Results:
    with _reading:
        return _results(home, results_version(home), observations_version(home), public)


def read_ahead() -> None:
    """So that the first visitor need not wait. The first page reports whatever goes wrong here."""
    with suppress(MothwatchError):
        results = current_results(open_home())
        results.trends(())
        _ = results.health


@lru_cache(maxsize=4)
def _audit(home: Home, version: Hashable, scope: Scope) -> Audit:
    return read_audit(home, scope)


@lru_cache(maxsize=2)
def _results(home: Home, version: Hashable, observations: Hashable, public: bool) -> Results:
    return Results(home, version, public)


@lru_cache(maxsize=1)
def _counts(home: Home, version: Hashable) -> Counts:
    return _reader(home).read()


_reader = lru_cache(maxsize=1)(CountsReader)


@lru_cache(maxsize=8)
def _trends(home: Home, version: Hashable, stations: tuple[str, ...]) -> StoredTrends:
    return read_trends(home, stations)


@lru_cache(maxsize=2)
def _health(home: Home, version: Hashable, public: bool, hour: float) -> Health:
    return without_file_names(read_health(home)) if public else read_health(home)
