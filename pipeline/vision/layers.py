"""Last layers that gradient descent trained, as the published recipes have in place of class means."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp


@dataclass(frozen=True)
class Layers:
    """Each layer is a linear map from one network's features and a one to the classes' logits."""

    whole: NDArray
    """One layer for each member of an ensemble, whose features follow one another in the embedding."""
    parts: NDArray
    """One layer, or none."""
    scale: NDArray
    """The logit that stands for a likeness of 1."""

    def member_likeness(self, whole: NDArray) -> NDArray:
        return _logits(self.whole, whole) / self.scale

    def branch_likeness(self, whole: NDArray, parts: NDArray) -> tuple[NDArray, NDArray]:
        of_whole = _pooled(_logits(self.whole, whole)) / self.scale
        return of_whole, _logits(self.parts, parts)[0] / self.scale if len(self.parts) else of_whole


def _logits(layers: NDArray, features: NDArray) -> NDArray:
    shares = np.stack(np.split(features.astype(np.float32), len(layers), axis=1))
    return shares @ layers[:, :-1] + layers[:, -1:]


def _pooled(logits: NDArray) -> NDArray:
    """Logits of the members' mean probabilities. They keep their height, which is low for a stranger."""
    heights = logsumexp(logits, axis=2, keepdims=True)
    return logsumexp(logits - heights, axis=0, b=1 / len(logits)) + heights.mean(axis=0)
