"""Fits a head in closed form. Every class counts the same, however many photos it has."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from mothwatch.pipeline.training.features import Features
from mothwatch.pipeline.vision.head import Branch, Head, unit

DIMENSIONS = 448
SHRINKAGE = 0.03
MOST_VIEWS_FOR_AXES = 20_000


def fit_head(features: Features, classes: int) -> Head:
    """A class without views gets a mean of zeros."""
    whole, parts = np.split(features.embeddings, [features.whole_length], axis=1)
    return Head(_fit_branch(whole, features.labels, classes), _fit_branch(parts, features.labels, classes))


def with_classes_added(head: Head, features: Features, classes: int) -> Head:
    head.require_class_means()
    whole, parts = (
        replace(
            branch,
            means=np.vstack([branch.means, unit(_means(branch.project(own), features.labels, classes))]),
        )
        for branch, own in zip((head.whole, head.parts), head.split(features.embeddings), strict=True)
    )
    return replace(head, whole=whole, parts=parts)


def fit_kinds(whole: NDArray, kinds: NDArray) -> NDArray:
    whole = whole.astype(np.float32)
    spread = whole.std(axis=0).mean() * whole.shape[1] ** 0.5
    fitted = LogisticRegression(C=1, class_weight="balanced", max_iter=300).fit(whole / spread, kinds)
    return np.vstack([fitted.coef_.T / spread, fitted.intercept_])


def _fit_branch(features: NDArray, labels: NDArray, classes: int) -> Branch:
    if not features.shape[1]:
        return Branch(*(np.zeros(shape, np.float32) for shape in (0, (0, 0), (classes, 0))))
    sample = features[:: 1 + len(features) // MOST_VIEWS_FOR_AXES].astype(np.float32)
    origin = sample.mean(axis=0)
    axes = randomized_svd(sample - origin, min(DIMENSIONS, *sample.shape), n_iter=2, random_state=0)[2].T
    reduced = (features - origin) @ axes
    means = _means(reduced, labels, classes)
    deviations = (reduced - means[labels]) / np.sqrt(np.bincount(labels)[labels, None], dtype=np.float32)
    variances, directions = np.linalg.eigh(deviations.T @ deviations)
    whitening = directions / np.sqrt(variances.clip(0) / variances.mean() + SHRINKAGE)
    return Branch(origin, axes @ whitening, unit(means @ whitening))


def _means(vectors: NDArray, labels: NDArray, classes: int) -> NDArray:
    sums = np.zeros((classes, vectors.shape[1]), np.float32)
    np.add.at(sums, labels, vectors)
    return sums / np.bincount(labels, minlength=classes).clip(1)[:, None].astype(np.float32)
