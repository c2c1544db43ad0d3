"""The sensor's ticks over ten million generated objects, whose listing is charged a remote bucket's delay."""

import argparse
import tempfile
import time
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import psutil

from benchmarks.generated_listing import FRAMES_A_NIGHT, GeneratedListing
from mothwatch.orchestration.discovery import Cursor, Discovery
from mothwatch.storage.home import create_home
from mothwatch.storage.ledger import editing_ledger
from mothwatch.storage.network import read_network

STATIONS, NIGHTS = 20, 174
LAST_NIGHT = date(2025, 9, 30)
NOW = datetime(2025, 10, 3, tzinfo=UTC)


class Sensor:
    def __init__(self, folder: Path, keys_per_second: float) -> None:
        self.home, self.cursor = create_home(folder), Cursor()
        self.source = GeneratedListing(STATIONS, NIGHTS, LAST_NIGHT)
        self.found: set[tuple[str, date | None]] = set()
        self.seconds: list[float] = []
        self.megabytes: list[float] = []
        self._keys_per_second = keys_per_second

    def clock(self) -> float:
        """The delay is added to the time, instead of being waited for."""
        return time.monotonic() + self.source.listed / self._keys_per_second

    def tick(self) -> None:
        """What it finds is ticked off, as a run would."""
        started, network = self.clock(), read_network(self.source, {})
        Discovery(self.home, self.source, network, "", NOW, self.cursor, self.clock).tick()
        for station in self.source.stations:
            with editing_ledger(self.home, self.source, station) as ledger:
                for stretch in (one for one in ledger.stretches if one.pending):
                    self.found.add((station, stretch.night))
                    stretch.pending = None
        self.seconds.append(self.clock() - started)
        self.megabytes.append(psutil.Process().memory_info().rss / 1e6)

    def tick_until(self, awaited: dict[str, set[tuple[str, date]]]) -> None:
        self.found, before = set(), len(self.seconds)
        while awaited:
            if len(self.seconds) > before + 1000:
                raise AssertionError(f"never found: {', '.join(awaited)}")
            self.tick()
            for what in [what for what, nights in awaited.items() if nights <= self.found]:
                print(f"found {what} after {len(self.seconds) - before} ticks")
                del awaited[what]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keys-per-second", type=float, default=10_000)
    print(f"{STATIONS * NIGHTS * FRAMES_A_NIGHT:,} objects of {STATIONS} stations")
    with tempfile.TemporaryDirectory() as scratch:
        sensor = Sensor(Path(scratch), parser.parse_args().keys_per_second)
        stations, nights = sensor.source.stations, sensor.source.nights
        newest = {(station, LAST_NIGHT) for station in stations}
        sensor.tick_until(
            {"the last nights": newest, "all nights": {(s, n) for s in stations for n in nights}}
        )
        nights.append(tonight := LAST_NIGHT + timedelta(days=1))
        late = stations[stations.index(sensor.cursor.sweep_station or stations[0]) - 1], nights[-20]
        sensor.source.upload(*late)
        sensor.tick_until({"a new night": {(s, tonight) for s in stations}, "a late upload": {late}})
    print(f"longest of {len(sensor.seconds)} ticks: {max(sensor.seconds):.1f} s")
    print(f"memory: {sensor.megabytes[0]:.0f} MB after the first, at most {max(sensor.megabytes):.0f} MB")
