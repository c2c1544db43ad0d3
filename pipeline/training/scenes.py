"""Training scenes for the detector. They come in pairs that show the same things in other poses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mothwatch.pipeline.captures.pictures import Pixels
from mothwatch.pipeline.simulation.camera import photographed, recolouring
from mothwatch.pipeline.simulation.chance import one_of
from mothwatch.pipeline.simulation.composer import Finish, Placement, paste
from mothwatch.pipeline.simulation.cutouts import Cutout
from mothwatch.pipeline.simulation.sheets import clutter, worn_sheet
from mothwatch.pipeline.simulation.variations import with_trimmings
from mothwatch.pipeline.vision.boxes import areas, clipped, shares_inside
from mothwatch.pipeline.vision.findings import KINDS

MOST_THINGS = 40
# In the detector's pixels, where a frame is about 1000 wide.
LENGTHS = {"moth": (14, 370), "other_insect": (8, 130), "fixture": (10, 170)}
SWARM_CHANCE = 0.6
LARGE_MOTH = 70

Member = tuple[Placement, Finish]


@dataclass(frozen=True)
class Scene:
    pixels: Pixels
    boxes: NDArray
    """They may reach beyond the picture."""
    kinds: NDArray
    """Indices into `KINDS`; -1 for a box to ignore."""
    sizes: NDArray
    """NaN where unknown."""

    @property
    def visible_shares(self) -> NDArray:
        return areas(clipped(self.boxes, *self.pixels.shape[1::-1])) / areas(self.boxes)


@dataclass(frozen=True)
class Props:
    """Pools of cut-outs with the share of things that each supplies, and photos of empty sheets."""

    pools: Sequence[tuple[Sequence[Cutout], float]]
    sheets: Sequence[Pixels] = ()

    def pick(self, rng: Generator) -> Cutout:
        shares = np.array([share if pool else 0 for pool, share in self.pools])
        pool = self.pools[rng.choice(len(shares), p=shares / shares.sum())][0]
        return one_of(pool, rng)


def composed_pair(props: Props, side: int, rng: Generator) -> tuple[Scene, Scene]:
    in_the_field = rng.random() < 0.05
    sheet = clutter(rng, side) if in_the_field else worn_sheet(rng, side, props.sheets)
    usual_length = np.exp(rng.uniform(np.log(20), np.log(150)))
    count = (
        rng.integers(1, 4)
        if in_the_field
        else int(min(MOST_THINGS, 2.2 * side / usual_length) * rng.random()) + 1
    )
    cast = [_member(props.pick(rng), 150 if in_the_field else usual_length, rng) for _ in range(count)]
    if rng.random() < SWARM_CHANCE:
        cast = _with_swarm(cast, rng)
    # Large things go down first, so that they cannot hide small ones.
    cast.sort(key=lambda member: -member[0].length)
    camera = rng.integers(2**32)

    def take(sheet: Pixels) -> Scene:
        pixels, placed = sheet.copy(), list[Placement]()
        for placement, finish in cast:
            placed.append(_posed(placement, placed, side, rng))
            paste(
                pixels, placed[-1], replace(finish, blur=rng.uniform(0.5, 2.5) if rng.random() < 0.04 else 0)
            )
        pixels = np.asarray(cv2.convertScaleAbs(pixels, alpha=rng.normal(1, 0.05)), np.uint8)
        pixels = photographed(pixels, np.random.default_rng(camera))
        if rng.random() < 0.1:
            # The padding that frames get.
            pixels[-rng.integers(1, 32) :] = 0
        kinds = [KINDS.index(placement.cutout.kind) for placement in placed]
        return Scene(
            pixels, np.array([p.box for p in placed]), np.array(kinds), np.array([p.size for p in placed])
        )

    return take(sheet), take(np.rot90(sheet, 2))


def boxed_pair(frames: Sequence[Scene], side: int, rng: Generator) -> tuple[Scene, Scene]:
    """Two turned windows on one of a user's boxed frames, which is at the detector's scale."""
    frame = one_of(frames, rng)
    centre = rng.uniform(0.15, 0.85, 2) * frame.pixels.shape[1::-1]
    zoom, camera = np.exp(rng.normal(0, 0.2)), rng.integers(2**32)

    def take() -> Scene:
        linear = np.eye(2)[rng.permutation(2)] * rng.choice((-zoom, zoom), 2)
        matrix = np.column_stack([linear, side / 2 - linear @ centre + rng.uniform(-8, 8, 2)])
        pixels = np.asarray(cv2.warpAffine(frame.pixels, matrix, (side, side)), np.uint8)
        corners = frame.boxes.reshape(-1, 2, 2) @ linear.T + matrix[:, 2]
        boxes = np.column_stack([corners.min(axis=1), corners.max(axis=1)])
        return Scene(
            photographed(pixels, np.random.default_rng(camera), 0.4), boxes, frame.kinds, frame.sizes * zoom
        )

    return take(), take()


def random_finish(rng: Generator, outlandish: bool) -> Finish:
    """Light and wear. `outlandish` also gives colours that the species never has."""
    colours = recolouring(
        saturation=np.exp(rng.normal(0.3, 0.6) if outlandish else rng.normal(0.05, 0.18)),
        hue_turn=rng.normal(0, 1) if outlandish else rng.normal(0, 0.04),
        gain=np.exp(rng.normal(0.03, 0.3 if outlandish else 0.22)),
        paling=rng.uniform(0, 0.6) if outlandish and rng.random() < 0.4 else 0.25 * rng.random() ** 4,
    )
    return Finish(colours, 0.6 * rng.random() ** 2, (rng.normal(0, 0.04), rng.normal(0, 0.04)))


def _member(cutout: Cutout, usual_length: float, rng: Generator) -> Member:
    length = usual_length * np.exp(rng.normal(0 if cutout.kind == "moth" else -0.4, 0.5))
    shortest, longest = LENGTHS[cutout.kind]
    if not shortest <= length <= longest:
        length = np.exp(rng.uniform(np.log(shortest), np.log(longest)))
    stretch = np.exp(rng.normal(-0.05, 0.27 if cutout.kind == "moth" else 0.1))
    finish = random_finish(rng, outlandish=rng.random() < (0.4 if cutout.kind == "moth" else 0.2))
    if cutout.kind == "moth" and length > LARGE_MOTH and rng.random() < 0.25:
        cutout = with_trimmings(cutout, rng)
    return Placement(cutout, 0, 0, length / max(stretch, 1), stretch=stretch), finish


def _with_swarm(cast: Sequence[Member], rng: Generator) -> list[Member]:
    """Some of the cast give way to copies of one moth. Only its outline parts it from a touching copy."""
    moths = [member for member in cast if member[0].cutout.kind == "moth"]
    if not moths:
        return list(cast)
    (moth, finish), share = one_of(moths, rng), rng.uniform(0.2, 0.7)
    if rng.random() < 0.3:
        pale = recolouring(rng.uniform(1, 3), rng.normal(0, 0.6), rng.uniform(1, 1.3), rng.uniform(0.3, 0.65))
        finish = replace(finish, recolouring=pale)

    def copy() -> Member:
        stretch = moth.stretch * rng.choice((-1, 1)) * np.exp(rng.normal(0, 0.1))
        return replace(moth, length=moth.length * np.exp(rng.normal(0, 0.09)), stretch=stretch), finish

    return [copy() if rng.random() < share else member for member in cast]


def _posed(placement: Placement, others: Sequence[Placement], side: int, rng: Generator) -> Placement:
    """Somewhere in the picture, often touching another, and out of the picture where there is no room."""
    boxes = np.array([other.box for other in others]).reshape(-1, 4)
    kin = [other for other in others if other.cutout is placement.cutout]
    for _ in range(6):
        spot = rng.uniform(0, side, 2)
        upright = placement.cutout.kind == "fixture" and rng.random() < 0.6
        degrees = 90 * int(rng.integers(4)) if upright else rng.uniform(0, 360)
        if others and rng.random() < (0.65 if kin else 0.35):
            other, angle = one_of(kin or others, rng), rng.uniform(0, 2 * np.pi)
            distance = (other.length + placement.length) * rng.uniform(0.2, 0.48)
            spot = (other.x, other.y) + distance * np.array([np.cos(angle), np.sin(angle)])
            if kin and rng.random() < 0.6:
                # On an upright sheet most moths rest head up.
                degrees = other.degrees + rng.normal(0, 20)
        posed = replace(placement, x=spot[0], y=spot[1], degrees=degrees)
        box = np.array([posed.box])
        if shares_inside(boxes, box).max(initial=0) < 0.55 and shares_inside(box, boxes).max(initial=0) < 0.7:
            return posed
    return replace(placement, x=-10 * side)
