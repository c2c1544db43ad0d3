"""Turns a portrait of an animal into what a station would deliver of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from mothwatch.pipeline.captures.pictures import Pixels, resized
from mothwatch.pipeline.simulation.camera import photographed, recolouring
from mothwatch.pipeline.simulation.chance import one_of
from mothwatch.pipeline.simulation.composer import Placement, paste
from mothwatch.pipeline.simulation.cutouts import CUTOUT_SIDE, SHEET_WHITE, Cutout
from mothwatch.pipeline.simulation.sheets import clutter, plain_sheet, worn_sheet
from mothwatch.pipeline.simulation.variations import with_legs
from mothwatch.pipeline.training.scenes import random_finish
from mothwatch.pipeline.vision.crops import LARGEST_CROP, MARGIN, squared
from mothwatch.pipeline.vision.findings import Kind

SMALLEST_CROP = 48
NO_CLASS = -1


@dataclass(frozen=True)
class Subject:
    photo: Pixels
    cutout: Cutout | None
    kind: Kind = "moth"
    label: int = NO_CLASS

    @classmethod
    def of_cutout(cls, cutout: Cutout) -> "Subject":
        photo = np.full((CUTOUT_SIDE, CUTOUT_SIDE, 3), SHEET_WHITE, np.uint8)
        paste(photo, Placement(cutout, CUTOUT_SIDE / 2, CUTOUT_SIDE / 2, CUTOUT_SIDE / MARGIN))
        return cls(photo, cutout, cutout.kind)


def station_view(subject: Subject, rng: Generator, neighbours: Sequence[Subject] = ()) -> Pixels:
    """A square crop at the size that the camera gave: turned, small, blurred, tinted, perhaps crowded."""
    side = int(np.exp(rng.uniform(np.log(SMALLEST_CROP), np.log(LARGEST_CROP))))
    if subject.cutout and rng.random() < 0.7:
        leggy = subject.kind == "moth" and rng.random() < 0.25
        scene = _pasted(with_legs(subject.cutout, rng) if leggy else subject.cutout, side, rng, neighbours)
    else:
        scene = _turned(subject.photo, side, rng, rng.uniform(0, 360))
        scene = np.asarray(cv2.convertScaleAbs(scene, alpha=rng.uniform(1, 1.4)), np.uint8)
    return photographed(scene, rng, rng.uniform(0.2, 1))


def portrait_view(subject: Subject, rng: Generator) -> Pixels:
    """Much like the photo itself."""
    scene = _turned(subject.photo, LARGEST_CROP, rng, rng.normal(0, 12))
    return np.asarray(cv2.transform(scene, recolouring(rng.normal(1, 0.1), 0, rng.normal(1, 0.12))), np.uint8)


def jittered(square: Pixels, rng: Generator) -> Pixels:
    """As the published recipes vary it: a random crop, flips about the axes and the diagonal, and colour."""
    side = len(square)
    width, height = (side * (rng.uniform(0.8, 0.95) + rng.uniform(-0.05, 0.05, 2))).astype(int)
    left, top = rng.integers((side - width + 1, side - height + 1))
    crop = resized(square[top : top + height, left : left + width], side, side)
    flipped = np.ascontiguousarray(np.rot90(crop[:, :: rng.choice((-1, 1))], int(rng.integers(4))))
    colours = recolouring(
        rng.uniform(0.8, 1.2), rng.normal(0, 0.03), rng.uniform(0.8, 1.2), 0.15 * rng.random() ** 2
    )
    return np.asarray(cv2.transform(flipped, colours), np.uint8)


def _turned(photo: Pixels, side: int, rng: Generator, degrees: float) -> Pixels:
    square = squared(photo[:, :: rng.choice((-1, 1))], side)
    matrix = cv2.getRotationMatrix2D((side / 2, side / 2), degrees, rng.uniform(0.85, 1.15))
    matrix[:, 2] = matrix[:, 2] + rng.normal(0, 0.025 * side, 2)
    ground = np.median(square[[0, -1]], axis=(0, 1)).tolist()
    return np.asarray(cv2.warpAffine(square, matrix, (side, side), borderValue=ground), np.uint8)


def _pasted(cutout: Cutout, side: int, rng: Generator, neighbours: Sequence[Subject]) -> Pixels:
    ground = rng.random()
    in_the_field = ground < 0.15
    scene = (
        clutter(rng, side)
        if in_the_field
        else worn_sheet(rng, side)
        if ground < 0.3
        else plain_sheet(rng, side, side)
    )
    stretch = rng.choice((-1, 1)) * np.exp(rng.normal(0, 0.09))
    trial = Placement(cutout, 0, 0, 1, rng.uniform(0, 360), stretch)
    x0, y0, x1, y1 = trial.box
    looseness = rng.uniform(1, 1.8) if in_the_field else np.exp(rng.normal(0, 0.08))
    length = side / (MARGIN * looseness * max(x1 - x0, y1 - y0))
    x, y = side * rng.normal(0.5, 0.025, 2) - length * np.array([x0 + x1, y0 + y1]) / 2
    things = [replace(trial, x=x, y=y, length=length)]
    if neighbours and rng.random() < 0.25 and (other := one_of(neighbours, rng).cutout):
        angle, size = rng.uniform(0, 2 * np.pi), length * rng.uniform(0.4, 1.2)
        x, y = side / 2 + (length + size) * rng.uniform(0.35, 0.5) * np.array([np.cos(angle), np.sin(angle)])
        things.insert(rng.integers(2), Placement(other, x, y, size, rng.uniform(0, 360)))
    for thing in things:
        paste(scene, thing, random_finish(rng, outlandish=False))
    return scene
