"""How long each page takes to draw in Chromium, on a small and a large simulated home.

    python -m benchmarks.dashboard_pages [--size small|large] [--keep FOLDER]

Small is 7 stations for one season, and large 100 for five, with 4 million counts. FOLDER keeps the homes.
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import typer
from playwright.sync_api import Page

from benchmarks import rig
from benchmarks.browser import LAPTOP, chromium, dashboard, follow, wait_until_drawn
from mothwatch.storage.database import insert, writing
from mothwatch.storage.home import Home, create_home, open_home
from mothwatch.storage.models import model_taxa
from mothwatch.storage.record import StationRecord
from mothwatch.storage.trend_updates import update_trends

SIZES = {"small": (7, 1), "large": (100, 5)}
"""Stations and seasons."""
LAST_SEASON, NIGHTS_A_SEASON, NAMES_A_NIGHT = 2025, 200, 40
REPEATS = 3
LIMIT_SECONDS = 2


def build(folder: Path, size: int, seasons: int) -> None:
    """The counts are drawn at random. Every night's file in the record is a link to one simulated night."""
    home = create_home(folder / "home", simulated=True)
    rig.write_network(folder / "source", stations=1, nights=1, frames=20, in_view=20)
    rig.succeed(home.path, "run", folder / "source")
    example = StationRecord(home, "simulated-0").path(rig.FIRST_EVENING.date())
    stations = [f"station-{number:03}" for number in range(size)]
    nights = [
        date(year + 1, 4, 1) + timedelta(day)
        for year in range(LAST_SEASON - seasons, LAST_SEASON)
        for day in range(NIGHTS_A_SEASON)
    ]
    for station in stations:
        record = StationRecord(home, station)
        record.folder.mkdir()
        own = shutil.copy(example, folder / f"{station}.parquet")
        for night in nights:
            os.link(own, record.path(night))
    _write_tables(home, stations, nights)
    update_trends(home)


def _write_tables(home: Home, stations: list[str], nights: list[date]) -> None:
    random = np.random.default_rng(0)
    names = {taxon.name: taxon.rank for taxon in model_taxa()} | {"Lepidoptera": "order"}
    names |= {taxon.genus: "genus" for taxon in model_taxa() if taxon.genus}
    peak, slope = random.uniform(20, 180, len(names)), random.normal(0, 0.12, len(names))
    season, day = np.divmod(np.arange(len(nights)), NIGHTS_A_SEASON)
    liking = -0.5 * ((day[:, None] - peak) / 30) ** 2 + season[:, None] * slope
    liking[:, list(names).index("Lepidoptera")] = 4
    with writing(home) as connection:
        connection.execute(
            "CREATE TEMP TABLE example AS FROM nights; DELETE FROM abundance; DELETE FROM nights"
        )
        connection.execute("DELETE FROM stations; DELETE FROM deployments; DELETE FROM health")
        size = len(stations)
        place = {"latitude": random.uniform(47, 54, size), "longitude": random.uniform(0, 14, size)}
        insert(connection, "stations", pa.table({"station": stations, **place}))
        connection.execute(
            """INSERT INTO deployments BY NAME SELECT station, 1 AS deployment FROM stations;
               INSERT INTO nights BY NAME
               SELECT s.station, day AS night, e.* EXCLUDE (station, night) REPLACE (
                   7.5 AS hours, if(hash(s.station, day) % 25 = 0, 'partial', 'complete') AS status)
               FROM stations s, example e, (SELECT unnest(?::DATE[]) AS day) ORDER BY 1, 2""",
            [nights],
        )
        connection.execute(
            """INSERT INTO health
               SELECT station, night, 'short_night', 'partial', 'it ran for 2 h of its usual 7.5 h'
               FROM nights WHERE status = 'partial'"""
        )
        for station in stations:
            at_home = random.normal(0, 1, len(names))
            caught = np.argsort(liking + at_home + random.gumbel(size=liking.shape))[:, -NAMES_A_NIGHT:]
            moths = 1 + random.poisson(np.exp(np.take_along_axis(liking, caught, axis=1))).ravel()
            rows = {
                "station": pa.repeat(station, caught.size),
                "night": pa.array(nights).take(np.repeat(np.arange(len(nights)), NAMES_A_NIGHT)),
                "taxon": pa.array(list(names)).take(caught.ravel()),
                "rank": pa.array(list(names.values())).take(caught.ravel()),
            }
            insert(connection, "abundance", pa.table(rows | {"individuals": moths, "peak": moths}))


def addresses(repeat: int) -> dict[str, str]:
    """Others each time, so that no result is timed twice.

    First records and out-of-season moths are left out: the files do not hold what the random counts promise.
    """
    station, taxon = f"station-{repeat:03}", model_taxa()[repeat].name
    return {
        "Overview": f"/?night=2025-07-{repeat + 1:02}",
        "Trends": f"/trends?page={repeat % 4 + 1}",
        "Trends of two stations": f"/trends?station={station}&station=station-006",
        "Species": f"/species?taxon={taxon}",
        "Species, all moths": f"/species?from=2021-04-{repeat + 1:02}",
        "Station": f"/station?station={station}",
        "Night": f"/night?station={station}",
        "Moths": f"/moths?taxon={taxon}",
        "Health": f"/health?to=2025-08-{repeat + 1:02}",
        "Review, doubtful": f"/review?station={station}",
        "Review, audit": "/review?queue=audit",
        "Review, by name": f"/review?queue=names&to=2025-07-{repeat + 1:02}",
        "Teach": "/teach",
    }


def _press(page: Page, keys: str) -> float:
    start = time.perf_counter()
    page.keyboard.type(keys)
    wait_until_drawn(page)
    return time.perf_counter() - start


def _verdict(page: Page) -> tuple[float, float]:
    follow(page, "/review")
    shown = _press(page, "m")
    name = page.locator("[data-item].done").get_attribute("data-name")
    start = time.perf_counter()
    follow(page, f"/species?taxon={name}")
    charted = time.perf_counter() - start
    assert page.locator('[data-tile="Moths"] .value').inner_text() == "1"
    return shown, charted


def _spread(seconds: Sequence[float]) -> str:
    return f"{statistics.median(seconds):9.2f} ({max(seconds):.2f})"


def measure(home: Path) -> bool:
    with (
        dashboard(home) as url,
        chromium(shutil.which("chromium") or sys.exit("chromium is not on PATH")) as browser,
    ):
        page = browser.new_page(viewport=LAPTOP)

        def load(address: str) -> None:
            page.goto(url + address, wait_until="commit")
            wait_until_drawn(page)

        def seconds(go: Callable[[str], None], address: str) -> float:
            start = time.perf_counter()
            go(address)
            taken = time.perf_counter() - start
            assert page.locator(".tile, .desk, .st-key-teach").count(), address
            return taken

        print(f"First page after the start, with an empty browser cache: {seconds(load, '/'):.2f} s")
        ways = {"by a click": lambda address: follow(page, address), "by its address": load}
        times: dict[str, dict[str, list[float]]] = {name: {way: [] for way in ways} for name in addresses(0)}
        for repeat, way in enumerate(way for way in ways for _ in range(REPEATS)):
            for name, address in addresses(repeat).items():
                times[name][way].append(seconds(ways[way], address))
        print(f"Look-alike groups, the first time: {seconds(ways['by a click'], '/groups'):.2f} s")
        shown, charted = zip(*(_verdict(page) for _ in range(REPEATS)), strict=True)
        print(f"From a key to its verdict, saved and shown: {_spread(shown)}")
        print(f"From a click after it to its species' page: {_spread(charted)}")
        follow(page, "/review?queue=audit")
        _press(page, "c")
        print(f"Species, all moths, corrected by the audit: {seconds(ways['by a click'], '/species'):.2f} s")
        follow(page, "/review")
        _press(page, "z" * (REPEATS + 1))
        with writing(open_home(home)) as connection:
            connection.execute("UPDATE published SET basis = uuid()")
        print(f"First click after new results: {seconds(ways['by a click'], '/'):.2f} s")
    print(f"{'seconds: median (worst)':26}" + "".join(f"{way:>16}" for way in ways))
    for name, row in times.items():
        print(f"{name:26}" + "".join(map(_spread, row.values())))
    return all(max(one) <= LIMIT_SECONDS for row in times.values() for one in row.values())


def main(size: Literal["small", "large"] | None = None, keep: Path | None = None) -> None:
    quick = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in [size] if size else SIZES:
            folder = (keep or Path(scratch)) / name
            if not (folder / "home").exists():
                build(folder, *SIZES[name])
            print(f"The {name} home")
            quick.append(measure(folder / "home"))
    sys.exit(None if all(quick) else f"A page took over {LIMIT_SECONDS} s.")


if __name__ == "__main__":
    typer.run(main)
