"""A small canvas for drawing animals and hardware, in coordinates from -1 to 1 with the head up."""

import colorsys

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from mothwatch.pipeline.simulation.cutouts import Cutout
from mothwatch.pipeline.vision.findings import Kind

SIDE = 256
Y, X = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j].astype(np.float32)


def colour(hue: float, saturation: float, value: float) -> NDArray[np.float32]:
    return np.array(colorsys.hsv_to_rgb(hue % 1, saturation, value), np.float32) * 255


def noise(rng: Generator, height: int, width: int, rows: int, columns: int) -> NDArray[np.float32]:
    """Smooth noise of about unit spread, with `rows` by `columns` independent values."""
    coarse = rng.standard_normal((max(2, rows), max(2, columns)), np.float32)
    return np.asarray(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC), np.float32)


def _pixels(points: ArrayLike) -> NDArray[np.int32]:
    return ((np.asarray(points) + 1) * SIDE / 2).round().astype(np.int32)


def polygon(points: ArrayLike, rounding: int = 0) -> NDArray[np.float32]:
    corners = np.asarray(points, float)
    for _ in range(rounding):
        following = np.roll(corners, -1, axis=0)
        corners = np.stack([0.85 * corners + 0.15 * following, 0.15 * corners + 0.85 * following], 1).reshape(
            -1, 2
        )
    mask = np.zeros((SIDE, SIDE), np.uint8)
    cv2.fillPoly(mask, [_pixels(corners)], (255,), cv2.LINE_AA)
    return np.divide(mask, 255, dtype=np.float32)


def oval(x: float, y: float, across: float, along: float, turn: float = 0) -> NDArray[np.float32]:
    u, v = (X - x) * np.cos(turn) + (Y - y) * np.sin(turn), (Y - y) * np.cos(turn) - (X - x) * np.sin(turn)
    inside = (1 - np.hypot(u / across, v / along)) * min(across, along) * SIDE / 2
    return np.clip(inside + 0.5, 0, 1).astype(np.float32)


def stroke(points: ArrayLike, thickness: int = 2) -> NDArray[np.float32]:
    mask = np.zeros((SIDE, SIDE), np.uint8)
    cv2.polylines(mask, [_pixels(points)], False, (255,), thickness, cv2.LINE_AA)
    return np.divide(mask, 255, dtype=np.float32)


def mirrored(mask: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.maximum(mask, mask[:, ::-1])


class Canvas:
    def __init__(self) -> None:
        self._premultiplied = np.zeros((SIDE, SIDE, 3), np.float32)
        self._alpha = np.zeros((SIDE, SIDE), np.float32)
        self._body = np.zeros((SIDE, SIDE), bool)

    def paint(self, mask: NDArray, paint: ArrayLike, opacity: float = 1, body: bool = True) -> None:
        """Lay a colour or a picture over the mask. Limbs pass `body=False` and stay out of the true box."""
        cover = (mask * opacity).astype(np.float32)
        self._premultiplied += cover[..., None] * (np.asarray(paint, np.float32) - self._premultiplied)
        self._alpha += cover * (1 - self._alpha)
        if body:
            self._body |= mask > 0.5

    def limbs(
        self, rng: Generator, paint: ArrayLike, pairs: int, reach: float, thickness: int, y: float
    ) -> None:
        """Jointed legs fanning out from the point (0, y)."""
        for side in (-1, 1):
            for angle in np.linspace(-0.9, 0.9, 3 if pairs < 4 else pairs)[:pairs]:
                bends = angle * np.array([0.8, 1.3]) + rng.normal(0, 0.2, 2)
                steps = np.stack([side * np.cos(bends), np.sin(bends)], 1) * reach / 2
                self.paint(stroke(np.cumsum([(0, y), *steps], 0), thickness), paint, body=False)

    def antennae(self, rng: Generator, paint: ArrayLike, reach: float, y: float, splay: float) -> None:
        for side in (-1, 1):
            bends = splay * np.array([0.7, 1, 1.3]) + rng.normal(0, 0.12)
            steps = np.stack([side * np.sin(bends), -np.cos(bends)], 1) * reach / 3
            self.paint(stroke(np.cumsum([(0, y), *steps], 0), 1), paint, body=False)

    def cutout(self, rng: Generator, kind: Kind, label: str, grain: float = 0.05) -> Cutout:
        rgb = self._premultiplied / np.maximum(self._alpha, 1e-3)[..., None]
        mottling = noise(rng, SIDE, SIDE, 90, 120) + 0.6 * noise(rng, SIDE, SIDE, 12, 12)
        rgba = np.dstack([rgb * (1 + grain * mottling[..., None]), self._alpha * 255])
        return Cutout.of(rgba.clip(0, 255).astype(np.uint8), self._body, kind, label)
