"""Learns from held-out views how often a name is right, among moths that the model knows and strangers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression

from mothwatch.pipeline.vision.manifest import Calibration, RankCalibration
from mothwatch.pipeline.vision.naming import LEVELS, Evidence, Level, name_at, signs
from mothwatch.pipeline.vision.taxonomy import Taxon

HIDDEN = -1.0
"""The likeness that takes a class out of the running."""
THRESHOLDS: dict[Level, float] = {"species": 0.8, "genus": 0.8, "family": 0.9}
SHARPNESS_RANGE = (4, 40)


@dataclass(frozen=True)
class Trials:
    """Views that neither the encoder nor the head was fitted on. A label of -1 is kin to no class."""

    likeness: NDArray
    labels: NDArray
    sides: NDArray

    def hiding(self, taxa: Sequence[Taxon], level: Level) -> "Trials":
        """The same moths before a model that lacks their class, genus or family."""
        groups = _groups(taxa, level)
        likeness = np.where(groups[self.labels, None] == groups, HIDDEN, self.likeness)
        possible = likeness.max(axis=1) > HIDDEN
        return Trials(likeness[possible], self.labels[possible], self.sides[possible])


def calibrate(known: Trials, strangers: Sequence[Trials], taxa: Sequence[Taxon]) -> Calibration:
    """Confidence holds for a sheet where half of the moths are of classes that the model knows."""

    def surprise(sharpness: float) -> float:
        return -log_softmax(sharpness * known.likeness, axis=1)[
            np.arange(len(known.labels)), known.labels
        ].mean()

    sharpness = float(minimize_scalar(surprise, bounds=SHARPNESS_RANGE).x)
    strangers = [trials for trials in strangers if len(trials.labels)]
    mixture = [(known, 1.0), *((trials, 1 / len(strangers)) for trials in strangers)]
    species, genus, family = (_fit(mixture, taxa, level, sharpness) for level in LEVELS)
    return Calibration(sharpness=sharpness, species=species, genus=genus, family=family)


def _groups(taxa: Sequence[Taxon], level: Level) -> NDArray:
    names = [name_at(taxon, level) or taxon.name for taxon in taxa]
    return np.unique(names, return_inverse=True)[1]


def _fit(
    mixture: Sequence[tuple[Trials, float]], taxa: Sequence[Taxon], level: Level, sharpness: float
) -> RankCalibration:
    groups = _groups(taxa, level)
    rows, right, weights = [], [], []
    for trials, share in mixture:
        for likeness, label, side in zip(trials.likeness, trials.labels, trials.sides, strict=True):
            kin = groups == groups[likeness.argmax()]
            rows.append(signs(Evidence(likeness, side), kin, sharpness))
            right.append(label >= 0 and kin[label])
            weights.append(share * len(mixture[0][0].labels) / len(trials.labels))
    table = np.array(rows)
    centre, spread = table.mean(axis=0), table.std(axis=0) + 1e-6
    fitted = LogisticRegression().fit((table - centre) / spread, right, weights)
    slopes = fitted.coef_[0] / spread
    bias = float(fitted.intercept_[0] - slopes @ centre)
    return RankCalibration(weights=tuple(slopes.tolist()), bias=bias, threshold=THRESHOLDS[level])
