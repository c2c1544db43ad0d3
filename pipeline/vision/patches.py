"""Chooses the patches of a crop that a transformer needs to see. Most of a crop is plain sheet."""

import cv2
import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.captures.pictures import Pixels, resized
from mothwatch.pipeline.vision.crops import rim_colour

# Averaging to this many points along a patch removes the noise and the sheet's weave, but not a leg.
POINTS = 4
PLAIN_CONTRAST = 0.2
LEAST_SHARE = 0.4
# Each number of patches is compiled and batched apart, so there should be few.
STEP = 16


def telling_patches(square: Pixels, across: int, share: float | None = None) -> NDArray:
    """Their numbers, row by row: the given share, or else all that are not plain ground."""
    points = resized(square, across * POINTS, across * POINTS).astype(np.float32)
    ground = rim_colour(points)
    contrast = np.abs(points - ground).max(axis=2).reshape(across, POINTS, across, POINTS).mean(axis=(1, 3))
    # A pale patch among marked ones is wing, not sheet.
    contrast = np.maximum(contrast, cv2.blur(contrast, (3, 3))).ravel()
    line = np.linspace(-1, 1, across)
    radius = np.hypot(line, line[:, None]).ravel()
    of_the_moth = np.quantile(contrast[radius < 0.5], 0.75)
    needed = len(contrast) * (share or max(np.mean(contrast >= PLAIN_CONTRAST * of_the_moth), LEAST_SHARE))
    best_first = np.argsort(-(contrast + 1) * np.exp(-radius), kind="stable")
    return np.sort(best_first[: STEP * int(np.ceil(needed / STEP))])
