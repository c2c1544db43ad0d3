"""From the series' indices to one index a season: a Poisson model of series and season effects."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from mothwatch.pipeline.population.poisson import Floats, fit_poisson
from mothwatch.pipeline.population.series_indices import (
    SMALLEST_OVERLAP,
    SMALLEST_SHARE,
    SeriesIndices,
    side_by_side,
)

EMPTY_SEASON = 0.5
"""The moths credited to a sampled season without a catch, so that its logarithm is finite."""


@dataclass(frozen=True)
class LinkedSeasons:
    """Seasons that compare with one another, because series run from one into another."""

    seasons: NDArray[np.intp]
    index: Floats
    """The moths that an average series would have caught had it run on every night of the flight."""
    covariance: Floats
    """Of the log indices about their mean, with the overdispersion."""
    overdispersion: float
    moths: Floats
    series: NDArray[np.intp]
    nights: Floats
    share: Floats
    """The mean share of the flight that a series sampled."""


def collate(indices: SeriesIndices) -> list[LinkedSeasons]:
    """One entry for each stretch between breaks, earliest first."""
    kept = _comparable(indices)
    seasons, column = np.unique(indices.season[kept], return_inverse=True)
    series, row = np.unique(indices.series[kept], return_inverse=True)
    tables = np.zeros((3, len(series), len(seasons)))
    tables[:, row, column] = indices.moths[kept], indices.share[kept], indices.nights[kept]
    tables = tables[:, tables[0].any(axis=1)]
    sampled = tables[1] > 0
    stretch = _components(sampled.T @ sampled)
    stretches = []
    for label in dict.fromkeys(stretch[sampled.any(axis=0)]):
        inside = stretch == label
        moths, share, nights = tables[:, sampled[:, inside].any(axis=1)][:, :, inside]
        stretches.append(_fit(seasons[inside], moths, share, nights))
    return stretches


def _comparable(indices: SeriesIndices) -> NDArray[np.bool_]:
    """Drops thinly sampled series and, where all series changed in mid-flight, the lesser side.

    Old and new series would otherwise be linked by nothing but the assumed shape of that season's curve.
    """
    kept = indices.share >= SMALLEST_SHARE
    if kept.any() and indices.ends[kept].min() - indices.begins[kept].max() < SMALLEST_OVERLAP:
        for season in np.unique(indices.season[kept]):
            rows = np.flatnonzero(kept & (indices.season == season))
            groups = side_by_side(indices.begins[rows], indices.ends[rows])
            kept[rows] = groups == np.bincount(groups, indices.share[rows]).argmax()
    return kept


def _components(leads_to: NDArray[np.bool_]) -> NDArray[np.intp]:
    if leads_to.all():
        return np.zeros(len(leads_to), np.intp)
    return connected_components(leads_to, connection="strong")[1]


def _fit(seasons: NDArray[np.intp], moths: Floats, share: Floats, nights: Floats) -> LinkedSeasons:
    # Counts with the share as exposure give the same fit as indices with the share as weight.
    counts = moths + _credit_for_zeros(moths, share)
    fit = fit_poisson(counts.sum(axis=1), counts.sum(axis=0), share, np.eye(len(seasons)))
    sampled = share > 0
    expected = (share * np.outer(fit.rows, fit.columns))[sampled]
    freedom = sampled.sum() - (sum(share.shape) - 1)
    pearson = ((counts[sampled] - expected) ** 2 / expected).sum()
    overdispersion = max(1.0, pearson / freedom) if freedom else 1.0
    level = np.full((len(seasons), len(seasons)), 1 / len(seasons))
    return LinkedSeasons(
        seasons,
        index=fit.columns * fit.rows.mean(),
        covariance=(np.linalg.inv(fit.information + level) - level) * overdispersion,
        overdispersion=float(overdispersion),
        moths=moths.sum(axis=0),
        series=sampled.sum(axis=0),
        nights=nights.sum(axis=0),
        share=share.sum(axis=0) / sampled.sum(axis=0),
    )


def _credit_for_zeros(moths: Floats, share: Floats) -> Floats:
    """A fraction of a moth for just those zeros that would send an effect to infinity.

    Those are a season without a catch, and zeros that are the only link between two groups of seasons.
    """
    group = _components((moths > 0).T @ (share > 0))
    endless = (share > 0) & (group[moths.argmax(axis=1), None] != group)
    exposure = share * (moths.sum(axis=1) / share.sum(axis=1))[:, None]
    rates = moths.sum(axis=0) / exposure.sum(axis=0)
    weight = exposure * endless
    # However little was sampled, an empty season stays below the poorest season with a catch.
    return weight * EMPTY_SEASON / np.maximum(weight.sum(axis=0), 1 / rates[rates > 0].min())
