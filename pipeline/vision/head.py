"""From embeddings to classes: the likeness to each class's mean, in a whitened space.

The head has a closed form, so a species is added by taking one more mean. The published recipes train
last layers instead, which then name the classes.
"""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.layers import Layers
from mothwatch.pipeline.vision.manifest import Weights, weights_under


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
    layers: Layers | None = None

    @property
    def has_parts(self) -> bool:
        return len(self.parts.origin) > 0

    def require_class_means(self) -> None:
        if self.layers:
            raise MothwatchError(
                "this model names moths with trained last layers, which take no further classes or examples. "
                "Train it again with the new photos, or first give it a head that does: "
                "mothwatch train PHOTOS --recipe parts --model THIS --out NEW"
            )

    def split(self, embeddings: NDArray) -> tuple[NDArray, NDArray]:
        return embeddings[:, : len(self.whole.origin)], embeddings[:, len(self.whole.origin) :]

    def branch_likeness(self, embeddings: NDArray) -> tuple[NDArray, NDArray]:
        """A model without parts gives the whole's twice."""
        whole, parts = self.split(embeddings)
        if self.layers:
            return self.layers.branch_likeness(whole, parts)
        of_whole = self.whole.likeness(whole)
        return of_whole, self.parts.likeness(parts) if self.has_parts else of_whole

    def member_likeness(self, embeddings: NDArray) -> list[NDArray]:
        """By each member of an ensemble alone. Other models have none."""
        members = self.layers.member_likeness(self.split(embeddings)[0]) if self.layers else ()
        return list(members) if len(members) > 1 else []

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
        layers = weights_under(weights, "layers")
        return cls(whole, parts, weights.get("kinds"), Layers(**layers) if layers else None)

    def weights(self) -> Weights:
        weights = {
            f"{name}.{field}": np.ascontiguousarray(array, np.float16)
            for name, branch in (("whole", self.whole), ("parts", self.parts))
            for field, array in vars(branch).items()
        }
        exact = (
            {f"layers.{field}": array for field, array in vars(self.layers).items()} if self.layers else {}
        )
        if self.kinds is not None:
            exact["kinds"] = self.kinds
        return weights | {name: np.ascontiguousarray(array, np.float32) for name, array in exact.items()}
