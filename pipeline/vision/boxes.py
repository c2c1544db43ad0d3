"""Geometry of boxes given as rows of x0, y0, x1, y1."""

import numpy as np
from numpy.typing import NDArray


def extents(boxes: NDArray) -> NDArray:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: NDArray) -> NDArray:
    return (boxes[..., 2:] + boxes[..., :2]) / 2


def areas(boxes: NDArray) -> NDArray:
    return extents(boxes).clip(0).prod(axis=-1)


def clipped(boxes: NDArray, width: float, height: float) -> NDArray:
    return boxes.clip(0, np.array([width, height, width, height], boxes.dtype))


def intersections(first: NDArray, second: NDArray) -> NDArray:
    low = np.maximum(first[:, None, :2], second[None, :, :2])
    high = np.minimum(first[:, None, 2:], second[None, :, 2:])
    return (high - low).clip(0).prod(axis=-1)


def ious(first: NDArray, second: NDArray) -> NDArray:
    shared = intersections(first, second)
    return shared / (areas(first)[:, None] + areas(second) - shared + 1e-9)


def shares_inside(first: NDArray, second: NDArray) -> NDArray:
    """How much of each box of `first` lies inside each of `second`."""
    return intersections(first, second) / (areas(first)[:, None] + 1e-9)
