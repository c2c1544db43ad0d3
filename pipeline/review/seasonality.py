"""The weeks in which a species is not to be expected."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import convolve1d

WEEKS = 52
WEEKS_EITHER_SIDE = 2
FEWEST_NIGHTS = 15
"""With the species, before it has a known season."""
RARE_SHARE = 0.02
FEWEST_EXPECTED = 5
"""Nights with it that the weeks around would have had at its best rate. Unsampled weeks prove nothing."""


def out_of_season(caught: NDArray, sampled: NDArray) -> NDArray[np.bool_]:
    """From the nights with each species, by species and week of the year, and the nights sampled by week."""
    window = np.ones(2 * WEEKS_EITHER_SIDE + 1)
    near, effort = (convolve1d(one.astype(float), window, mode="wrap") for one in (caught, sampled))
    best_rate = (near / np.maximum(effort, FEWEST_NIGHTS)).max(axis=1, keepdims=True)
    nights, expected, others = caught.sum(axis=1, keepdims=True), best_rate * effort, near - 1
    is_rare = (others <= RARE_SHARE * nights) & (others <= RARE_SHARE * 5 * expected)
    return (caught > 0) & (nights >= FEWEST_NIGHTS) & (expected >= FEWEST_EXPECTED) & is_rare
