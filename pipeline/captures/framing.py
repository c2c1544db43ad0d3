"""Whether the camera has moved, judged by what stays in its picture: edges, screws and stains."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.captures.quality import THUMBNAIL_SIZE

WIDTH, HEIGHT = THUMBNAIL_SIZE
REACH_X, REACH_Y = 10, 6
# Within a night the resting moths shift along with the rest, so a true move fits much better.
FIT_ACROSS_NIGHTS, FIT_WITHIN_NIGHT = 0.45, 0.65


def backdrop(thumbnails: Sequence[bytes]) -> bytes | None:
    """The scene without its insects, which are darker than the sheet and come and go."""
    if not thumbnails:
        return None
    stack = np.sort([np.frombuffer(thumbnail, np.uint8) for thumbnail in thumbnails], axis=0)
    return stack[len(stack) * 3 // 4].tobytes()


def has_moved(before: bytes | None, after: bytes | None, least_fit: float = FIT_ACROSS_NIGHTS) -> bool:
    """Only a shift that both halves of the picture agree on counts, since one resting moth fits anywhere."""
    if before is None or after is None:
        return False
    old, new = _detail(before), _detail(after)
    halves = np.hsplit(old[REACH_Y:-REACH_Y, REACH_X:-REACH_X], 2)
    if min(half.std() for half in halves) < 1:
        return False
    searched = new[:, : WIDTH // 2 + REACH_X], new[:, WIDTH // 2 - REACH_X :]
    fit = np.minimum(
        *(
            cv2.matchTemplate(area, half, cv2.TM_CCOEFF_NORMED)
            for area, half in zip(searched, halves, strict=True)
        )
    )
    in_place = fit[REACH_Y - 1 : REACH_Y + 2, REACH_X - 1 : REACH_X + 2].max()
    return bool(fit.max() > max(least_fit, in_place + 0.25))


def _detail(thumbnail: bytes) -> NDArray[np.float32]:
    grey = np.frombuffer(thumbnail, np.uint8).reshape(HEIGHT, WIDTH).astype(np.float32)
    return np.subtract(
        cv2.GaussianBlur(grey, (0, 0), 0.7), cv2.GaussianBlur(grey, (0, 0), 2.5), dtype=np.float32
    )
