"""Embeddings of each training photo, as it is and as stations would show it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from mothwatch.pipeline.training.progress import Progress
from mothwatch.pipeline.training.views import Subject, portrait_view, station_view
from mothwatch.pipeline.vision.encoder import Encoder


@dataclass(frozen=True)
class Features:
    """One row per view."""

    embeddings: NDArray
    labels: NDArray
    subjects: NDArray
    """Views of one photo share a number here, and are never parted between fitting and holding out."""
    sides: NDArray

    def __getitem__(self, rows: NDArray) -> "Features":
        return Features(self.embeddings[rows], self.labels[rows], self.subjects[rows], self.sides[rows])


def extract(
    encoder: Encoder, subjects: Sequence[Callable[[], Subject]], views: int, progress: Progress, title: str
) -> Features:
    """A subject is loaded only while it is described. Its first view is the photo itself."""

    def describe(number: int) -> tuple[NDArray, int, list[int]]:
        subject, rng = subjects[number](), np.random.default_rng(number)
        makers = (portrait_view if view % 4 == 2 else station_view for view in range(1, views))
        crops = [subject.photo, *(make(subject, rng) for make in makers)]
        embeddings = np.array([description.embedding for description in encoder.describe(crops)])
        return embeddings, subject.label, [max(crop.shape) for crop in crops]

    described = Parallel(n_jobs=-1, prefer="threads", return_as="generator")(
        map(delayed(describe), range(len(subjects)))
    )
    embeddings, labels, sides = zip(*progress(described, title, len(subjects)), strict=True)
    numbers = np.arange(len(subjects))
    return Features(
        np.concatenate(embeddings), np.repeat(labels, views), numbers.repeat(views), np.concatenate(sides)
    )
