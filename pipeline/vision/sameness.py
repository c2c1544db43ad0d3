"""The odds that two sightings show one insect, from place, appearance and the time between them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

# Lengths are in sizes (the root of an insect's area), times in seconds.
RESTING_JITTER = 0.07
WALKING_SPEED = 0.3
LONGEST_WALK = 2.5
FLIGHT_LENGTH = 8.0
USUAL_STAY = 900.0
USUAL_REST = 200.0
FLIGHT_SHARE = 0.15
# How many newcomers land per second on an area of one size squared, and per frame for other causes.
LANDINGS = 2e-5
FALSE_STARTS = 2e-4

NEUTRAL_LIKENESS = 0.8
LIKENESS_WEIGHT = 28.0
SIZE_SPREAD = 0.09
# Newcomers are often of a species that is already on the sheet.
LOOK_ALIKE_PENALTY = 2.0
GREATEST_STAYING_ODDS = 1.8


@dataclass(frozen=True)
class Sightings:
    """One row each. Lengths are shares of the frame's width, so a change of resolution changes nothing."""

    places: NDArray
    sizes: NDArray
    looks: NDArray
    seconds: NDArray
    crowded: NDArray
    """From 0 to 1: how far a neighbour or the frame's edge may have spoilt the look and size."""


def log_odds(earlier: Sightings, later: Sightings) -> NDArray:
    """For each pair, that the later is the earlier insect, against its being a newcomer."""
    elapsed = np.maximum(later.seconds - earlier.seconds[:, None], 0.5)
    size = np.maximum(earlier.sizes[:, None], later.sizes)
    across, down = (earlier.places[:, None, axis] - later.places[:, axis] for axis in (0, 1))
    distance = np.hypot(across, down) / size

    moved = np.clip(1 - np.exp(-elapsed / USUAL_REST), 0.15, 0.8)
    walk = np.minimum(0.2 + WALKING_SPEED * elapsed, LONGEST_WALK) / 2
    place = (1 - moved) * _density(distance, RESTING_JITTER) + moved * (
        (1 - FLIGHT_SHARE) * _density(distance, walk) + FLIGHT_SHARE * _density(distance, FLIGHT_LENGTH / 2)
    )
    # Unless it is the earlier insect, that one has left, which takes longer than a few seconds.
    stayed = np.clip(-np.log(np.expm1(np.minimum(elapsed / USUAL_STAY, 2))), None, GREATEST_STAYING_ODDS)
    newcomers = FALSE_STARTS + LANDINGS * np.minimum(elapsed, USUAL_STAY)

    look = LIKENESS_WEIGHT * (earlier.looks @ later.looks.T - NEUTRAL_LIKENESS)
    growth = np.log(earlier.sizes[:, None] / later.sizes) / SIZE_SPREAD
    appearance = np.maximum(look + 1 - 2 * np.log1p(growth**2 / 2), -20) - LOOK_ALIKE_PENALTY
    trust = 1 - 0.7 * np.maximum(earlier.crowded[:, None], later.crowded)
    return np.log(place / newcomers + 1e-12) + stayed + appearance * trust


def likeliest_pairs(odds: NDArray) -> list[tuple[int, int]]:
    """The rows and columns, each used once, whose log odds are positive and greatest in sum."""
    pairs = zip(*linear_sum_assignment(odds.clip(0), maximize=True), strict=True)
    return [(int(row), int(column)) for row, column in pairs if odds[row, column] > 0]


def _density(distance: NDArray, scale: NDArray | float) -> NDArray:
    """Per unit of area, for steps whose length has an exponential tail."""
    return np.exp(-distance / scale) / (2 * np.pi * scale**2)
