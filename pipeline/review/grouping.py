"""Look-alike groups among moths that have no name."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.vision.head import unit

Tightness = Literal["loose", "usual", "tight"]
RESEMBLANCE: dict[Tightness, float] = {"loose": 0.25, "usual": 0.35, "tight": 0.5}
"""The mean cosine between the members of two groups at which they become one."""
SMALLEST_CROWD = 3
SAMPLE = 1000
DOUBT = 3
"""What only a few kinds have in common may be their own looks."""


@dataclass(frozen=True)
class Crowds:
    """The kinds of moth that a station has several of, named or not."""

    common: NDArray
    looks: NDArray
    directions: NDArray

    def unlike(self, direction: NDArray) -> NDArray:
        """The looks of those that are another kind than the moths of this mean direction.

        The more alike two kinds are within themselves, the less it takes to tell them apart.
        """
        within = np.linalg.norm(self.directions, axis=1) * np.linalg.norm(direction)
        least = (within / 2).clip(RESEMBLANCE["loose"], RESEMBLANCE["tight"])
        return self.looks[self.directions @ direction < least]


def look_alike_groups(looks: NDArray, tightness: Tightness = "usual") -> list[NDArray]:
    """Rows of `looks`, the largest group first, and in each the most typical member first."""
    if not len(looks):
        return []
    directions = unit(looks - common_look(looks))
    groups = [
        rows[np.argsort(-directions[rows] @ directions[rows].mean(axis=0), kind="stable")]
        for rows in _clusters(directions, RESEMBLANCE[tightness])
    ]
    return sorted(groups, key=lambda rows: (-len(rows), rows.min()))


def crowds_among(looks: NDArray) -> Crowds:
    groups = [rows for rows in look_alike_groups(looks) if len(rows) >= SMALLEST_CROWD]
    common = common_look(looks) if len(looks) else np.zeros(looks.shape[1], np.float32)
    means, directions = (
        np.array([vectors[rows].mean(axis=0) for rows in groups]).reshape(-1, looks.shape[1])
        for vectors in (looks, unit(looks - common))
    )
    return Crowds(common, means, directions)


def common_look(looks: NDArray) -> NDArray:
    """What a station's light, sheet and camera lend to all its moths.

    Each kind of moth counts once, so that a swarm of one species is not taken for it.
    """
    sample = looks[:: 1 + len(looks) // SAMPLE]
    kinds = [sample[rows].mean(axis=0) for rows in _clusters(unit(sample), RESEMBLANCE["tight"])]
    return np.sum(kinds, axis=0) / (len(kinds) + DOUBT)


def _clusters(directions: NDArray, resemblance: float) -> list[NDArray]:
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if len(directions) == 1:
        return [np.arange(1)]
    distances = squareform((1 - directions @ directions.T).clip(0), checks=False)
    labels = fcluster(linkage(distances, "average"), 1 - resemblance, "distance")
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]
