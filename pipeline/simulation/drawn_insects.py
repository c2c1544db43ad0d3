"""Drawn visitors that are not moths. Photos of lacewings, caddisflies and spiders on a sheet are scarce."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mothwatch.pipeline.simulation.canvas import Canvas, colour, mirrored, oval, polygon, stroke
from mothwatch.pipeline.simulation.chance import one_of
from mothwatch.pipeline.simulation.cutouts import Cutout


def draw_insect(rng: Generator) -> Cutout:
    painters = (_beetle, _beetle, _fly, _wasp, _lacewing, _lacewing, _caddisfly, _spider, _hopper)
    canvas = Canvas()
    painter = one_of(painters, rng)
    painter(canvas, rng)
    return canvas.cutout(rng, "other_insect", painter.__name__.strip("_"), rng.uniform(0.02, 0.08))


def _chitin(rng: Generator, lightest: float = 0.55) -> NDArray:
    return colour(rng.uniform(0, 0.13), rng.uniform(0.2, 0.8), 0.06 + (lightest - 0.06) * rng.random() ** 2)


def _clear_wings(
    canvas: Canvas, rng: Generator, tint: NDArray, y: float, length: float, splay: float
) -> None:
    width, opacity = length * rng.uniform(0.2, 0.36), rng.uniform(0.12, 0.4)
    for side in (-1, 1):
        turn = side * splay + rng.normal(0, 0.04)
        wing = oval(np.sin(turn) * length, y + np.cos(turn) * length, width, length, -turn)
        canvas.paint(wing, tint, opacity)
        for vein in turn + np.linspace(-0.2, 0.2, 4):
            tip = (2 * length * np.sin(vein), y + 2 * length * np.cos(vein))
            canvas.paint(wing * stroke([(0, y), tip], 1), tint * 0.6, 0.35)


def _beetle(canvas: Canvas, rng: Generator) -> None:
    shell, width = _chitin(rng, 0.65), rng.uniform(0.15, 0.4)
    canvas.limbs(rng, shell * 0.7, 3, width + rng.uniform(0.1, 0.45), int(rng.integers(2, 5)), -0.05)
    canvas.antennae(rng, shell * 0.7, rng.uniform(0.1, 0.6), -0.55, rng.uniform(0.5, 1.4))
    canvas.paint(oval(0, -0.52, width * 0.45, 0.11), shell * 0.6)
    canvas.paint(oval(0, -0.32, width * rng.uniform(0.6, 0.9), 0.17), shell * rng.uniform(0.5, 1.2))
    canvas.paint(polygon([(-width, -0.25), (width, -0.25), (width, 0.3), (0, 0.75), (-width, 0.3)], 4), shell)
    canvas.paint(stroke([(0, -0.2), (0, 0.6)], 1), shell * 0.4)
    for _ in range(rng.integers(0, 4)):
        gleam = oval(rng.uniform(-0.6, 0.6) * width, rng.uniform(-0.35, 0.2), 0.025, rng.uniform(0.03, 0.15))
        canvas.paint(gleam, (235, 235, 240), rng.uniform(0.2, 0.7))


def _fly(canvas: Canvas, rng: Generator) -> None:
    body, girth = _chitin(rng), rng.uniform(0.04, 0.17)
    canvas.limbs(rng, body, 3, 0.45 + (0.17 - girth) * 5, 1 + int(girth > 0.1), -0.2)
    canvas.paint(oval(0, 0.15, girth, 0.33), body * 1.2)
    _clear_wings(canvas, rng, body * 0.5 + 70, -0.22, rng.uniform(0.28, 0.4), rng.uniform(0.05, 1.3))
    canvas.paint(oval(0, -0.22, girth + 0.02, 0.15), body)
    canvas.paint(oval(0, -0.4, girth * 0.9, 0.06), _chitin(rng))


def _wasp(canvas: Canvas, rng: Generator) -> None:
    body, girth = _chitin(rng, 0.8), rng.uniform(0.05, 0.13)
    canvas.limbs(rng, body, 3, rng.uniform(0.45, 0.8), 2, -0.2)
    canvas.antennae(rng, body, rng.uniform(0.25, 0.6), -0.5, rng.uniform(0.3, 1))
    canvas.paint(stroke([(0, -0.45), (0, 0.3)], 6), body)
    for y, along in ((-0.5, 0.07), (-0.24, 0.15), (0.35, rng.uniform(0.18, 0.33))):
        canvas.paint(oval(0, y, girth, along), body * rng.uniform(0.7, 1.2))
    if rng.random() < 0.8:
        _clear_wings(canvas, rng, body * 0.6 + 60, -0.28, rng.uniform(0.3, 0.48), rng.uniform(0, 0.7))


def _lacewing(canvas: Canvas, rng: Generator) -> None:
    body = colour(rng.uniform(0.08, 0.3), rng.uniform(0.2, 0.65), rng.uniform(0.35, 0.75))
    canvas.limbs(rng, body, 2, 0.25, 1, -0.4)
    canvas.antennae(rng, body, rng.uniform(0.3, 0.55), -0.6, rng.uniform(0.2, 0.8))
    canvas.paint(oval(0, -0.12, rng.uniform(0.035, 0.06), 0.48), body * 0.8)
    _clear_wings(canvas, rng, body * 0.7 + 30, -0.45, rng.uniform(0.5, 0.66), rng.uniform(0, 0.13))
    canvas.paint(mirrored(oval(0.04, -0.6, 0.025, 0.025)), body * 0.4)


def _caddisfly(canvas: Canvas, rng: Generator) -> None:
    wing, width = _chitin(rng, 0.6) + 15, rng.uniform(0.09, 0.17)
    canvas.limbs(rng, wing, 3, rng.uniform(0.4, 0.55), 2, -0.12)
    canvas.antennae(rng, wing * 0.7, rng.uniform(0.55, 0.7), -0.32, rng.uniform(0.05, 0.35))
    canvas.paint(mirrored(polygon([(0, -0.25), (0.06, -0.2), (width, 0.55), (0, 0.92)], 3)), wing, 0.9)
    canvas.paint(stroke([(0, -0.2), (0, 0.8)]), wing * 0.5)
    canvas.paint(oval(0, -0.26, 0.055, 0.08), wing * 0.6)


def _spider(canvas: Canvas, rng: Generator) -> None:
    body, girth = _chitin(rng, 0.7), rng.uniform(0.07, 0.2)
    canvas.limbs(rng, body, 4, rng.uniform(0.6, 1), int(girth * 25), -0.1)
    canvas.paint(oval(0, -0.1, girth * 0.75, girth * 0.9), body)
    canvas.paint(oval(0, girth * 1.7 - 0.1, girth, girth * rng.uniform(1, 1.5)), body * rng.uniform(0.7, 1.4))


def _hopper(canvas: Canvas, rng: Generator) -> None:
    body = colour(rng.uniform(0.05, 0.3), rng.uniform(0.4, 0.8), rng.uniform(0.25, 0.7))
    canvas.limbs(rng, body, 2, 0.45, 3, -0.35)
    canvas.antennae(rng, body, rng.uniform(0.2, 0.6), -0.58, 0.5)
    knee = (rng.uniform(0.25, 0.45), rng.uniform(0.3, 0.6))
    canvas.paint(mirrored(stroke([(0.05, -0.15), knee], 8)), body, body=False)
    canvas.paint(mirrored(stroke([knee, (knee[0] + 0.15, rng.uniform(-0.1, 0.9))])), body * 0.7, body=False)
    canvas.paint(oval(0, 0.05, rng.uniform(0.09, 0.16), 0.62), body)
    canvas.paint(oval(0, -0.5, 0.09, 0.12), body * 0.8)
