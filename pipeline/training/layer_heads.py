"""Makes trained last layers into a head with calibrated names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.training.classification import Classifier, Course, calibrated, trials_of
from mothwatch.pipeline.training.features import Features
from mothwatch.pipeline.training.heads import fit_head
from mothwatch.pipeline.vision.encoder import Encoder
from mothwatch.pipeline.vision.head import Head
from mothwatch.pipeline.vision.layers import Layers

TRIAL_BUDGET, MOST_VIEWS = 400, 8
# Calibration expects the range of a cosine.
USUAL_LIKENESS = 0.5


@dataclass(frozen=True)
class HeldOut:
    """Photos that no network or layer was fitted on: as they are, and as stations would show them."""

    course: Course
    encoder: Encoder
    features: Features

    @classmethod
    def described(cls, course: Course, encoder: Encoder, photos: NDArray) -> "HeldOut":
        views, subjects = int(np.clip(TRIAL_BUDGET // len(photos), 2, MOST_VIEWS)), course.subjects()
        features = replace(course, views=views).describe(encoder, [subjects[photo] for photo in photos])
        return cls(course, encoder, features)

    @property
    def as_photographed(self) -> Features:
        return self.features[np.unique(self.features.subjects, return_index=True)[1]]

    def head(self, whole: Sequence[NDArray], parts: Sequence[NDArray]) -> Head:
        """Its class means serve only to tell whether two sightings show one insect."""
        means = fit_head(self.features, len(self.course.taxa))
        layers = Layers(np.array(whole), np.array(parts, np.float32), np.ones(1, np.float32))
        best = replace(means, layers=layers).likeness(self.features.embeddings).max(axis=1)
        scale = np.array([max(np.median(best), 1e-9) / USUAL_LIKENESS], np.float32)
        return replace(means, layers=replace(layers, scale=scale))

    def classifier(self, head: Head) -> Classifier:
        return calibrated(self.course, self.encoder, head, trials_of(head, self.features))
