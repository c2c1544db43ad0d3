"""A home's counts, corrected by its random audit."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mothwatch.pipeline.population.audit import Strata, corrected, corrected_parts, precision
from mothwatch.pipeline.population.survey import lineage
from mothwatch.pipeline.vision.taxonomy import UNNAMED
from mothwatch.storage.audit_draws import STRATA, STRATIFIED
from mothwatch.storage.database import reading
from mothwatch.storage.home import Home
from mothwatch.storage.review_cards import EVERYWHERE, Scope
from mothwatch.storage.vocabularies import TAXON_FIELDS, taxa_from

NO_MOTH = ""
COLUMNS = ["taxon", "machine", "counted", "corrected", "low", "high", "audited"]
COLUMNS += ["precision", "precision_low", "precision_high"]
# What has no slot is in no stratum: a piece split off, or a moth that the machine took for something else.
LOOKED_AT = f"""
SELECT night, naming, if(slot NOT NULL, machine_taxon, NULL) AS machine_taxon,
       coalesce(taxon, '{NO_MOTH}') AS taxon, audited, individual IS NULL AS merged, count(*) AS moths
FROM looked_at WHERE reviewer NOT NULL OR slot IS NULL OR individual IS NULL GROUP BY ALL"""


class Total(NamedTuple):
    counted: int
    """As in `abundance`."""
    corrected: float
    low: float
    high: float


@dataclass(frozen=True)
class Audit:
    """Only the audited moths within its scope inform it, since errors differ by station and season."""

    home: Home
    scope: Scope
    keys: pd.MultiIndex
    """Each stratum's naming and name."""
    names: pd.Index
    strata: Strata
    looked_at: pd.DataFrame
    counts: pd.DataFrame
    """`machine` and `counted`, by taxon."""
    above: dict[str, set[str]]

    @property
    def audited(self) -> int:
        return int(self.strata.audited.sum())

    def table(self) -> pd.DataFrame:
        """As in `abundance`, a genus, family or order holds only the moths without a finer name."""
        rows = []
        for name, machine in self.counts["machine"].items():
            own = np.flatnonzero(self.keys.get_level_values(1) == name)
            # A name is right also where the auditor could give a finer one.
            right = [
                other == name or name in self.above.get(other, {UNNAMED} if other else ())
                for other in self.names
            ]
            audited = self.strata.audited[own]
            measured = precision(self.strata.sizes[own], audited[:, right].sum(axis=1), audited.sum(axis=1))
            rows.append((name, machine, *self.total([name]), audited.sum(), *measured))
        return pd.DataFrame(rows, columns=COLUMNS)

    def total(self, taxa: Collection[str]) -> Total:
        known = float(self._known(taxa)["moths"].sum())
        rest = corrected(self.strata, self._columns(taxa), self._shares) if len(self.keys) else (0, 0, 0)
        return Total(
            int(self.counts["counted"][self.counts.index.isin(list(taxa))].sum()), *(known + x for x in rest)
        )

    def nightly(self, taxa: Collection[str], step: str = "D") -> pd.DataFrame:
        """`night, counted, corrected, low, high` for each of pandas' periods `step` with a usable night."""
        with reading(self.home) as connection:
            connection.execute(STRATIFIED.format(condition=self.scope.condition))
            query = (
                "SELECT night, naming, taxon AS machine_taxon, sum(individuals)::BIGINT AS moths FROM counted"
            )
            machine = connection.sql(f"{query} GROUP BY ALL").df()
            query = """SELECT night, coalesce(sum(individuals), 0)::BIGINT AS moths FROM usable
                       LEFT JOIN (FROM abundance WHERE list_contains(?::VARCHAR[], taxon))
                       USING (station, night) GROUP BY night"""
            counted = connection.execute(query, [list(taxa)]).df()

        def periods(rows: pd.DataFrame) -> pd.Series:
            return rows["night"].dt.to_period(step).dt.start_time

        table = counted.groupby(periods(counted))["moths"].sum().to_frame("counted")
        unreviewed = np.zeros((len(table), len(self.keys)), np.int64)
        for rows, sign in ((machine, 1), (self.looked_at, -1)):
            period, stratum = table.index.get_indexer(periods(rows)), _strata_of(rows, self.keys)
            placed = (period >= 0) & (stratum >= 0)
            np.add.at(unreviewed, (period[placed], stratum[placed]), sign * rows["moths"].to_numpy()[placed])
        known = self._known(taxa)
        named = known.groupby(periods(known))["moths"].sum().reindex(table.index, fill_value=0)
        rest = (
            corrected_parts(self.strata, self._columns(taxa), unreviewed.clip(0))
            if len(self.keys)
            else (0, 0, 0)
        )
        return table.assign(
            corrected=named + rest[0], low=named + rest[1], high=named + rest[2]
        ).reset_index()

    @cached_property
    def _shares(self) -> NDArray:
        return self.strata.shares()

    def _known(self, taxa: Collection[str]) -> pd.DataFrame:
        return self.looked_at[self.looked_at["taxon"].isin(list(taxa))]

    def _columns(self, taxa: Collection[str]) -> NDArray:
        return np.flatnonzero(self.names.isin(list(taxa)))


def read_audit(home: Home, scope: Scope = EVERYWHERE) -> Audit:
    with reading(home) as connection:
        connection.execute(STRATIFIED.format(condition=scope.condition))
        strata, looked_at = connection.execute(STRATA).fetchall(), connection.sql(LOOKED_AT).df()
        counts = connection.sql(
            f"""SELECT taxon, sum(machine)::BIGINT AS machine, sum(counted)::BIGINT AS counted FROM (
                    SELECT taxon, individuals AS machine, 0 AS counted FROM counted
                    UNION ALL SELECT taxon, 0, individuals FROM abundance WHERE {scope.condition})
                GROUP BY taxon ORDER BY taxon"""
        ).df()
        taxa = taxa_from(connection, f"SELECT {TAXON_FIELDS} FROM taxa")
    above = {one.name: {t.name for t in lineage(one)} for taxon in taxa for one in lineage(taxon)}
    keys = pd.MultiIndex.from_tuples([row[:2] for row in strata], names=["naming", "taxon"])
    names = pd.Index([NO_MOTH, *counts["taxon"]])
    stratum, name = _strata_of(looked_at, keys), names.get_indexer(looked_at["taxon"])
    known, audited = np.zeros((2, len(keys), len(names)), np.int64)
    named = (stratum >= 0) & ~looked_at["merged"].to_numpy(bool)
    for table, rows in ((known, named), (audited, named & looked_at["audited"].to_numpy(bool))):
        np.add.at(table, (stratum[rows], name[rows]), looked_at["moths"].to_numpy()[rows])
    sizes = np.maximum(np.array([row[2] for row in strata], np.int64), known.sum(axis=1))
    found = Strata(sizes, names.get_indexer(keys.get_level_values(1)), audited, known)
    return Audit(home, scope, keys, names, found, looked_at, counts.set_index("taxon"), above)


def _strata_of(rows: pd.DataFrame, keys: pd.MultiIndex) -> NDArray:
    """-1 for none."""
    return keys.get_indexer(pd.MultiIndex.from_frame(rows[["naming", "machine_taxon"]].fillna("")))
