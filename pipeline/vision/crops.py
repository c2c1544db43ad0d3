"""Square crops, cut the same way for training and for naming."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.captures.pictures import Pixels, decode_image, fitted
from mothwatch.pipeline.vision.findings import Box

MARGIN = 1.2
LARGEST_CROP = 320
ENOUGH_DETAIL = 224
# Frames of 10,000 pixels across or more are halved, which bounds the memory.
LONGEST_SIDE_ASKED = 5000


def crop_bounds(box: Box) -> Box:
    x0, y0, x1, y1 = box
    half = MARGIN * max(x1 - x0, y1 - y0) / 2
    return (x0 + x1) / 2 - half, (y0 + y1) / 2 - half, (x0 + x1) / 2 + half, (y0 + y1) / 2 + half


def crops_from(data: bytes, boxes: Sequence[Box], frame_side: int) -> list[Pixels]:
    """The square around each box, from one decoding at the least size that they need."""
    bounds = np.array([crop_bounds(box) for box in boxes])
    needed = frame_side * ENOUGH_DETAIL / (bounds[:, 2] - bounds[:, 0]).min()
    image, width, _ = decode_image(data, int(min(needed, LONGEST_SIDE_ASKED)))
    crops = []
    for x0, y0, x1, _ in bounds * image.width / width:
        left, top, side = round(x0), round(y0), max(4, round(x1 - x0))
        region = (max(left, 0), max(top, 0), min(left + side, image.width), min(top + side, image.height))
        square = _padded(np.asarray(image.crop(region)), max(-top, 0), max(-left, 0), side)
        crops.append(fitted(square, LARGEST_CROP) if side > LARGEST_CROP else square)
    return crops


def squared(photo: Pixels, side: int) -> Pixels:
    """A whole photo in the middle of a square of the given side."""
    small = fitted(photo, side)
    return _padded(small, (side - small.shape[0]) // 2, (side - small.shape[1]) // 2, side)


def rim_colour(pixels: NDArray) -> NDArray:
    return np.median(np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]), axis=0)


def _padded(pixels: Pixels, top: int, left: int, side: int) -> Pixels:
    height, width = pixels.shape[:2]
    if height == width == side:
        return pixels.copy()
    ground = rim_colour(pixels).tolist()
    padding = (top, side - height - top, left, side - width - left)
    return np.asarray(cv2.copyMakeBorder(pixels, *padding, cv2.BORDER_CONSTANT, value=ground), np.uint8)
