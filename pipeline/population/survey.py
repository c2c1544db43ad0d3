"""What trends are made from: the nights that each series sampled, and what it caught on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mothwatch.pipeline.vision.taxonomy import UNNAMED, Taxon


@dataclass(frozen=True)
class Series:
    """Nights whose counts compare: one set-up at one station, named by one model or by people."""

    station: str
    setup: str


@dataclass(frozen=True)
class Survey:
    """One row per night that a series sampled in full. A night without a row is missing, never zero."""

    series: Sequence[Series]
    taxa: Sequence[Taxon]
    night_series: NDArray[np.intp]
    """Each row's position in `series`."""
    nights: NDArray[np.datetime64]
    counts: sparse.csc_array
    """Rows by `taxa`. A genus, family or order holds only the moths that have no finer name."""

    def rolled_up(self) -> "Survey":
        """The same survey with every genus, family and the order holding all that lies below it."""
        lineages = [lineage(taxon) for taxon in self.taxa]
        by_name = {taxon.name: taxon for line in lineages for taxon in line}
        by_name.update((taxon.name, taxon) for taxon in self.taxa)
        by_name[UNNAMED] = Taxon(label="", name=UNNAMED, rank="order", english_name="All moths")
        column = {name: i for i, name in enumerate(sorted(by_name))}
        belongs = sparse.dok_array((len(self.taxa), len(column)), dtype=self.counts.dtype)
        for row, line in enumerate(lineages):
            for taxon in line:
                belongs[row, column[taxon.name]] = 1
        taxa = [by_name[name] for name in column]
        return Survey(
            self.series, taxa, self.night_series, self.nights, (self.counts @ belongs.tocsc()).tocsc()
        )


def lineage(taxon: Taxon) -> list[Taxon]:
    """The taxon and those above it."""
    above = []
    if taxon.genus:
        above.append(Taxon(label="", name=taxon.genus, rank="genus", genus=taxon.genus, family=taxon.family))
    if taxon.family:
        above.append(Taxon(label="", name=taxon.family, rank="family", family=taxon.family))
    above.append(Taxon(label="", name=UNNAMED, rank="order"))
    return [taxon, *(higher for higher in above if higher.name != taxon.name)]
