"""When in the season a taxon flies: a Poisson model with a penalised spline and an effect per series."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import BSpline

from mothwatch.pipeline.population.poisson import Floats, fit_poisson
from mothwatch.pipeline.population.seasons import DAYS

FEWEST_MOTHS = 30
FEWEST_NIGHTS_WITH_CATCH = 5
LONGEST_GAP = 31
"""Days between sampled nights across which a curve is trusted."""
KNOT_SPACING = 14
STIFFNESS = 1.0

_KNOTS = np.arange(-3, DAYS // KNOT_SPACING + 5) * float(KNOT_SPACING)
_BASIS = BSpline.design_matrix(np.arange(DAYS, dtype=float), _KNOTS, 3).toarray()
_BENDS = np.diff(np.eye(_BASIS.shape[1]), 2, axis=0)
# The faint second term keeps the fit finite where every moth fell on the first or last sampled night.
_SLOPES = np.diff(np.eye(_BASIS.shape[1]), axis=0)
_PENALTY = STIFFNESS * _BENDS.T @ _BENDS + 1e-3 * _SLOPES.T @ _SLOPES


def enough_for_a_curve(by_day: Floats) -> bool:
    return bool(by_day.sum() >= FEWEST_MOTHS and np.count_nonzero(by_day) >= FEWEST_NIGHTS_WITH_CATCH)


def fit_curve(by_series: Floats, by_day: Floats, nights: Floats) -> Floats:
    """A curve that sums to 1, and is 0 on the days about which the sampled `nights` tell nothing."""
    caught = by_series > 0
    curve = fit_poisson(by_series[caught], by_day, nights[caught], _BASIS, _PENALTY).columns
    curve = np.where(_watched(nights[caught].sum(axis=0) > 0), curve, 0)
    return curve / curve.sum()


def catching_effort(by_series: Floats, nights: Floats, curve: Floats | None) -> Floats:
    """Each day's sampling, with every series weighted by how well it catches."""
    caught = by_series > 0
    reach = nights[caught] @ (np.ones(DAYS) if curve is None else curve)
    return (by_series[caught] / reach) @ nights[caught]


def usual_curve(by_day: Sequence[Floats], efforts: Sequence[Floats]) -> Floats:
    """The curve of all seasons together, from each one's daily catch and `catching_effort`."""
    return fit_curve(np.sum(by_day, axis=1), np.sum(by_day, axis=0), np.array(efforts))


def completed(own: Floats, usual: Floats) -> Floats:
    """A season's curve where it was watched and the usual one elsewhere.

    Scaled to 1 on its own, half a season would pass for a whole one with half the moths.
    """
    watched = own > 0
    return np.where(watched, own * usual[watched].sum(), usual)


def _watched(sampled: NDArray[np.bool_]) -> NDArray[np.bool_]:
    days = np.arange(DAYS)
    previous = np.maximum.accumulate(np.where(sampled, days, -DAYS))
    following = np.minimum.accumulate(np.where(sampled, days, 2 * DAYS)[::-1])[::-1]
    return following - previous <= LONGEST_GAP
