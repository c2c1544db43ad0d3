"""The multi-species indicator: the geometric mean of the species' indices."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from mothwatch.pipeline.population.collation import LinkedSeasons

COLUMNS = {"season": int, "stretch": int, "indicator": float, "low": float, "high": float, "taxa": int}


def indicator(species: Sequence[Sequence[LinkedSeasons]]) -> pd.DataFrame:
    """One row per season, with 100 at the start of each stretch, and a 95% band from the species' spread.

    It is chained from season to season, so that a species which joins or leaves does not move it.
    """
    seasons = _well_covered([season for taxon in species for linked in taxon for season in linked.seasons])
    present = np.zeros((len(species), len(seasons)), bool)
    steps = np.full(present.shape, np.nan)
    for row, taxon in enumerate(species):
        for linked in taxon:
            present[row] |= (seasons[:, None] == linked.seasons).any(axis=1)
            # A species' change across seasons that it lacks is spread evenly over them.
            spanned = np.flatnonzero((linked.seasons[0] <= seasons) & (seasons <= linked.seasons[-1]))
            steps[row, spanned[1:]] = np.diff(
                np.interp(seasons[spanned], linked.seasons, np.log(linked.index))
            )
    rows = []
    stretch, level, influence, chained = 0, 0.0, np.zeros(len(species)), np.zeros(len(species), bool)
    for column, season in enumerate(seasons):
        linking = ~np.isnan(steps[:, column])
        fewest = min(present[:, column].sum(), present[:, column - 1].sum())
        # A few species whose seasons straddle a break must not carry the rest across it.
        if linking.sum() < max(2, fewest / 2):
            stretch, level, margin = stretch + 1, 0.0, 0.0
            influence[:], chained[:] = 0, False
        else:
            step = steps[linking, column]
            level += step.mean()
            influence[linking] += (step - step.mean()) / len(step)
            chained |= linking
            count = chained.sum()
            margin = special.stdtrit(count - 1, 0.975) * np.sqrt(influence @ influence * count / (count - 1))
        values = 100 * np.exp([level, level - margin, level + margin])
        rows.append((season, stretch, *values, present[:, column].sum()))
    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    return table[table.duplicated("stretch", keep=False)].reset_index(drop=True)


def _well_covered(indexed: Sequence[int]) -> NDArray[np.intp]:
    """Leaves out a season with under half the species of the one before or after, such as one just begun."""
    species = Counter(indexed)
    beside = {season: max(species[season - 1], species[season + 1]) for season in species}
    return np.array(sorted(season for season in species if 2 * species[season] >= beside[season]), np.intp)
