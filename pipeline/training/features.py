"""Embeddings of each training photo, as it is and as stations would show it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.threads import on_every_core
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
    whole_length: int

    def __getitem__(self, rows: NDArray) -> "Features":
        columns = (self.embeddings, self.labels, self.subjects, self.sides)
        embeddings, labels, subjects, sides = (column[rows] for column in columns)
        return Features(embeddings, labels, subjects, sides, self.whole_length)


def extract(
    encoder: Encoder,
    subjects: Sequence[Callable[[], Subject]],
    views: int,
    progress: Progress,
    title: str,
    seed: int = 0,
) -> Features:
    """A subject is loaded only while it is described. Its first view is the photo itself."""

    def describe(number: int) -> Features:
        subject, rng = subjects[number](), np.random.default_rng([number, seed])
        makers = (portrait_view if view % 4 == 2 else station_view for view in range(1, views))
        crops = [subject.photo, *(make(subject, rng) for make in makers)]
        described = encoder.describe(crops)
        embeddings = np.array([description.embedding for description in described])
        labels, numbers = np.full(views, subject.label), np.full(views, number)
        sides = np.array([max(crop.shape) for crop in crops])
        return Features(embeddings, labels, numbers, sides, described[0].whole_length)

    done = list(progress(on_every_core(describe, range(len(subjects))), title, len(subjects)))
    embeddings, labels, numbers, sides = (
        np.concatenate([getattr(own, column) for own in done])
        for column in ("embeddings", "labels", "subjects", "sides")
    )
    return Features(embeddings, labels, numbers, sides, done[0].whole_length)
