"""Empty sheets: cloth or board, with the creases, specks, rims and banners that stations show."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from mothwatch.pipeline.captures.pictures import Pixels, resized
from mothwatch.pipeline.simulation.canvas import colour, noise
from mothwatch.pipeline.simulation.chance import one_of
from mothwatch.pipeline.simulation.drawn_fixtures import lettering


def plain_sheet(rng: Generator, height: int, width: int) -> Pixels:
    """A white sheet with a weave and some dirt."""
    shade = 0.015 * noise(rng, height, width, 5, 7)
    for coarseness in ((1.5, 1.5), (2, rng.uniform(2, 60)), (rng.uniform(2, 60), 2), (12, 12)):
        rows, columns = int(height / coarseness[0]), int(width / coarseness[1])
        shade += 0.045 * rng.random() ** 3 * noise(rng, height, width, rows, columns)
    grey = (rng.uniform(195, 235) * (1 + shade)).clip(0, 255).astype(np.uint8)
    for _ in range(int(min(width, 400) * rng.random() ** 5) + 2):
        centre, radii = rng.integers((width, height)).tolist(), rng.geometric(0.65, 2) - 1
        cv2.ellipse(
            grey,
            centre,
            radii.tolist(),
            rng.uniform(0, 180),
            0,
            360,
            (rng.uniform(50, 190),),
            -1,
            cv2.LINE_AA,
        )
    return np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), np.uint8)


def worn_sheet(rng: Generator, side: int, photos: Sequence[Pixels] = ()) -> Pixels:
    """A square of any station's sheet, perhaps at its edge. `photos` are real empty sheets to cut from."""
    if photos and rng.random() < 0.2:
        photo = one_of(photos, rng)
        span = int(min(photo.shape[:2]) * rng.uniform(0.3, 1))
        top, left = (rng.integers(length - span + 1) for length in photo.shape[:2])
        sheet = resized(photo[top : top + span, left : left + span], side, side)
    else:
        sheet = plain_sheet(rng, side, side)
    for blemish, chance in (
        (_crease, 0.3),
        (_shadow, 0.25),
        (_mesh, 0.06),
        (_rim, 0.35),
        (_rim, 0.12),
        (_banner, 0.08),
    ):
        sheet = np.ascontiguousarray(np.rot90(sheet, int(rng.integers(4))))
        if rng.random() < chance:
            blemish(sheet, rng)
    return sheet


def clutter(rng: Generator, side: int) -> Pixels:
    """Something like bark, soil or leaves: what lies beyond a sheet, and behind a moth in a field photo."""
    hue, darkness = rng.uniform(0.03, 0.33), rng.uniform(0.2, 1)
    ground = np.full((side, side, 3), colour(hue, 0.4, 0.3 * darkness), np.uint8)
    size = side * rng.uniform(0.03, 0.25)
    for _ in range(70):
        paint = colour(hue + rng.normal(0, 0.05), rng.uniform(0.1, 0.8), darkness * rng.uniform(0.1, 0.9))
        radii = (size * rng.exponential((1, 0.3)) + 1).astype(int).tolist()
        cv2.ellipse(
            ground,
            rng.integers(side, size=2).tolist(),
            radii,
            rng.uniform(0, 180),
            0,
            360,
            paint.tolist(),
            -1,
        )
    grain = 1 + rng.uniform(0, 0.25) * noise(rng, side, side, *rng.integers(10, side // 2, 2))
    return (
        (cv2.GaussianBlur(ground, (0, 0), rng.uniform(0.5, 3)) * grain[..., None])
        .clip(0, 255)
        .astype(np.uint8)
    )


def _darken(sheet: Pixels, mask: np.ndarray, blur: float, depth: float) -> None:
    soft = resized(cv2.GaussianBlur(mask, (0, 0), blur), len(sheet), len(sheet))
    sheet[:] = (sheet * (1 - depth * soft[..., None])).clip(0, 255)


def _crease(sheet: Pixels, rng: Generator) -> None:
    mask = np.zeros((128, 128), np.float32)
    for _ in range(rng.integers(1, 5)):
        start, end = rng.integers(-30, 158, (2, 2)).tolist()
        cv2.line(mask, start, end, (rng.uniform(-0.4, 1),), int(rng.integers(1, 5)))
    _darken(sheet, mask, rng.uniform(0.4, 4), rng.uniform(0.1, 0.4))


def _shadow(sheet: Pixels, rng: Generator) -> None:
    mask = np.zeros((64, 64), np.float32)
    radii = rng.integers(3, (40, 14)).tolist()
    cv2.ellipse(mask, rng.integers(64, size=2).tolist(), radii, rng.uniform(0, 180), 0, 360, (1,), -1)
    _darken(sheet, mask, rng.uniform(1.5, 6), rng.uniform(0.2, 1))


def _mesh(sheet: Pixels, rng: Generator) -> None:
    step, depth = rng.integers(4, 70), rng.uniform(0.55, 0.92)
    sheet[::step] = sheet[::step] * depth
    sheet[:, ::step] = sheet[:, ::step] * depth


def _rim(sheet: Pixels, rng: Generator) -> None:
    side = len(sheet)
    edge, slant = rng.uniform(0.01, 0.3) * side, rng.normal(0, 0.04) * side
    for outermost in (False, False, True)[rng.integers(3) :]:
        grey = rng.uniform(0, 50) if outermost and rng.random() < 0.8 else rng.uniform(60, 230)
        corners = np.array([(0, -side), (side, -side), (side, edge + slant), (0, edge)], np.int32)
        mask = cv2.fillPoly(np.zeros((side, side), np.uint8), [corners], (1,)) > 0
        beyond = clutter(rng, side) if outermost and rng.random() < 0.35 else np.full_like(sheet, grey)
        sheet[mask] = beyond[mask]
        edge -= rng.uniform(2, 22)


def _banner(sheet: Pixels, rng: Generator) -> None:
    height, dark = int(rng.uniform(14, 50)), rng.random() < 0.7
    if rng.random() < 0.75:
        sheet[-height:] = 0 if dark else 250
    ink = (255, 255, 255) if dark else colour(rng.random(), rng.random(), rng.random()).tolist()
    origin = (int(rng.integers(-20, 100)), len(sheet) - height // 4)
    cv2.putText(sheet, lettering(rng, 30), origin, cv2.FONT_HERSHEY_SIMPLEX, height / 50, ink, 2, cv2.LINE_AA)
