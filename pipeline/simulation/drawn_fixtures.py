"""Drawn things that stand on a sheet and are no animal: screws, scale bars, labels, stains and litter."""

import cv2
import numpy as np
from numpy.random import Generator

from mothwatch.pipeline.simulation.canvas import SIDE, Canvas, X, Y, colour, noise, oval, polygon, stroke
from mothwatch.pipeline.simulation.chance import one_of
from mothwatch.pipeline.simulation.cutouts import Cutout


def draw_fixture(rng: Generator) -> Cutout:
    painters = (_screw, _screw, _screw, _scale_bar, _scale_bar, _label, _stain, _bracket, _litter, _scuff)
    canvas = Canvas()
    painter = one_of(painters, rng)
    painter(canvas, rng)
    return canvas.cutout(rng, "fixture", painter.__name__.strip("_"), rng.uniform(0, 0.05))


def lettering(rng: Generator, length: int) -> str:
    return "".join(rng.choice(list("0123456789 0123456789:/ABCDEFGHJKMNPRSTUVWacm"), length))


def _rectangle(x0: float, y0: float, x1: float, y1: float) -> np.ndarray:
    return polygon([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])


def _screw(canvas: Canvas, rng: Generator) -> None:
    metal = colour(rng.random(), rng.uniform(0, 0.3) ** 2 * 5, 0.04 + 0.7 * rng.random() ** 2.5)
    sheen = 1 + rng.uniform(0, 0.5) * np.sin(2 * np.arctan2(Y, X) + rng.uniform(0, 6))
    canvas.paint(oval(0, 0, 0.8, 0.8 * rng.uniform(0.88, 1)), metal * sheen[..., None])
    for radius in np.sort(rng.uniform(0.3, 0.75, rng.integers(0, 3)))[::-1]:
        canvas.paint(
            oval(rng.normal(0, 0.03), rng.normal(0, 0.03), radius, radius),
            metal * rng.uniform(0.5, 1.5) + rng.uniform(0, 25),
        )
    recess = metal * 0.3 if rng.random() < 0.6 else metal + rng.uniform(30, 120)
    if rng.random() < 0.5:
        turns = np.arange(6) * np.pi / 3
        canvas.paint(polygon(np.stack([np.cos(turns), np.sin(turns)], 1) * rng.uniform(0.15, 0.38)), recess)
    else:
        reach = rng.uniform(0.3, 0.6)
        for ends in ([(-reach, 0), (reach, 0)], [(0, -reach), (0, reach)])[: rng.integers(1, 3)]:
            canvas.paint(stroke(ends, 16), recess)
    for _ in range(rng.integers(0, 6)):
        (x, y), (across, along) = rng.uniform(-0.42, 0.42, 2), rng.uniform(0.03, 0.16, 2)
        gleam = oval(x, y, across, along, rng.uniform(0, 3))
        canvas.paint(gleam, (240, 240, 240), rng.uniform(0.3, 1))


def _scale_bar(canvas: Canvas, rng: Generator) -> None:
    half, ink = rng.uniform(0.12, 0.35), np.full(3, rng.uniform(10, 110))
    canvas.paint(_rectangle(-0.95, -half, 0.95, half), np.full(3, rng.uniform(170, 250)))
    edges, rows = np.linspace(-0.85, 0.85, rng.integers(5, 22)), rng.integers(1, 4)
    bands = np.linspace(-half, half * rng.uniform(0.2, 0.9), rows + 1)
    ruled = rng.random() < 0.4
    for column in range(len(edges) - 1):
        for row in range(rows):
            if ruled or (column + row) % 2:
                right = edges[column] + 0.015 if ruled else edges[column + 1]
                canvas.paint(_rectangle(edges[column], bands[row], right, bands[row + 1]), ink)
    if rng.random() < 0.5:
        canvas.paint(_rectangle(rng.uniform(0.3, 0.85), -half, 0.95, half), ink * rng.uniform(0.7, 1.8))


def _label(canvas: Canvas, rng: Generator) -> None:
    half = rng.uniform(0.25, 0.7)
    paper = colour(rng.random(), rng.random() ** 3, rng.uniform(0.1, 0.95))
    canvas.paint(_rectangle(-0.9, -half, 0.9, half), paper, rng.uniform(0.6, 1))
    text = np.zeros((SIDE, SIDE), np.uint8)
    cv2.putText(text, lettering(rng, 6), (25, 145), cv2.FONT_HERSHEY_SIMPLEX, 1.6, (255,), 3, cv2.LINE_AA)
    canvas.paint(text / 255, np.full(3, 20 if paper.mean() > 110 else 235), body=False)


def _stain(canvas: Canvas, rng: Generator) -> None:
    blot = 0.55 - np.hypot(X * rng.uniform(1, 2.5), Y) + 0.1 * noise(rng, SIDE, SIDE, 8, 8).clip(-2, 2)
    tint = colour(rng.uniform(0, 0.17), rng.uniform(0, 0.7), rng.uniform(0.15, 0.6))
    canvas.paint(np.clip(blot / rng.uniform(0.05, 0.45), 0, 1), tint, rng.uniform(0.15, 0.6))


def _bracket(canvas: Canvas, rng: Generator) -> None:
    plastic, half = colour(rng.random(), rng.random() ** 4, rng.uniform(0.05, 0.6)), rng.uniform(0.15, 0.6)
    canvas.paint(_rectangle(-0.8, -half, 0.8, half), plastic * (1 + 0.3 * Y[..., None]))
    canvas.paint(
        _rectangle(rng.uniform(-0.8, 0.3), -0.8, rng.uniform(0.4, 0.8), 0), plastic * rng.uniform(0.6, 1.6)
    )
    canvas.paint(oval(rng.uniform(-0.5, 0.5), 0, 0.12, 0.12), np.full(3, rng.uniform(0, 230)))


def _litter(canvas: Canvas, rng: Generator) -> None:
    tint = colour(rng.uniform(0.05, 0.25), rng.uniform(0, 0.6), rng.uniform(0.1, 0.55))
    for _ in range(rng.integers(1, 4)):
        path = np.cumsum(rng.normal(rng.uniform(-0.15, 0.15, 2), 0.1, (8, 2)), axis=0)
        canvas.paint(stroke((path - path.mean(0)).clip(-0.9, 0.9), int(rng.integers(2, 8))), tint)


def _scuff(canvas: Canvas, rng: Generator) -> None:
    tint = colour(rng.uniform(0, 0.15), rng.uniform(0, 0.5), rng.uniform(0.2, 0.6))
    spread = rng.uniform(0.1, 0.4)
    for _ in range(rng.integers(4, 30)):
        path = rng.normal(0, (spread, 0.35)) + np.cumsum(rng.normal(0, 0.04, (5, 2)), axis=0)
        canvas.paint(stroke(path.clip(-0.9, 0.9), int(rng.integers(1, 4))), tint, rng.uniform(0.2, 0.8))
