"""Look-alike groups among moths that have no name."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.vision.head import unit

Tightness = Literal["loose", "usual", "tight"]
RESEMBLANCE: dict[Tightness, float] = {"loose": 0.25, "usual": 0.35, "tight": 0.5}
"""The mean cosine between the members of two groups at which they become one."""
SAMPLE = 1000
DOUBT = 3
"""What only a few kinds have in common may be their own looks."""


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
