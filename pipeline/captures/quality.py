"""Whether a frame shows a lit sheet well enough to count on. It costs about a millisecond."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from mothwatch.pipeline.captures.pictures import Pixels

Fault = Literal["unreadable", "lamp_off", "burnt_out", "fogged", "no_sheet"]
FAULT_TEXTS: dict[Fault, str] = {
    "unreadable": "unreadable",
    "lamp_off": "dark: the lamp is off",
    "burnt_out": "burnt out",
    "fogged": "fogged or out of focus",
    "no_sheet": "no sheet in view",
}

MEASURED_SIDE = 512
THUMBNAIL_SIZE = (64, 36)


@dataclass(frozen=True, slots=True)
class Quality:
    """Grey levels run from 0 to 255."""

    brightness: float
    """The level that a fifth of the picture exceeds: the sheet's, even inside a wide dark border."""
    burnt: float
    """The share of the picture that is pure white."""
    contrast: float
    """How far the most striking spot stands out from its surroundings."""
    edge: float
    """The same for the finest detail, which fog and poor focus wipe out first."""
    grain: float
    """The typical strength of detail anywhere: slight on a sheet, strong on soil or leaves."""
    texture: float
    """The share of the picture with any fine detail, such as the sheet's weave."""

    @property
    def fault(self) -> Fault | None:
        if self.brightness < 40:
            return "lamp_off"
        if self.burnt > 0.8 or (self.burnt > 0.3 and self.edge < 0.3 * self.contrast):
            return "burnt_out"
        if self.grain > 0.1 * self.brightness:
            return "no_sheet"
        # In focus, edge is over half of contrast. The limit is a blur of about 0.4% of the frame's width.
        return "fogged" if self.contrast >= 10 and self.edge < 0.07 * self.contrast + 1.5 else None


def measure(pixels: Pixels) -> tuple[Quality, bytes]:
    """The frame's quality, and a grey thumbnail of `THUMBNAIL_SIZE`."""
    grey = _reduced(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
    height, width = grey.shape
    # Burnt-in banners lie along the edges and stay sharp in any fog.
    middle = grey[height // 10 : height - height // 10, width // 20 : width - width // 20]
    smooth = cv2.blur(middle, (3, 3))
    inner = np.s_[4:-4, 4:-4] if min(middle.shape) > 8 else np.s_[:, :]
    spots = cv2.absdiff(smooth, cv2.blur(middle, (31, 31)))[inner]
    edges = cv2.absdiff(middle, smooth)[inner]
    levels = _shares_up_to(grey)
    quality = Quality(
        brightness=float(np.searchsorted(levels, 0.8)),
        burnt=float(1 - levels[249]),
        contrast=float(spots.max()),
        edge=float(edges.max()),
        grain=float(np.interp(0.5, _shares_up_to(spots), np.arange(256) + 0.5)),
        texture=float(1 - _shares_up_to(edges)[1]),
    )
    eightfold = cv2.resize(grey, (8 * THUMBNAIL_SIZE[0], 8 * THUMBNAIL_SIZE[1]))
    return quality, cv2.resize(eightfold, THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA).tobytes()


def _reduced(grey: np.ndarray) -> np.ndarray:
    """Halving is OpenCV's fast path, and what remains is small enough a step for interpolation."""
    while max(grey.shape) >= 1.5 * MEASURED_SIDE and min(grey.shape) > 1:
        even = grey[: grey.shape[0] // 2 * 2, : grey.shape[1] // 2 * 2]
        grey = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    share = MEASURED_SIDE / max(grey.shape)
    if share >= 1:
        return grey
    return cv2.resize(grey, (max(1, round(grey.shape[1] * share)), max(1, round(grey.shape[0] * share))))


def _shares_up_to(grey: np.ndarray) -> np.ndarray:
    sample = grey[::3, ::3]
    return np.cumsum(np.bincount(sample.ravel(), minlength=256)) / sample.size
