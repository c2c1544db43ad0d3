"""A boxed insect's size and look, read off its pixels, for a detector that gives only boxes."""

import cv2
import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.captures.pictures import Pixels

WINDOW = 48
MARGIN = 1.3
QUANTILES = (0.15, 0.5, 0.85)
# The change in log brightness, redness and yellowness that turns the look by one radian.
TOLERANCES = (0.3, 0.1, 0.15)
LOOK_LENGTH = 2 * len(QUANTILES) * len(TOLERANCES)
_OPPONENTS = np.array([[1 / 3, 1, 0.5], [1 / 3, -1, 0.5], [1 / 3, 0, -1]], np.float32)


def size_and_look(pixels: Pixels, box: NDArray) -> tuple[float, NDArray]:
    """The root of the area that differs from the sheet, and a unit vector of that area's colours.

    Colours are taken relative to the sheet around, so neither changes with the light or as the insect turns.
    """
    centre, cell = (box[:2] + box[2:]) / 2, (box[2:] - box[:2]) * MARGIN / WINDOW
    matrix = np.column_stack([np.diag(cell), centre - cell * (WINDOW - 1) / 2 - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    window = cv2.warpAffine(pixels, matrix, (WINDOW, WINDOW), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    logs = np.log(window.astype(np.float32) + 10)
    logs -= np.median(np.concatenate([logs[0], logs[-1], logs[:, 0], logs[:, -1]]), axis=0)
    inset = round(WINDOW * (1 - 1 / MARGIN) / 2)
    inside = logs[inset:-inset, inset:-inset].reshape(-1, 3)
    contrast = np.linalg.norm(inside, axis=1)
    insect = inside[contrast >= 0.35 * np.quantile(contrast, 0.85)]
    angles = (np.quantile(insect @ _OPPONENTS, QUANTILES, axis=0) / TOLERANCES).ravel()
    look = np.append(np.cos(angles), np.sin(angles)) / np.sqrt(len(angles))
    return float(np.sqrt(len(insect) * cell.prod())), look
