"""Invented moth species, drawn from a seed, for simulations that have no photos."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mothwatch.pipeline.simulation.canvas import SIDE, Canvas, X, Y, colour, mirrored, oval, polygon, stroke
from mothwatch.pipeline.simulation.chance import one_of
from mothwatch.pipeline.simulation.cutouts import Cutout

Outline = list[tuple[float, float]]
# The right half of each resting posture: hind wing, fore wing, and where the thorax lies.
POSTURES: tuple[tuple[Outline, Outline, float], ...] = (
    ([], [(0, -0.7), (0.16, -0.6), (0.68, 0.5), (0.25, 0.72), (0, 0.5)], -0.5),
    (
        [(0, -0.1), (0.62, 0.1), (0.5, 0.45), (0.1, 0.42)],
        [(0, -0.32), (0.5, -0.38), (0.95, -0.25), (0.7, 0.2), (0, 0.0)],
        -0.2,
    ),
    ([], [(0, -0.75), (0.18, -0.6), (0.36, 0.6), (0.1, 0.8), (-0.05, 0.7)], -0.55),
    ([(0, -0.1), (0.5, 0.2), (0.1, 0.3)], [(0, -0.45), (0.3, -0.3), (0.92, 0.3), (0.4, 0.3), (0, 0)], -0.3),
    ([], [(0, -0.75), (0.11, -0.6), (0.19, 0.7), (-0.03, 0.8)], -0.55),
    (
        [(0, -0.3), (0.55, -0.1), (0.3, 0.3), (0.17, 0.5), (0.26, 0.92), (0.1, 0.85), (0.03, 0.2)],
        [(0, -0.66), (0.55, -0.62), (0.92, -0.3), (0.6, -0.02), (0, -0.2)],
        -0.52,
    ),
)
EPITHETS = (
    "prima", "secunda", "tertia", "quarta", "quinta", "sexta",
    "septima", "octava", "nona", "decima", "undecima", "duodecima",
)  # fmt: skip
GOLDEN_TURN = 0.618


def invented_name(species: int) -> str:
    genus = ("Exemplum", "Fictum", "Simulacrum")[species % 3]
    return f"{genus} {EPITHETS[species] if species < len(EPITHETS) else f'numerus{species + 1}'}"


def drawn_specimens(species: int = 6, each: int = 8, seed: int = 0) -> list[Cutout]:
    """Another seed gives other specimens of the same species."""
    rng = np.random.default_rng(seed)
    return [draw_moth(number, rng) for number in range(species) for _ in range(each)]


def draw_moth(species: int, rng: Generator) -> Cutout:
    """`species` fixes posture, colours and markings; `rng` gives the specimen its small differences."""
    genes = np.random.default_rng([species, 1])
    hind, fore, thorax_y = POSTURES[species % len(POSTURES)]
    hue = species * GOLDEN_TURN if species % 2 else genes.uniform(0.03, 0.15)
    ground = colour(hue, genes.uniform(0.1, 0.65), genes.uniform(0.35, 0.92)) * rng.uniform(0.92, 1.08)
    dark = ground * genes.uniform(0.3, 0.7)
    wings = _wing_pattern(genes, rng, ground, thorax_y)

    canvas = Canvas()
    canvas.limbs(rng, dark, 2, rng.uniform(0.25, 0.45), 3, thorax_y)
    canvas.antennae(rng, dark, genes.uniform(0.15, 0.45), thorax_y - 0.2, rng.uniform(0.6, 1.5))
    canvas.paint(oval(0, thorax_y + 0.35, 0.08, 0.36), ground * 0.75)
    stretch = np.array([genes.uniform(0.85, 1.03) * rng.uniform(0.95, 1.02), 1])
    for outline, shade in ((hind, 1.08), (fore, 1.0)):
        if outline:
            corners = np.array(outline) + genes.normal(0, 0.025, (len(outline), 2))
            wing = mirrored(polygon(corners * stretch, 3))
            canvas.paint(np.roll(wing, 2, axis=0), dark, 0.5)
            canvas.paint(wing, wings * shade)
    canvas.paint(stroke([(0, thorax_y), (0, thorax_y + 0.5)]), dark, 0.6)
    canvas.paint(oval(0, thorax_y - 0.03, 0.11, 0.17), ground * genes.uniform(0.6, 1))
    canvas.paint(oval(0, thorax_y - 0.2, 0.06, 0.06), dark)
    return canvas.cutout(rng, "moth", invented_name(species), genes.uniform(0.03, 0.11))


def _wing_pattern(genes: Generator, rng: Generator, ground: NDArray, thorax_y: float) -> NDArray:
    radius, angle = np.hypot(X, Y - thorax_y), np.arctan2(np.abs(X), Y - thorax_y)
    inks = [ground * 0.25, ground * 0.6, np.full(3, 230), colour(genes.random(), 0.75, 0.85)]
    pattern = np.broadcast_to(ground, (SIDE, SIDE, 3)) * (1 + 0.05 * np.sin(angle * 45) * radius)[..., None]
    marks = []
    for _ in range(genes.integers(1, 5)):
        wave = genes.uniform(0, 0.04) * np.sin(angle * genes.uniform(6, 30))
        offset = radius + wave - genes.uniform(0.25, 1.15) - rng.normal(0, 0.01)
        marks.append(np.exp(-((offset / genes.uniform(0.015, 0.13)) ** 4)))
    for _ in range(genes.integers(1, 6)):
        x, y = genes.uniform(0.08, 0.55), thorax_y + genes.uniform(0, 0.9)
        marks.append(mirrored(oval(x, y, *genes.uniform(0.025, 0.09, 2) * rng.uniform(0.85, 1.15))))
    for mark in marks:
        pattern += (mark * genes.uniform(0.5, 0.95))[..., None] * (one_of(inks, genes) - pattern)
    return pattern
