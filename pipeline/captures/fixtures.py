"""Things that stay put from night to night: screws, stains and dead insects."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.captures.pictures import decode
from mothwatch.pipeline.vision.boxes import ious
from mothwatch.pipeline.vision.findings import Box

NIGHTS_COMPARED = 2
"""On either side, so that one night on which the detector missed it does not revive a screw."""
LONGEST_PAUSE = timedelta(days=14)
AT_THE_START, AT_THE_END = 0.15, 0.85
SAME_PLACE = 0.6
SAME_PICTURE = 0.65
"""One thing on two nights scores about 0.9; another species, or the same turned by 20°, under 0.45."""
PATCH, SLACK = 40, 5


@dataclass(frozen=True, eq=False)
class Sitter:
    """An individual that never left its place."""

    individual: str
    box: Box
    """In fractions of the frame."""
    first: float
    last: float
    """When it was first and last seen, from 0 at the night's first frame to 1 at its last."""
    crop: Callable[[], bytes | None]

    @cached_property
    def patch(self) -> NDArray[np.float32] | None:
        if (jpeg := self.crop()) is None:
            return None
        small = cv2.resize(decode(jpeg).pixels, (PATCH, PATCH), interpolation=cv2.INTER_AREA)
        pixels = small.astype(np.float32)
        # Dividing by the sheet's colour takes out the night's exposure and cast.
        pixels /= np.maximum(np.quantile(pixels, 0.9, axis=(0, 1)), 1).astype(np.float32)
        return pixels


def resting_box(boxes: NDArray[np.float32]) -> Box | None:
    """The place of a track that never moved, given its boxes."""
    middle = np.median(boxes, axis=0)
    x0, y0, x1, y1 = map(float, middle)
    return (x0, y0, x1, y1) if np.mean(ious(middle[None], boxes) >= SAME_PLACE) >= 0.8 else None


def nights_compared(night: date, usable: Sequence[date]) -> tuple[list[date], list[date]]:
    """The usable nights before and after that have a say in this one's fixtures."""
    at = bisect_left(usable, night)
    around = usable[max(0, at - NIGHTS_COMPARED) : at + NIGHTS_COMPARED + 1]
    near = [other for other in around if abs(other - night) <= LONGEST_PAUSE]
    return [n for n in near if n < night], [n for n in near if n > night]


def stayed_put(
    own: Sequence[Sitter], before: Sequence[Sequence[Sitter]], after: Sequence[Sequence[Sitter]]
) -> set[str]:
    """Those of a night's sitters that were already lying there when an earlier night ended.

    A moth that dies on the sheet therefore counts once, on the night when it came. On a station's first
    night, what lies there from the start and through the next two nights is taken for hardware.
    """
    early = _Crowd([sitter for sitter in own if sitter.first <= AT_THE_START])
    left = [_Crowd([one for one in night if one.last >= AT_THE_END]) for night in before or after]
    found = set()
    for sitter in own:
        # The detector may lose a screw for a while, which makes several individuals of it.
        if sitter.first > AT_THE_START and not early.has_twin(sitter):
            continue
        lay_there = (crowd.has_twin(sitter) for crowd in left)
        if any(lay_there) if before else len(left) == NIGHTS_COMPARED and all(lay_there):
            found.add(sitter.individual)
    return found


class _Crowd:
    def __init__(self, sitters: Sequence[Sitter]) -> None:
        self._sitters, self._boxes = sitters, np.array([one.box for one in sitters]).reshape(-1, 4)

    def has_twin(self, sitter: Sitter) -> bool:
        near = np.flatnonzero(ious(np.array([sitter.box]), self._boxes)[0] >= SAME_PLACE).tolist()
        return any(likeness(sitter, self._sitters[at]) >= SAME_PICTURE for at in near)


def likeness(one: Sitter, other: Sitter) -> float:
    """How well the two crops coincide, pose and markings included. It needs no model, so it outlasts any."""
    if one.patch is None or other.patch is None:
        return 0
    inner = np.s_[SLACK:-SLACK, SLACK:-SLACK]
    # Outlines alone would make any two moths on a white sheet alike.
    markings = [
        cv2.GaussianBlur(patch - cv2.GaussianBlur(patch, (0, 0), 2.5), (0, 0), 0.8)
        for patch in (one.patch, other.patch)
    ]
    _, fit, _, (x, y) = cv2.minMaxLoc(
        cv2.matchTemplate(markings[1], markings[0][inner], cv2.TM_CCOEFF_NORMED)
    )
    aligned = other.patch[y : y + PATCH - 2 * SLACK, x : x + PATCH - 2 * SLACK]
    return fit - float(np.abs(aligned.mean(axis=(0, 1)) - one.patch[inner].mean(axis=(0, 1))).max())
