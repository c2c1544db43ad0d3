"""The speed of reviewing, teaching and adopting in a large simulated home.

    python -m benchmarks.review_speed build FOLDER     # 100,000 individuals with crops and embeddings: 5 GB
    python -m benchmarks.review_speed review FOLDER
    python -m benchmarks.review_speed crowd FOLDER     # two reviewers and a backfill, each in its own process
    python -m benchmarks.review_speed teach FOLDER

The tables also get 4 million rows of abundance from 100 further stations, which have no files.
"""

import os
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import typer

from benchmarks import rig
from benchmarks.made_up_nights import PANAMA, made_up_night, on_another_evening, store
from mothwatch.storage.audits import read_audit
from mothwatch.storage.database import reading, writing
from mothwatch.storage.home import Home, create_home, open_home
from mothwatch.storage.review_groups import read_groups
from mothwatch.storage.review_queues import QUEUES, read_queue
from mothwatch.storage.verdicts import Ref, give_names, name_as_morphospecies, undo

app = typer.Typer()

FIRST_NIGHT, MOTHS, FRAMES, SPECIES = date(2023, 1, 1), 200, 20, 50
OTHER_STATIONS = """
INSERT INTO nights BY NAME
    SELECT 'other-' || s AS station, DATE '2020-01-01' + n::INTEGER AS night, 'complete' AS status,
           model_fingerprint, true AS species_named
    FROM range(100) a(s), range(1000) b(n), (SELECT model_fingerprint FROM nights LIMIT 1);
INSERT INTO abundance
    SELECT station, night, taxon, rank, 1 + hash(station, taxon, night) % 5, 1 FROM nights, model_taxa
    WHERE station LIKE 'other-%' AND hash(station || night || taxon) % 5 = 0 ORDER BY station, night"""


@app.command()
def build(folder: Path, individuals: int = 100_000) -> None:
    """All are unnamed and have two embeddings, which is the most work."""
    home, night = create_home(folder, simulated=True), _night()
    for number in range(5):
        station = PANAMA.model_copy(update={"name": f"forest-{number}"})
        evenings = [FIRST_NIGHT + timedelta(day) for day in range(individuals // MOTHS // 5)]
        store(home, station, *(on_another_evening(night, station, evening) for evening in evenings))


@app.command()
def review(folder: Path) -> None:
    home = open_home(folder)
    for title in ("the first page of groups", "groups again"):
        with timed(title):
            groups = read_groups(home).groups
    with timed(f"naming a group of {len(groups[0].members)}"):
        name_as_morphospecies(home, groups[0].members, "benchmark")
    refs = _refs(home, "forest-0", 10_000)
    with timed(f"{len(refs):,} verdicts at once"):
        give_names(home, dict.fromkeys(refs, "Lepidoptera"), "benchmark")
    with writing(home) as connection:
        connection.execute(OTHER_STATIONS)
        print("abundance rows:", connection.sql("SELECT count(*) FROM abundance").fetchall()[0][0])
    try:
        print(
            "one verdict, median and worst: {:.2f} s, {:.2f} s".format(*_spread(_review(folder, refs[:10])))
        )
        with timed("one more verdict"):
            action = give_names(home, {refs[10]: "Noctua pronuba"}, "benchmark")
        with timed("undo"):
            undo(home, action.number, "benchmark")
        for queue in QUEUES:
            with timed(f"the queue {queue}"):
                read_queue(home, queue)
        with timed("the audit's table"):
            read_audit(home).table()
    finally:
        with writing(home) as connection:
            for table in ("nights", "abundance"):
                connection.execute(f"DELETE FROM {table} WHERE station LIKE 'other-%'")


@app.command()
def crowd(folder: Path) -> None:
    home = open_home(folder)
    refs = _refs(home, "forest-1", 60)
    with ProcessPoolExecutor(3, get_context("spawn")) as pool:
        backfill = pool.submit(_backfill, folder, refs[0].night)
        reviews = [pool.submit(_review, folder, refs[start::2]) for start in (0, 1)]
        seconds, nights = [one for done in reviews for one in done.result()], backfill.result()
    with reading(home) as connection:
        query = (
            "SELECT sum(individuals) FROM abundance WHERE station = 'forest-1' AND taxon = 'Noctua pronuba'"
        )
        print(f"{connection.sql(query).fetchall()[0][0]} of {len(refs)} kept, beside {nights} nights")
    print("one verdict, median and worst: {:.2f} s, {:.2f} s".format(*_spread(seconds)))


@app.command()
def teach(folder: Path) -> None:
    home = open_home(folder)
    names = {
        ref: f"Simulatus s{n}" for n, group in enumerate(read_groups(home).groups) for ref in group.members
    }
    give_names(home, names, "benchmark")
    for verb in ("teach", "adopt"):
        with timed(f"mothwatch {verb}"):
            print(rig.succeed(folder, verb), end="")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000:.0f} MB")


@contextmanager
def timed(what: str) -> Iterator[None]:
    """The processor's time too, which other work on the machine hardly changes."""
    started, used = time.perf_counter(), sum(os.times()[:4])
    yield
    print(
        f"{what}: {time.perf_counter() - started:.2f} s ({sum(os.times()[:4]) - used:.2f} core-s)", flush=True
    )


def _night():
    visitors = [f"stranger {number % SPECIES}" for number in range(MOTHS)]
    return made_up_night(PANAMA, FIRST_NIGHT, visitors, FRAMES, crop_side=128)


def _refs(home: Home, station: str, most: int) -> list[Ref]:
    query = f"SELECT station, night, individual FROM individuals WHERE station = ? ORDER BY ALL LIMIT {most}"
    with reading(home, station) as connection:
        return [Ref(*row) for row in connection.execute(query, [station]).fetchall()]


def _review(folder: Path, refs: list[Ref]) -> list[float]:
    """Each time runs until a fresh connection shows the verdict."""
    home, seconds = open_home(folder), []
    for ref in refs:
        started = time.perf_counter()
        give_names(home, {ref: "Noctua pronuba"}, "benchmark")
        with reading(home) as connection:
            query = "FROM abundance WHERE station = ? AND night = ? AND taxon = 'Noctua pronuba'"
            if not connection.execute(query, [ref.station, ref.night]).fetchall():
                raise RuntimeError(f"the verdict on {ref} does not show")
        seconds.append(time.perf_counter() - started)
    return seconds


def _backfill(folder: Path, reviewed: date, rounds: int = 15) -> int:
    """Saves the night under review again and again, each time with another."""
    home, night, station = open_home(folder), _night(), PANAMA.model_copy(update={"name": "forest-1"})
    for turn in range(rounds):
        night = replace(night, header=night.header.model_copy(update={"revision": str(turn)}))
        store(
            home,
            station,
            *(on_another_evening(night, station, reviewed + timedelta(d)) for d in (0, turn + 1)),
        )
    return 2 * rounds


def _spread(seconds: list[float]) -> tuple[float, float]:
    return float(np.median(seconds)), max(seconds)


if __name__ == "__main__":
    app()
