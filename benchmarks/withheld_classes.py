"""Grouping and teaching the EU-Moths classes that a model has never seen, on simulated nights.

    python -m benchmarks.withheld_classes EU_MOTHS MODEL FOLDER

MODEL knows some of the classes, from folds 0 and 1. Each other class gets five verdicts on specimens of
folds 1 and 2, filled up from fold 0. Its other specimens of folds 0 and 3 are shown only after the model is
adopted, as are those of folds 2 and 3 of the known classes. FOLDER keeps the frames and results.
"""

import shutil
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import typer

from benchmarks.withheld_nights import process, true_names, write_station
from mothwatch.orchestration.adopting import adopt
from mothwatch.orchestration.lesson_reports import print_lesson
from mothwatch.orchestration.teaching import teach_home
from mothwatch.pipeline.training.props import specimens_from
from mothwatch.storage.database import reading
from mothwatch.storage.datasets import read_photos
from mothwatch.storage.home import Home, create_home
from mothwatch.storage.models import model_taxa
from mothwatch.storage.review_cards import Scope
from mothwatch.storage.review_groups import read_groups
from mothwatch.storage.verdicts import Ref, give_names

VERDICTS_EACH = 5


def main(eu_moths: Path, model: Path, folder: Path) -> None:
    source = folder / "source"
    if not source.exists():
        _write_stations(eu_moths, model, source)
    shutil.rmtree(folder / "home", ignore_errors=True)
    home = create_home(folder / "home", simulated=True)
    process(source, home, model, "reviewed")
    taxa = {photo.taxon.name: photo.taxon for photo in read_photos(eu_moths)}
    names = {ref: taxa[name] for name, ref in true_names(source, home, "reviewed") if ref}
    give_names(home, names, "benchmark")
    print_lesson(lesson := teach_home(home, "benchmark"))

    adopt(home, lesson.number, "benchmark")
    process(source, home, model, "unseen", "known")
    truth = {station: true_names(source, home, station) for station in ("unseen", "known")}
    for station, own in truth.items():
        print(f"taught, {station}: {_score(home, own)}")
    adopt(home, None, "benchmark")
    for station, own in truth.items():
        print(f"untaught, {station}: {_score(home, own)}")

    true = {ref: name for name, ref in truth["unseen"] if ref}
    groups = [
        [true[r] for r in one.members if r in true] for one in read_groups(home, Scope(("unseen",))).groups
    ]
    groups = [names for names in groups if len(names) > 1]
    grouped, pure = sum(map(len, groups)), sum(max(Counter(names).values()) for names in groups)
    print(f"{len(groups)} groups hold {grouped} of {len(true)} unseen specimens, {pure / grouped:.1%} pure")


def _write_stations(eu_moths: Path, model: Path, source: Path) -> None:
    known = {taxon.name for taxon in model_taxa(model)}
    reviewed, unseen = defaultdict(list), []
    for fold in (1, 2, 0, 3):
        for one in specimens_from(
            [p for p in read_photos(eu_moths, folds=[fold]) if p.taxon.name not in known]
        ):
            if fold != 3 and len(reviewed[one.label]) < VERDICTS_EACH:
                reviewed[one.label].append(one)
            elif fold in (0, 3):
                unseen.append(one)
    write_station(source, "reviewed", [one for own in reviewed.values() for one in own])
    write_station(source, "unseen", unseen)
    write_station(
        source,
        "known",
        specimens_from([p for p in read_photos(eu_moths, folds=[2, 3]) if p.taxon.name in known]),
    )


def _score(home: Home, truth: Sequence[tuple[str, Ref | None]]) -> str:
    """A specimen that the detector missed counts as not named."""
    with reading(home) as connection:
        rows = connection.sql(
            "SELECT individual, taxon, rank, candidates[1].taxon FROM individuals"
        ).fetchall()
    named = {row[0]: row[1:] for row in rows}
    found = [(name, *named[ref.individual]) for name, ref in truth if ref]
    right = sum(name == given for name, given, _, _ in found)
    wrong = sum(name != given and rank in ("species", "complex") for name, given, rank, _ in found)
    first = sum(name == top for name, _, _, top in found)
    shares = (
        f"{title} {count / len(truth):.1%}"
        for title, count in (
            ("named right", right),
            ("as another species", wrong),
            ("first suggestion right", first),
        )
    )
    return f"{len(truth)} specimens, {len(found)} found; " + ", ".join(shares)


if __name__ == "__main__":
    typer.run(main)
