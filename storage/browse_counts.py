"""All of a home's nightly counts in memory, so that browsing them holds no file open."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from mothwatch.pipeline.population.survey import lineage
from mothwatch.pipeline.population.trends import SPECIES_RANKS
from mothwatch.pipeline.vision.taxonomy import UNNAMED, Taxon
from mothwatch.storage.database import Connection, reading
from mothwatch.storage.home import Home
from mothwatch.storage.imported_counts import import_files, show_imports
from mothwatch.storage.trend_file import trend_file
from mothwatch.storage.vocabularies import nameable, taxa_from

CAMERA, MANUAL = "camera", "manual"
ALL_MOTHS = Taxon(label="", name=UNNAMED, rank="order", english_name="All moths")
TAXON_FIELDS = "taxon AS label, taxon AS name, rank, genus, family, english_name"
NAMING = ["model_fingerprint", "species_named", "checklist"]
UNTOUCHED_BY_VERDICTS = ("published", "stations", "health", "model_taxa")
MACHINE_BASIS = "SELECT (SELECT sum(hash(station, night, status, revision)) FROM nights), " + ", ".join(
    f"(SELECT sum(hash(one)) FROM {table} one)" for table in UNTOUCHED_BY_VERDICTS
)
CHANGED = pa.schema({"station": pa.string(), "night": pa.date32()})
Vocabularies = Sequence[tuple[NDArray[np.intp], frozenset[str]]]


@dataclass(frozen=True)
class Counts:
    nights: pd.DataFrame
    """One row per station, night and `method`, with the effort columns of the table `nights`, and `moths`,
    `unnamed` (as `Lepidoptera`) and `to_species`. Its index numbers the rows of `moths`."""
    moths: sparse.csr_array
    """Nights by `columns`. A genus, family or order holds only the moths that have no finer name."""
    columns: Sequence[Taxon]
    taxa: Mapping[str, Taxon]
    """The columns and all taxa above them, by name."""
    known: Mapping[str, Taxon]
    """The classes of the models that were used, caught or not."""
    below: Mapping[str, Sequence[int]]
    """The columns that belong to each of `taxa`, its own included."""
    stations: pd.DataFrame
    """`latitude` and `longitude`, indexed by station."""
    vocabularies: Vocabularies
    """Camera nights, with the names that their model could give there."""
    audited: bool = False
    """Whether any moth has a verdict from the random audit."""
    machine_version: Hashable = None
    """Changes with all that trends and health rest on, which verdicts are not."""

    @property
    def is_species(self) -> NDArray[np.bool_]:
        return np.array([taxon.rank in SPECIES_RANKS for taxon in self.columns], bool)

    def with_taxa(self, others: Iterable[Taxon]) -> "Counts":
        """So that these too can be asked about, though no night may have counted them."""
        taxa = with_lineage(others) | dict(self.taxa)
        return replace(self, taxa=taxa, below={name: self.below.get(name, []) for name in taxa})

    def nightly(self, taxon: str, exact: bool = False) -> NDArray[np.float64]:
        """With all below it, unless `exact`. NaN on an unusable night, and for an unnameable zero."""
        belongs = np.zeros(len(self.columns), np.int32)
        belongs[[one for one in self.below[taxon] if not exact or self.columns[one].name == taxon]] = 1
        found = (self.moths @ belongs).astype(float)
        found[self.unnameable(taxon) & (found == 0)] = np.nan
        found[(self.nights["status"] == "unusable").to_numpy()] = np.nan
        return found

    def unnameable(self, taxon: str) -> NDArray[np.bool_]:
        """The nights whose model could not give this name. Only reviewers can have given it there."""
        barred = np.zeros(len(self.nights), bool)
        for rows, names in self.vocabularies:
            barred[rows] = taxon not in names
        return barred


@dataclass(frozen=True)
class _Part:
    nights: pd.DataFrame
    taxa: list[Taxon]
    moths: sparse.csr_array
    places: pd.DataFrame


def results_version(home: Home) -> Hashable:
    """Changes whenever a writer has finished, and opens no file."""
    return _stamps(home.marker, home.database, trend_file(home), *import_files(home))


def _stamps(*paths: Path) -> Hashable:
    stamps = []
    for path in paths:
        with suppress(FileNotFoundError):
            status = path.stat()
            stamps.append((path.name, status.st_size, status.st_mtime_ns, status.st_ino))
    return tuple(stamps)


def with_lineage(taxa: Iterable[Taxon]) -> dict[str, Taxon]:
    """These and all above them, by name. Of two with one name, the first is kept."""
    given = list(taxa)
    above = [higher for taxon in given for higher in lineage(taxon)]
    return {taxon.name: taxon for taxon in reversed([ALL_MOTHS, *given, *above])}


class CountsReader:
    """Where only verdicts have come since it last read, it reads only the nights that they bear on."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._last: tuple[Hashable, set[tuple], _Part] | None = None

    def read(self) -> Counts:
        with reading(self._home) as connection:
            (basis,) = connection.execute(MACHINE_BASIS).fetchall()
            cameras = self._cameras(connection, basis)
            vocabularies = _vocabularies(connection, cameras.nights)
            classes = taxa_from(connection, f"SELECT {TAXON_FIELDS} FROM model_taxa ORDER BY ALL")
            audited = bool(connection.execute("FROM reviewed WHERE audited LIMIT 1").fetchall())
        files = _stamps(trend_file(self._home), *import_files(self._home))
        return replace(
            _joined(self._home, cameras, vocabularies, classes),
            audited=audited,
            machine_version=(basis, files),
        )

    def _cameras(self, connection: Connection, basis: Hashable) -> _Part:
        reviewed = set(connection.sql("SELECT station, night, basis FROM reviewed_nights").fetchall())
        if self._last and self._last[0] == basis:
            changed = {(station, night) for station, night, _ in reviewed ^ self._last[1]}
            part = _patched(connection, self._last[2], changed)
        else:
            part = _camera_part(connection)
        self._last = basis, reviewed, part
        return part


def _joined(home: Home, cameras: _Part, vocabularies: Vocabularies, classes: list[Taxon]) -> Counts:
    imports = tuple((path, path.stat().st_mtime_ns) for path in import_files(home))
    parts = [cameras]
    if imports:
        parts.append(_manual_part(home, (imports, tuple(cameras.places["station"]), tuple(classes))))
    by_name = {taxon.name: taxon for part in reversed(parts) for taxon in part.taxa} | {UNNAMED: ALL_MOTHS}
    column = {name: number for number, name in enumerate(sorted(by_name))}
    columns = [by_name[name] for name in column]
    moths = sparse.vstack([_widened(part, column) for part in parts], format="csr")
    taxa, below = dict(by_name), defaultdict(list)
    for number, taxon in enumerate(columns):
        for higher in lineage(taxon):
            taxa.setdefault(higher.name, higher)
            below[higher.name].append(number)
    nights = pd.concat([part.nights for part in parts], ignore_index=True).astype({"night": "datetime64[s]"})
    nights["moths"] = moths.sum(axis=1)
    nights["unnamed"] = moths @ np.array([taxon.name == UNNAMED for taxon in columns], np.int32)
    nights["to_species"] = moths @ np.array([taxon.rank in SPECIES_RANKS for taxon in columns], np.int32)
    stations = pd.concat([part.places for part in parts]).groupby("station").first()
    known = {taxon.name: taxon for taxon in classes}
    return Counts(nights, moths, columns, taxa, known, dict(below), stations, vocabularies)


def _camera_part(connection: Connection, narrowing: str = "") -> _Part:
    return _part(
        connection,
        nights=f"""SELECT station, night, '{CAMERA}' AS method, status, frames, hours, interval_seconds,
                          trigger, model, model_fingerprint, checklist,
                          coalesce(species_named, true) AS species_named FROM nights {narrowing}""",
        taxa=f"""SELECT DISTINCT ON (taxon) {TAXON_FIELDS}
                 FROM (SELECT DISTINCT taxon, rank FROM abundance {narrowing})
                 LEFT JOIN (SELECT * EXCLUDE (rank) FROM taxa) named USING (taxon) ORDER BY ALL""",
        counts=f"SELECT station, night, taxon, individuals AS count FROM abundance {narrowing}",
        places="SELECT station, latitude, longitude FROM stations ORDER BY station",
    )


def _patched(connection: Connection, old: _Part, changed: Collection[tuple[str, date]]) -> _Part:
    listed = [{"station": station, "night": night} for station, night in changed]
    connection.register("changed", pa.Table.from_pylist(listed, CHANGED))
    new = _camera_part(connection, "SEMI JOIN changed USING (station, night)")
    taxa = {taxon.name: taxon for taxon in (*old.taxa, *new.taxa)}
    column = {name: number for number, name in enumerate(taxa)}
    # Both parts list their nights in the same order.
    near = old.nights.loc[old.nights["night"].isin(new.nights["night"]), ["station", "night"]]
    replaced = near.reset_index().merge(new.nights[["station", "night"]])["index"]
    rows = np.arange(len(old.nights))
    rows[replaced] = len(rows) + np.arange(len(replaced))
    moths = sparse.vstack([_widened(old, column), _widened(new, column)], format="csr")[rows]
    caught = np.bincount(moths.indices, minlength=len(column)) > 0
    return replace(
        old, taxa=list(compress(taxa.values(), caught)), moths=moths if caught.all() else moths[:, caught]
    )


@lru_cache(maxsize=1)
def _manual_part(home: Home, basis: Hashable) -> _Part:
    """Imports seldom change, so they are read again only with a new `basis`, not with each new night."""
    with reading(home) as connection:
        show_imports(connection, home)
        connection.execute("CREATE TEMP TABLE run AS FROM imported_nights")
        return _part(
            connection,
            nights=f"SELECT station, night, '{MANUAL}' AS method, 'complete' AS status FROM run",
            taxa=f"SELECT DISTINCT ON (taxon) {TAXON_FIELDS} FROM imported_names ORDER BY ALL",
            counts="FROM imported_counts",
            places="""SELECT station, arg_max(latitude, night) AS latitude,
                             arg_max(longitude, night) AS longitude FROM run GROUP BY station""",
        )


def _part(connection: Connection, nights: str, taxa: str, counts: str, places: str) -> _Part:
    for name, query, order in (("listed", nights, "station, night"), ("named", taxa, "name")):
        connection.execute(
            f"""CREATE TEMP TABLE {name} AS
                SELECT *, (row_number() OVER (ORDER BY {order}) - 1)::INTEGER AS place FROM ({query})"""
        )
    listed = connection.sql("SELECT * EXCLUDE (place) FROM listed ORDER BY place").df()
    named = taxa_from(connection, "SELECT * EXCLUDE (place) FROM named ORDER BY place")
    entries = f"""SELECT listed.place AS row, named.place AS col, count
                  FROM ({counts}) JOIN listed USING (station, night) JOIN named ON name = taxon"""
    row, column, moths = connection.sql(entries).fetchnumpy().values()
    matrix = sparse.csr_array((moths, (row, column)), (len(listed), len(named)))
    return _Part(listed, _with_families(named, connection), matrix, connection.sql(places).df())


def _with_families(taxa: list[Taxon], connection: Connection) -> list[Taxon]:
    """A moth named only to its genus still belongs to that genus's family."""
    families = dict(connection.sql("SELECT genus, min(family) FROM taxa GROUP BY genus").fetchall())
    return [
        taxon.model_copy(update={"family": taxon.family or families.get(taxon.name)})
        if taxon.rank == "genus"
        else taxon
        for taxon in taxa
    ]


def _widened(part: _Part, column: Mapping[str, int]) -> sparse.csr_array:
    moved = np.array([column[taxon.name] for taxon in part.taxa], np.int32)[part.moths.indices]
    return sparse.csr_array((part.moths.data, moved, part.moths.indptr), (len(part.nights), len(column)))


def _vocabularies(connection: Connection, nights: pd.DataFrame) -> Vocabularies:
    return [
        (
            rows,
            nameable(connection, str(model), bool(species_named), checklist if pd.notna(checklist) else None),
        )
        for (model, species_named, checklist), rows in nights.groupby(NAMING, dropna=False).indices.items()
    ]
