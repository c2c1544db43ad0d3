"""Finds moths with SSD300. It sees 300 pixels at once, so a frame is searched whole and in windows."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from mothwatch.pipeline.captures.pictures import Picture, Pixels, fitted
from mothwatch.pipeline.vision.appearance import LOOK_LENGTH, size_and_look
from mothwatch.pipeline.vision.boxes import clipped, extents
from mothwatch.pipeline.vision.detector import Detector, DetectorBlueprint
from mothwatch.pipeline.vision.findings import Detections
from mothwatch.pipeline.vision.runtime import Backend, Network

WINDOW = 300
OVERLAP = 60
# A box this near to a window's inner edge shows a cut moth.
SEAM = 3
FAINTEST_SCORE = 0.2
SAME_MOTH_IOU = 0.45
MOST_BOXES = 400
ANCHOR_CENTRES = "anchor_centres"


@dataclass(frozen=True)
class SsdBlueprint(DetectorBlueprint):
    def __call__(self) -> Any:
        from mothwatch.pipeline.vision.ssd_network import SsdNetwork

        weights = {name: array for name, array in self.weights.items() if name != ANCHOR_CENTRES}
        return SsdNetwork(self.settings, weights)


class SsdDetector(Detector):
    def __init__(self, blueprint: DetectorBlueprint, backend: Backend) -> None:
        super().__init__(SsdBlueprint(blueprint.settings, blueprint.weights), backend)
        self._windows = Network(self.blueprint, self.fingerprint, backend, WINDOW)

    def detect(self, picture: Picture, side: int | None = None) -> Detections:
        """With a `side` of 300 or less it takes the one look that was published."""
        side = side or self.side
        found = [self._search(picture, min(side, WINDOW))]
        if side > WINDOW:
            found.append(self._search(picture, side))
        boxes, scores = (np.concatenate(column) for column in zip(*found, strict=True))
        corners_and_extents = np.column_stack([boxes[:, :2], extents(boxes)])
        best = cv2.dnn.NMSBoxes(corners_and_extents.tolist(), scores.tolist(), 0, SAME_MOTH_IOU)
        kept = np.asarray(best, int)[:MOST_BOXES]
        boxes, scores = boxes[kept], scores[kept]
        zoom = picture.width / picture.pixels.shape[1]
        seen = [size_and_look(picture.pixels, box / zoom) for box in boxes]
        # Its one class is the moth, which a classifier that knows other kinds may overrule.
        doubt = (1 - scores) / 4
        return Detections(
            boxes=boxes.round().astype(np.float32),
            scores=scores.astype(np.float32),
            kinds=np.column_stack([1 - 2 * doubt, doubt, doubt]).astype(np.float32),
            sizes=np.array([size * zoom for size, _ in seen], np.float32),
            looks=np.array([look for _, look in seen], np.float16).reshape(-1, LOOK_LENGTH),
        )

    def _search(self, picture: Picture, side: int) -> tuple[NDArray, NDArray]:
        pixels = fitted(picture.pixels, side)
        size = np.array(pixels.shape[1::-1])
        corners = np.array(list(product(*map(_starts, size))))
        windows = np.stack([_padded(pixels[y : y + WINDOW, x : x + WINDOW]) for x, y in corners])
        logits, offsets, extent = self._windows(windows)
        scores = expit(logits[..., 1] - logits[..., 0])
        window, anchor = np.nonzero(scores >= FAINTEST_SCORE)
        centre = self.blueprint.weights[ANCHOR_CENTRES][anchor] + offsets[window, anchor]
        half, corner = extent[window, anchor] / 2, corners[window]
        low, high = centre - half, centre + half
        cut = ((low < SEAM) & (corner > 0)) | ((high > WINDOW - SEAM) & (corner + WINDOW < size))
        boxes = clipped(np.column_stack([low + corner, high + corner]), *size)
        whole = ~cut.any(axis=1) & (extents(boxes).min(axis=1) >= 2)
        zoom = np.tile([picture.width, picture.height] / size, 2)
        return boxes[whole] * zoom, scores[window, anchor][whole]


def _starts(length: int) -> NDArray:
    beyond = max(0, length - WINDOW)
    return np.linspace(0, beyond, 1 + int(np.ceil(beyond / (WINDOW - OVERLAP)))).round().astype(int)


def _padded(pixels: Pixels) -> Pixels:
    window = np.full((WINDOW, WINDOW, 3), np.median(pixels[::8, ::8], axis=(0, 1)), np.uint8)
    window[: pixels.shape[0], : pixels.shape[1]] = pixels
    return window
