"""From a saliency map to the boxes of parts, after Korsch, Bodesheim and Denzler."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import vq

from mothwatch.pipeline.captures.pictures import Pixels, resized

GRID = 75
SMOOTHING = 1.0
PEAK_DISTANCE = 0.15
ROUNDS = 10
# A cluster's stray pixels would stretch its box over the whole moth.
STRAYS = 0.05
LEAST_SIDE = 0.25


def part_boxes(saliency: NDArray, square: Pixels, count: int) -> NDArray:
    """Up to `count` square boxes, as fractions of the side. A picture with nothing salient is one part."""
    heat = cv2.GaussianBlur(resized(saliency, GRID, GRID), (0, 0), SMOOTHING)
    heat = (heat - heat.min()) / max(np.ptp(heat), 1e-30)
    rows, columns = np.nonzero(heat > heat.mean())
    if not len(rows):
        return np.array([[0.0, 0.0, 1.0, 1.0]])
    places = (np.column_stack([columns, rows]) + 0.5) / GRID
    points = np.column_stack([places, heat[rows, columns], resized(square, GRID, GRID)[rows, columns] / 255])
    # Colour counts as one quantity, not as three.
    points *= np.array([1, 1, 0.5, 0.3, 0.3, 0.3]) / (points.std(axis=0) + 1e-6)
    centres = points[_peaks(places, heat[rows, columns], count)]
    for _ in range(ROUNDS):
        nearest = vq(points, centres)[0]
        centres = np.array([points[nearest == cluster].mean(axis=0) for cluster in np.unique(nearest)])
    return np.array([_square_around(places[nearest == cluster]) for cluster in np.unique(nearest)])


def part_crops(square: Pixels, boxes: NDArray) -> NDArray:
    """Each part, enlarged to the size of the whole."""
    side = len(square)
    corners = (boxes * side).round().astype(int)
    return np.stack([resized(square[y0:y1, x0:x1], side, side) for x0, y0, x1, y1 in corners])


def turned_back(boxes: NDArray, quarter_turns: int) -> NDArray:
    """Where boxes found after `np.rot90` lie in the picture as it was."""
    for _ in range(quarter_turns % 4):
        boxes = np.column_stack([1 - boxes[:, 3], boxes[:, 0], 1 - boxes[:, 1], boxes[:, 2]])
    return boxes


def _peaks(places: NDArray, heat: NDArray, count: int) -> list[int]:
    """Non-maximum suppression."""
    peaks: list[int] = []
    while len(peaks) < count and heat.any():
        peaks.append(int(heat.argmax()))
        heat = heat * (np.linalg.norm(places - places[peaks[-1]], axis=1) > PEAK_DISTANCE)
    return peaks


def _square_around(places: NDArray) -> NDArray:
    low, high = np.quantile(places, (STRAYS, 1 - STRAYS), axis=0)
    half = max(LEAST_SIDE, *(high - low)) / 2
    centre = ((low + high) / 2).clip(half, 1 - half)
    return np.concatenate([centre - half, centre + half])
