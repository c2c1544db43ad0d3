"""How many species a station has, how evenly, and whether more nights would find more.

Pass species and complexes only: a genus or `Lepidoptera` row is a remainder, not one more species.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special


@dataclass(frozen=True)
class Diversity:
    moths: int
    richness: int
    estimated_richness: float
    """Bias-corrected Chao1: a lower bound that includes the species not yet caught."""
    shannon: float
    """The exponential of Shannon's entropy: as many equally common species would be as diverse."""
    simpson: float
    """The inverse of Simpson's concentration, also in species."""


def diversity(moths_per_species: ArrayLike) -> Diversity:
    counts = np.asarray(moths_per_species, float)
    counts = counts[counts > 0]
    if not len(counts):
        return Diversity(0, 0, 0.0, 0.0, 0.0)
    total = counts.sum()
    shares = counts / total
    once, twice = (counts == 1).sum(), (counts == 2).sum()
    return Diversity(
        moths=int(total),
        richness=len(counts),
        estimated_richness=float(len(counts) + (total - 1) / total * once * (once - 1) / (2 * (twice + 1))),
        shannon=float(np.exp(special.entr(shares).sum())),
        simpson=float(1 / (shares @ shares)),
    )


def accumulation(nights_per_species: ArrayLike, nights: int, points: int = 100) -> pd.DataFrame:
    """The `species` expected in any `nights` of those sampled (sample-based rarefaction).

    It compares stations at equal effort. `nights` counts every sampled night, the empty ones too.
    """
    without = nights - np.asarray(nights_per_species, float)[:, None]
    drawn = np.arange(nights)
    missed = np.cumprod(np.maximum(without - drawn, 0) / (nights - drawn), axis=1)
    species = np.concatenate([[0], (1 - missed).sum(axis=0)])
    shown = np.unique(np.linspace(0, 1, points) ** 2 * nights // 1).astype(int)
    return pd.DataFrame({"nights": shown, "species": species[shown]})
