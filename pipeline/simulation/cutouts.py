"""Things to paste on a sheet, and how one is lifted from a photo."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.captures.pictures import Pixels, fitted, resized
from mothwatch.pipeline.vision.findings import Kind

CUTOUT_SIDE = 320
SEGMENTING_SIDE = 112
SHEET_WHITE = 205


@dataclass(frozen=True)
class Cutout:
    rgba: Pixels
    outline: NDArray[np.float32]
    """The convex hull of wings and body, without legs or antennae. Its bounds are the true box."""
    area: float
    kind: Kind
    label: str

    @classmethod
    def of(cls, rgba: Pixels, body: NDArray, kind: Kind, label: str) -> "Cutout":
        hull = cv2.convexHull(np.argwhere(body)[:, ::-1].astype(np.int32))
        return cls(rgba, hull.reshape(-1, 2).astype(np.float32), float(np.count_nonzero(body)), kind, label)

    @property
    def length(self) -> float:
        return float(np.ptp(self.outline, axis=0).max())

    @property
    def centre(self) -> NDArray[np.float32]:
        return (self.outline.min(axis=0) + self.outline.max(axis=0)) / 2


def cut_out(photo: Pixels, kind: Kind, label: str) -> Cutout | None:
    """Lift the animal off a plain ground. None where the ground is cluttered or the outline doubtful."""
    photo = fitted(photo, CUTOUT_SIDE)
    height, width = photo.shape[:2]
    contrast = _contrast_with_ground(photo)
    rough = _segment(fitted(photo, SEGMENTING_SIDE), fitted(contrast, SEGMENTING_SIDE))
    if rough is None:
        return None
    core = resized(cv2.GaussianBlur(rough.astype(np.float32), (0, 0), 0.7), width, height)
    body = _largest(cv2.morphologyEx((core > 0.5).astype(np.uint8), cv2.MORPH_OPEN, _disc(11)))
    if not _is_plausible(body, contrast, kind):
        return None
    # Legs, antennae and clear wings are too thin for the rough mask, so their contrast is their opacity.
    limbs = np.clip((contrast - 4) / 5, 0, 1) * (1 - _rim(contrast.shape, 3))
    limbs *= _largest(((limbs > 0.2) | (body > 0)).astype(np.uint8))
    alpha = np.maximum(np.clip(core * 2.5 - 1, 0, 1), limbs)
    return Cutout.of(np.dstack([_on_white(photo, kind), (alpha * 255).astype(np.uint8)]), body, kind, label)


def _on_white(photo: Pixels, kind: Kind) -> Pixels:
    """Rebalance as if the ground were a well-lit white sheet. Leaves or bark say nothing of the light."""
    ground = np.median(photo[_rim(photo.shape, 8)], axis=0) + 1
    if kind == "moth" and (ground.min() < 90 or np.ptp(ground) > 50):
        return photo
    return np.asarray(cv2.transform(photo, np.diag(np.minimum(SHEET_WHITE / ground, 3))), np.uint8)


def _rim(shape: tuple[int, ...], width: int) -> NDArray[np.bool_]:
    rim = np.ones(shape[:2], bool)
    rim[width:-width, width:-width] = False
    return rim


def _disc(diameter: int) -> NDArray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter, diameter))


def _contrast_with_ground(photo: Pixels) -> NDArray[np.float32]:
    """Each pixel's distance from the rim's colour, in units of the rim's own variation."""
    lab = cv2.cvtColor(cv2.GaussianBlur(photo, (0, 0), 1.3), cv2.COLOR_RGB2LAB).astype(np.float32)
    rim = lab[_rim(photo.shape, 8)]
    ground = np.median(rim, axis=0)
    spread = 1.48 * np.median(np.abs(rim - ground), axis=0) + (3.0, 0.7, 0.7)
    return np.linalg.norm((lab - ground) / spread, axis=2).astype(np.float32)


def _segment(photo: Pixels, contrast: NDArray) -> NDArray | None:
    likely = _largest((contrast > 3.5).astype(np.uint8))
    if not 0.02 < likely.mean() < 0.85:
        return None
    labels = np.where(likely, cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    labels[_rim(labels.shape, 2) & (likely == 0)] = cv2.GC_BGD
    cv2.setRNGSeed(0)
    cv2.grabCut(photo, labels, (0, 0, 1, 1), np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_MASK)
    return _largest((labels == cv2.GC_PR_FGD).astype(np.uint8))


def _largest(mask: NDArray) -> NDArray:
    """The largest blob, with its holes filled."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    blob = np.zeros_like(mask)
    if contours:
        cv2.drawContours(blob, [max(contours, key=cv2.contourArea)], 0, (1,), cv2.FILLED)
    return blob


def _is_plausible(body: NDArray, contrast: NDArray, kind: Kind) -> bool:
    least_share, least_solidity = (0.08, 0.8) if kind == "moth" else (0.015, 0.45)
    if body.mean() < least_share or body[_rim(body.shape, 2)].mean() > 0.1:
        return False
    hull_area = cv2.contourArea(cv2.convexHull(np.argwhere(body).astype(np.int32)))
    ground = contrast[cv2.dilate(body, _disc(25)) == 0]
    return bool(body.sum() / hull_area > least_solidity and ground.size and np.mean(ground > 4) < 0.15)
