"""Trends and exports of a large simulated network: 100 stations, 1,000 nights, 4 million abundance rows."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks import rig
from mothwatch.pipeline.population.survey import Survey
from mothwatch.pipeline.simulation.seasons import SeasonsPlan, as_records, simulate_seasons
from mothwatch.storage.database import insert, writing
from mothwatch.storage.home import Home, create_home
from mothwatch.storage.models import model_taxa
from mothwatch.storage.trend_updates import update_trends
from mothwatch.storage.trends import read_flight_curves, read_trends

NIGHTS = 1000


def simulated_network(stations: int) -> Survey:
    plan = SeasonsPlan(seasons=3, moths=(100, 3000), effort=(1, 1), outage_days=0, peak_days=(60, 330))
    planted = {taxon.name: 1.0 for taxon in model_taxa()}
    return simulate_seasons([f"simulated-{number}" for number in range(stations)], planted, plan)


def add_nights(home: Home, survey: Survey, first: int, last: int) -> None:
    """Put these days of the survey into the database as a run would, but without frames or a record."""
    records = as_records(survey)
    day = (records["night"] - records["night"].min()).dt.days
    with writing(home) as connection:
        connection.register("records", records[day.between(first, last)])
        connection.execute(
            """INSERT INTO nights BY NAME
               SELECT DISTINCT station, night, 'complete' AS status, 2880 AS frames, 8 AS hours,
                      'timed' AS trigger, 10 AS interval_seconds, 1 AS deployment, 'simulated' AS model,
                      'simulated' AS model_fingerprint, true AS species_named FROM records;
               INSERT INTO abundance SELECT station, night, taxon, 'species', count, 1 FROM records
               WHERE count > 0 ORDER BY station, night;
               DELETE FROM model_taxa"""
        )
        columns = {"rank", "genus", "family", "english_name"}
        model = {"model_fingerprint": "simulated", "model": "simulated"}
        taxa = [{**model, "taxon": taxon.name, **taxon.model_dump(include=columns)} for taxon in model_taxa()]
        insert(connection, "model_taxa", pa.Table.from_pylist(taxa))
        print("abundance rows:", connection.sql("SELECT count(*) FROM abundance").fetchall()[0][0])


@contextmanager
def timed(what: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    print(f"{what}: {time.perf_counter() - started:.2f} s", flush=True)


def time_network(folder: Path, stations: int) -> None:
    home, survey = create_home(folder / "network", simulated=True), simulated_network(stations)
    names = [series.station for series in survey.series]
    for what, days in (("first fit", (0, NIGHTS - 1)), ("one new night", (NIGHTS, NIGHTS))):
        add_nights(home, survey, *days)
        with timed(what):
            print(update_trends(home))
    with timed("nothing new"):
        update_trends(home)
    for what, chosen in (
        ("the network", None),
        ("one station", names[:1]),
        ("half the stations", names[::2]),
    ):
        with timed(f"read trends of {what}"):
            read_trends(home, chosen)
    with timed("read flight curves"):
        assert np.isfinite(read_flight_curves(home, "Lepidoptera")["share"]).all()
    for kind in ("csv", "parquet"):
        with timed(f"mothwatch export {kind}"):
            rig.succeed(home.path, "export", kind, "--out", folder / kind)


def time_counts_file(folder: Path, counts: Path) -> None:
    for verb in (
        ("import-counts", counts),
        ("trends",),
        ("export", "darwin-core", "--out", folder / "dwc.zip"),
    ):
        with timed(f"mothwatch {verb[0]}"):
            rig.succeed(folder / "counts", *verb)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stations", type=int, default=100)
    parser.add_argument("--counts", type=Path, help="time the commands on this counts file instead")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.counts:
            time_counts_file(Path(folder), options.counts)
        else:
            time_network(Path(folder), options.stations)


if __name__ == "__main__":
    main()
