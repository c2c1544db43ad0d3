"""All of a home's nightly counts in memory, so that browsing them holds no file open."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from mothwatch.pipeline.population.survey import lineage
from mothwatch.pipeline.population.trends import SPECIES_RANKS
from mothwatch.pipeline.vision.naming import names_on_checklist
from mothwatch.pipeline.vision.taxonomy import UNNAMED, Taxon
from mothwatch.storage.database import Connection, literal, reading
from mothwatch.storage.home import Home
from mothwatch.storage.imported_counts import import_files, show_imports
from mothwatch.storage.trend_file import trend_file

CAMERA, MANUAL = "camera", "manual"
ALL_MOTHS = Taxon(label="", name=UNNAMED, rank="order", english_name="All moths")
TAXON_FIELDS = "taxon AS label, taxon AS name, rank, genus, family, english_name"
NAMING = ["model_fingerprint", "species_named", "checklist"]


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
    vocabularies: Sequence[tuple[NDArray[np.intp], frozenset[str]]]
    """Camera nights, with the names that their model could give there."""

    @property
    def is_species(self) -> NDArray[np.bool_]:
        return np.array([taxon.rank in SPECIES_RANKS for taxon in self.columns], bool)

    def nightly(self, taxon: str, exact: bool = False) -> NDArray[np.float64]:
        """With all below it, unless `exact`. NaN where a night is unusable or could not give the name."""
        belongs = np.zeros(len(self.columns), np.int32)
        belongs[[one for one in self.below[taxon] if not exact or self.columns[one].name == taxon]] = 1
        found = (self.moths @ belongs).astype(float)
        for rows, names in self.vocabularies:
            if taxon not in names:
                found[rows[found[rows] == 0]] = np.nan
        found[(self.nights["status"] == "unusable").to_numpy()] = np.nan
        return found


@dataclass(frozen=True)
class _Part:
    nights: pd.DataFrame
    taxa: list[Taxon]
    moths: sparse.csr_array
    places: pd.DataFrame


def results_version(home: Home) -> Hashable:
    """Changes whenever a writer has finished, and opens no file."""
    stamps = []
    for path in (home.marker, home.database, trend_file(home), *import_files(home)):
        with suppress(FileNotFoundError):
            status = path.stat()
            stamps.append((path.name, status.st_size, status.st_mtime_ns, status.st_ino))
    return tuple(stamps)


def read_counts(home: Home) -> Counts:
    with reading(home) as connection:
        cameras = _camera_part(connection)
        vocabularies = _vocabularies(connection, cameras.nights)
        classes = _taxa(connection, f"SELECT {TAXON_FIELDS} FROM model_taxa ORDER BY ALL")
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


def _camera_part(connection: Connection) -> _Part:
    return _part(
        connection,
        nights=f"""SELECT station, night, '{CAMERA}' AS method, status, frames, hours, interval_seconds,
                          trigger, model, model_fingerprint, checklist,
                          coalesce(species_named, true) AS species_named FROM nights""",
        taxa=f"""SELECT DISTINCT ON (taxon) {TAXON_FIELDS}
                 FROM (SELECT DISTINCT taxon, rank FROM abundance)
                 LEFT JOIN (SELECT * EXCLUDE (rank) FROM model_taxa) named USING (taxon) ORDER BY ALL""",
        counts="SELECT station, night, taxon, individuals AS count FROM abundance",
        places="SELECT station, latitude, longitude FROM stations ORDER BY station",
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
    named = _taxa(connection, "SELECT * EXCLUDE (place) FROM named ORDER BY place")
    entries = f"""SELECT listed.place AS row, named.place AS col, count
                  FROM ({counts}) JOIN listed USING (station, night) JOIN named ON name = taxon"""
    row, column, moths = connection.sql(entries).fetchnumpy().values()
    matrix = sparse.csr_array((moths, (row, column)), (len(listed), len(named)))
    return _Part(listed, _with_families(named, connection), matrix, connection.sql(places).df())


def _taxa(connection: Connection, query: str) -> list[Taxon]:
    return [Taxon(**row) for row in connection.sql(query).to_arrow_table().to_pylist()]


def _with_families(taxa: list[Taxon], connection: Connection) -> list[Taxon]:
    """A moth named only to its genus still belongs to that genus's family."""
    families = dict(connection.sql("SELECT genus, min(family) FROM model_taxa GROUP BY genus").fetchall())
    return [
        taxon.model_copy(update={"family": taxon.family or families.get(taxon.name)})
        if taxon.rank == "genus"
        else taxon
        for taxon in taxa
    ]


def _widened(part: _Part, column: Mapping[str, int]) -> sparse.csr_array:
    moved = np.array([column[taxon.name] for taxon in part.taxa], np.int32)[part.moths.indices]
    return sparse.csr_array((part.moths.data, moved, part.moths.indptr), (len(part.nights), len(column)))


def _vocabularies(
    connection: Connection, nights: pd.DataFrame
) -> list[tuple[NDArray[np.intp], frozenset[str]]]:
    vocabularies = []
    for (model, species_named, checklist), rows in nights.groupby(NAMING, dropna=False).indices.items():
        taxa = _taxa(
            connection,
            f"SELECT {TAXON_FIELDS} FROM model_taxa WHERE model_fingerprint = {literal(str(model))}",
        )
        names = {one.name for taxon in taxa for one in lineage(taxon)}
        if not species_named:
            names.clear()
        if pd.notna(checklist):
            listed = connection.execute(
                "SELECT taxon FROM checklists WHERE checklist = ?", [checklist]
            ).fetchall()
            names &= names_on_checklist(taxa, frozenset(name for (name,) in listed))
        vocabularies.append((rows, frozenset({UNNAMED, *names})))
    return vocabularies
