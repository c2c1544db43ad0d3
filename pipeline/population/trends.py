"""The trends of many taxa, as the tables that people read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from mothwatch.pipeline.population.collation import LinkedSeasons, collate
from mothwatch.pipeline.population.indicator import indicator
from mothwatch.pipeline.population.poisson import Floats
from mothwatch.pipeline.population.seasons import season_label
from mothwatch.pipeline.population.series_indices import SMALLEST_SHARE, SeriesIndices
from mothwatch.pipeline.population.slopes import SEASONS_FOR_A_SLOPE, WIDEST_MARGIN, classify, fit_slope
from mothwatch.pipeline.vision.taxonomy import Taxon

SEASONS_FOR_A_CLASS = 5
SEASONS_TO_BE_FIRM = 10
MOTHS_FOR_A_CLASS = 10
FALSE_DISCOVERY_RATE = 0.05
SPECIES_RANKS = ("species", "complex")

TREND_COLUMNS = {
    "taxon": "str",
    "english_name": "str",
    "rank": "str",
    "family": "str",
    "seasons": "int64",
    "first_season": "Int64",
    "last_season": "Int64",
    "moths": "int64",
    "yearly_factor": "float64",
    "low": "float64",
    "high": "float64",
    "class": "str",
    "provisional": "bool",
    "p_value": "float64",
    "q_value": "float64",
    "note": "str",
}
INDEX_COLUMNS = {
    "taxon": "str",
    "season": "int64",
    "label": "str",
    "stretch": "int64",
    "in_trend": "bool",
    "index": "float64",
    "low": "float64",
    "high": "float64",
    "fitted": "float64",
    "moths": "int64",
    "series": "int64",
    "nights": "int64",
    "share": "float64",
}


@dataclass(frozen=True)
class Trends:
    table: pd.DataFrame
    """One row per taxon: `TREND_COLUMNS`. Where `class` is null, `note` says why."""
    indices: pd.DataFrame
    """One row per taxon and season: `INDEX_COLUMNS`. Indices compare only within a `stretch`."""
    indicator: pd.DataFrame
    """One row per season: `season, stretch, indicator, low, high, taxa`."""


def estimate_trends(taxa: Iterable[tuple[Taxon, int, SeriesIndices]]) -> Trends:
    """From each taxon with the month in which its seasons open and its series' indices."""
    rows, index_rows, species = [], [], []
    for taxon, opens_in, indices in taxa:
        stretches = collate(indices)
        longest = max(reversed(stretches), key=lambda linked: len(linked.seasons), default=None)
        row, line = _trend(longest, int(indices.moths.sum()))
        note = _note(longest, stretches, opens_in)
        rows.append((taxon.name, taxon.english_name, taxon.rank, taxon.family, *row, np.nan, note))
        for number, linked in enumerate(stretches, 1):
            labels = [season_label(season, opens_in) for season in linked.seasons]
            fitted = line if linked is longest and len(line) else np.full(len(labels), np.nan)
            columns = (linked.index, *_limits(linked), fitted, linked.moths, linked.series, linked.nights)
            index_rows += [
                (taxon.name, season, label, number, linked is longest, *values)
                for season, label, *values in zip(linked.seasons, labels, *columns, linked.share, strict=True)
            ]
        if taxon.rank in SPECIES_RANKS:
            species.append([linked for linked in stretches if linked.moths.sum() >= MOTHS_FOR_A_CLASS])
    table = pd.DataFrame(rows, columns=list(TREND_COLUMNS)).astype(TREND_COLUMNS)
    indices_table = pd.DataFrame(index_rows, columns=list(INDEX_COLUMNS)).astype(INDEX_COLUMNS)
    return Trends(_with_classes(table), indices_table, indicator(species))


def _trend(linked: LinkedSeasons | None, all_moths: int) -> tuple[tuple[object, ...], Floats]:
    """The columns from `seasons` to `p_value`, and the trend's line through the seasons."""
    no_slope = (np.nan, np.nan, np.nan, None, False, np.nan)
    if linked is None:
        return (0, None, None, all_moths, *no_slope), np.empty(0)
    seasons = linked.seasons
    extent = (len(seasons), seasons[0], seasons[-1], linked.moths.sum())
    if len(seasons) < SEASONS_FOR_A_SLOPE:
        return (*extent, *no_slope), np.empty(0)
    slope = fit_slope(linked)
    line = np.exp(np.log(linked.index).mean() + slope.value * (seasons - seasons.mean()))
    provisional = SEASONS_FOR_A_CLASS <= len(seasons) < SEASONS_TO_BE_FIRM
    return (*extent, *slope.yearly_factors, None, provisional, slope.p_value), line


def _limits(linked: LinkedSeasons) -> tuple[Floats, Floats]:
    """95% limits of each index against the mean of its stretch."""
    variance = np.diag(linked.covariance) if len(linked.seasons) > 1 else linked.overdispersion / linked.moths
    margin = np.exp(np.minimum(special.ndtri(0.975) * np.sqrt(variance), WIDEST_MARGIN))
    low, high = linked.index / margin, linked.index * margin
    # An empty season's error comes from a made-up fraction of a moth. Its limit is Poisson's for a zero.
    catch_per_index = linked.share * linked.series
    empty = linked.moths == 0
    zero_limit = np.maximum(-np.log(0.025) * linked.overdispersion / catch_per_index, linked.index)
    return np.where(empty, 0, low), np.where(empty, zero_limit, high)


def _note(longest: LinkedSeasons | None, stretches: Sequence[LinkedSeasons], opens_in: int) -> str | None:
    if longest is None:
        return f"No series that caught it sampled {SMALLEST_SHARE:.0%} of a flight period."
    notes = []
    seasons = longest.seasons
    if len(seasons) < SEASONS_FOR_A_CLASS:
        notes.append(f"Too few seasons for a class: {len(seasons)} of {SEASONS_FOR_A_CLASS}.")
    elif longest.moths.sum() < MOTHS_FOR_A_CLASS:
        notes.append(f"Too few moths to judge: {longest.moths.sum():.0f} of {MOTHS_FOR_A_CLASS}.")
    elif not any(linked.moths[linked.seasons >= seasons[-2]].any() for linked in stretches):
        notes.append(f"Not caught since {season_label(seasons[longest.moths > 0][-1], opens_in)}.")
    if len(stretches) > 1:
        span = " to ".join(dict.fromkeys(season_label(season, opens_in) for season in seasons[[0, -1]]))
        notes.append(
            f"No series links {span} with the other seasons, so there is no trend across that break. "
            "If a new model caused it, reprocessing the older nights mends it."
        )
    return " ".join(notes) or None


def _with_classes(table: pd.DataFrame) -> pd.DataFrame:
    judged = table[table["seasons"] >= SEASONS_FOR_A_CLASS]
    tested = judged[judged["moths"] >= MOTHS_FOR_A_CLASS]
    table.loc[judged.index, "class"] = "uncertain"
    # Genera and families repeat their species' moths, so each rank is a family of tests of its own.
    for _, group in tested.groupby(tested["rank"].replace("complex", "species")):
        q_values = _benjamini_hochberg(group["p_value"].to_numpy())
        table.loc[group.index, "q_value"] = q_values
        table.loc[group.index, "class"] = [
            classify(low, high, q_value <= FALSE_DISCOVERY_RATE)
            for low, high, q_value in zip(group["low"], group["high"], q_values, strict=True)
        ]
    return table


def _benjamini_hochberg(p_values: Floats) -> Floats:
    # scipy.stats takes most of a second to load, which pages that only read stored trends are spared.
    from scipy.stats import false_discovery_control

    return false_discovery_control(p_values)
