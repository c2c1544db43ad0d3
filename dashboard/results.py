"""The home's results as the pages share them: read once, and again after each writer."""

import time
from collections.abc import Hashable
from contextlib import suppress
from functools import lru_cache
from threading import Lock

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.browse_counts import read_counts, results_version
from mothwatch.storage.browse_health import Health, read_health
from mothwatch.storage.browse_record import read_night
from mothwatch.storage.home import Home, open_home
from mothwatch.storage.trends import read_trends

_reading = Lock()


class Results:
    """Shared by all viewers, so nothing that it hands out may be changed."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.counts = read_counts(home)
        self.trends = lru_cache(maxsize=8)(lambda stations: read_trends(home, stations))
        self.night = lru_cache(maxsize=8)(lambda station, night: read_night(home, station, night))
        self._health = lru_cache(maxsize=1)(lambda hour: read_health(home))

    @property
    def health(self) -> Health:
        # A station falls silent without anything being written.
        return self._health(time.time() // 3600)

    @property
    def camera_stations(self) -> list[str]:
        return self.health.deployments["station"].unique().tolist()


def current_results(home: Home) -> Results:
    with _reading:
        return _results(home, results_version(home))


def read_ahead() -> None:
    """So that the first visitor need not wait. The first page reports whatever goes wrong here."""
    with suppress(MothwatchError):
        results = current_results(open_home())
        results.trends(())
        _ = results.health


@lru_cache(maxsize=1)
def _results(home: Home, version: Hashable) -> Results:
    return Results(home)
