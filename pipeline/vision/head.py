"""From embeddings to classes: the likeness to each class's mean, in a whitened space.

The head has a closed form, so a species is added by taking one more mean.
"""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from mothwatch.pipeline.vision.manifest import Weights


def unit(vectors: NDArray) -> NDArray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


@dataclass(frozen=True)
class Branch:
    origin: NDArray
    whitening: NDArray
    means: NDArray

    def project(self, features: NDArray) -> NDArray:
        return (features.astype(np.float32) - self.origin) @ self.whitening

    def likeness(self, features: NDArray) -> NDArray:
        return unit(self.project(features)) @ self.means.T


@dataclass(frozen=True)
class Head:
    whole: Branch
    parts: Branch
    kinds: NDArray | None = None
    """A linear map from the whole's features and a one to the logits of `KINDS`, where it was trained."""

    def split(self, embeddings: NDArray) -> tuple[NDArray, NDArray]:
        return embeddings[:, : len(self.whole.origin)], embeddings[:, len(self.whole.origin) :]

    def branch_likeness(self, embeddings: NDArray) -> tuple[NDArray, NDArray]:
        whole, parts = self.split(embeddings)
        return self.whole.likeness(whole), self.parts.likeness(parts)

    def likeness(self, embeddings: NDArray) -> NDArray:
        """Log-probabilities are linear in likeness, so this is the geometric mean of both predictions."""
        return np.mean(self.branch_likeness(embeddings), axis=0)

    def resemblance(self, first: NDArray, second: NDArray) -> float:
        """The likeness between two insects' embeddings, on the scale of that to a class."""
        one, other = (unit(self.whole.project(self.split(own)[0]).mean(axis=0)) for own in (first, second))
        return float(one @ other)

    def kind_probabilities(self, embeddings: NDArray) -> NDArray | None:
        if self.kinds is None:
            return None
        return softmax((self.split(embeddings)[0] @ self.kinds[:-1] + self.kinds[-1]).mean(axis=0))

    @classmethod
    def of(cls, weights: Weights) -> "Head":
        whole, parts = (
            Branch(*(weights[f"{name}.{field.name}"].astype(np.float32) for field in fields(Branch)))
            for name in ("whole", "parts")
        )
        return cls(whole, parts, weights.get("kinds"))

    def weights(self) -> Weights:
        weights = {
            f"{name}.{field}": np.ascontiguousarray(array, np.float16)
            for name, branch in (("whole", self.whole), ("parts", self.parts))
            for field, array in vars(branch).items()
        }
        return (
            weights
            if self.kinds is None
            else weights | {"kinds": np.ascontiguousarray(self.kinds, np.float32)}
        )
