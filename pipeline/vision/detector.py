"""Finds moths, other insects and fixtures in one picture."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from mothwatch.pipeline.captures.pictures import Picture, fitted
from mothwatch.pipeline.vision.boxes import clipped, extents, ious, shares_inside
from mothwatch.pipeline.vision.findings import Detections
from mothwatch.pipeline.vision.manifest import DetectorSettings, Weights, fingerprint
from mothwatch.pipeline.vision.runtime import Backend, Network

STRIDE = 8
COARSEST_STRIDE = 32
USUAL_LENGTH = 40.0
FAINTEST_SCORE = 0.2
SAME_THING_IOU = 0.55
# A sizeable box almost wholly inside a better one is a wing of it.
WING_INSIDE, WING_IOU = 0.9, 0.2
# A quarter of 4096 pixels is searched as it is, like a quarter of 3840, which saves resizing it.
SIDE_TOLERANCE = 1024 / 960


@dataclass(frozen=True)
class DetectorBlueprint:
    settings: DetectorSettings
    weights: Weights

    def __call__(self) -> Any:
        from mothwatch.pipeline.vision.detector_network import DetectorNetwork

        return DetectorNetwork(self.settings, self.weights)


class Detector:
    def __init__(self, blueprint: DetectorBlueprint, backend: Backend) -> None:
        self.blueprint = blueprint
        self.side = blueprint.settings.side
        self.fingerprint = fingerprint(blueprint.settings, blueprint.weights)
        self._network = Network(blueprint, self.fingerprint, backend, side=None)

    def detect(self, picture: Picture, side: int | None = None) -> Detections:
        """Thread-safe. `side` replaces the size that suits whole frames."""
        longer = max(picture.pixels.shape[:2])
        side = side or int(np.clip(longer, self.side, round(self.side * SIDE_TOLERANCE)))
        pixels = picture.pixels if side == longer else fitted(picture.pixels, side)
        height, width = pixels.shape[:2]
        padding = (0, -height % COARSEST_STRIDE, 0, -width % COARSEST_STRIDE)
        padded = cv2.copyMakeBorder(pixels, *padding, cv2.BORDER_CONSTANT)
        centre, kind, shape, look = (maps[0] for maps in self._network(padded[None]))

        score = expit(centre[0])
        rows, columns = np.nonzero((score >= FAINTEST_SCORE) & (score == cv2.dilate(score, np.ones((3, 3)))))
        shapes = shape[:, rows, columns].T
        boxes = clipped(boxes_from(shapes, rows, columns), width, height)
        kept = _distinct(boxes, score[rows, columns])
        rows, columns = rows[kept], columns[kept]
        looks = look[:, rows, columns].T
        zoom = np.array([picture.width / width, picture.height / height] * 2)
        return Detections(
            boxes=(boxes[kept] * zoom).round().astype(np.float32),
            scores=score[rows, columns],
            kinds=softmax(kind[:, rows, columns].T, axis=1) if len(kept) else kind[:, rows, columns].T,
            sizes=(np.exp(shapes[kept, 4]) * USUAL_LENGTH * zoom[0]).astype(np.float32),
            looks=(looks / np.linalg.norm(looks, axis=1, keepdims=True)).astype(np.float16),
        )


def shapes_from(box: NDArray, size: float, rows: NDArray, columns: NDArray) -> NDArray:
    """What cells say of a thing: the way to its centre, then the logs of its width, height and size."""
    extent = extents(box)
    offsets = (box[:2] + extent / 2 - _cell_centres(rows, columns)) / extent * 4
    logs = np.log(np.append(extent, size) / USUAL_LENGTH)
    return np.column_stack([offsets, np.tile(logs, (len(rows), 1))])


def boxes_from(shapes: NDArray, rows: NDArray, columns: NDArray) -> NDArray:
    extent = np.exp(shapes[:, 2:4]) * USUAL_LENGTH
    centre = _cell_centres(rows, columns) + shapes[:, :2] * extent / 4
    return np.column_stack([centre - extent / 2, centre + extent / 2])


def _cell_centres(rows: NDArray, columns: NDArray) -> NDArray:
    return (np.column_stack([columns, rows]) + 0.5) * STRIDE


def _distinct(boxes: NDArray, scores: NDArray) -> NDArray:
    """Indices by falling score, without boxes that repeat a better one or lie in the padding."""
    order = np.argsort(-scores, kind="stable")
    order = order[extents(boxes[order]).min(axis=1) >= 2]
    overlap, inside = ious(boxes[order], boxes[order]), shares_inside(boxes[order], boxes[order]).T
    repeats = (overlap > SAME_THING_IOU) | ((inside > WING_INSIDE) & (overlap > WING_IOU))
    return order[~np.triu(repeats, 1).any(axis=0)]
