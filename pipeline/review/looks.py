"""An insect as one vector, whose product with a class's vector is the head's likeness to that class."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.vision.head import Head, unit


def looks_of(head: Head, embeddings: NDArray, views_each: NDArray) -> NDArray:
    """`embeddings` holds each insect's views in turn, and every insect has one at least."""
    pairs = list(zip((head.whole, head.parts), head.split(embeddings), strict=True))[: _branches(head)]
    views = np.hstack([unit(branch.project(own)) for branch, own in pairs]) / _branches(head) ** 0.5
    return pooled(views, views_each)


def pooled(views: NDArray, views_each: NDArray) -> NDArray:
    starts = np.cumsum(views_each) - views_each
    return np.add.reduceat(views, starts) / views_each[:, None].astype(np.float32) if len(views) else views


def class_vectors(head: Head) -> NDArray:
    return np.hstack([head.whole.means, head.parts.means]) / _branches(head) ** 0.5


def with_class_vectors(head: Head, vectors: NDArray) -> Head:
    # Rounded as a model folder keeps them, so that what is compared is what gets adopted.
    means = (vectors * _branches(head) ** 0.5).astype(np.float16).astype(np.float32)
    whole, parts = np.split(means, [head.whole.means.shape[1]], axis=1)
    return replace(head, whole=replace(head.whole, means=whole), parts=replace(head.parts, means=parts))


def _branches(head: Head) -> int:
    return 1 + head.has_parts
