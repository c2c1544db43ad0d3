"""Moths that the photos do not show, made from those that they do."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from mothwatch.pipeline.captures.pictures import resized
from mothwatch.pipeline.simulation.camera import recolouring
from mothwatch.pipeline.simulation.cutouts import Cutout


def chimera(body: Cutout, wings: Cutout, rng: Generator) -> Cutout:
    """A moth of no species: one's outline with another's pattern, in foreign colours."""
    height, width = body.rgba.shape[:2]
    (x0, y0), (x1, y1) = wings.outline.min(axis=0), wings.outline.max(axis=0)
    inset = rng.uniform(0.15, 0.3) * np.array([x1 - x0, y1 - y0])
    pattern = wings.rgba[
        int(y0 + inset[1]) : int(y1 - inset[1] / 2), int(x0 + inset[0]) : int(x1 - inset[0]), :3
    ]
    pattern = resized(pattern[:: rng.choice((-1, 1))], width, height).astype(np.float32)
    if rng.random() < 0.15:
        pattern = 230 - pattern
    own = rng.uniform(0, 0.35)
    mixed = own * body.rgba[..., :3] + (1 - own) * pattern
    mixed = (mixed - mixed.mean()) * rng.uniform(0.9, 1.6) + mixed.mean()
    colours = recolouring(np.exp(rng.normal(-0.1, 0.4)), rng.normal(0, 0.4), np.exp(rng.normal(-0.1, 0.25)))
    rgb = cv2.transform(mixed.clip(0, 255).astype(np.uint8), colours)
    return replace(body, rgba=np.dstack([rgb, body.rgba[..., 3]]))


def with_legs(moth: Cutout, rng: Generator) -> Cutout:
    """Cutting out loses most legs, and a network would learn that whatever has long legs is no moth."""
    margin = int(0.12 * moth.length)
    rgba = np.pad(moth.rgba, ((margin, margin), (margin, margin), (0, 0)))
    outline = moth.outline + margin
    (x0, y0), (x1, y1) = outline.min(axis=0), outline.max(axis=0)
    legs = np.zeros(rgba.shape[:2], np.uint8)
    hip, reach = np.array([(x0 + x1) / 2, y0 + 0.25 * (y1 - y0)]), rng.uniform(0.13, 0.24) * moth.length
    for side in (-1, 1):
        for angle in (-1.3, -0.7, 0.1, 0.8):
            bends = angle + np.array([-0.2, 0.3]) + rng.normal(0, 0.25, 2)
            joints = np.cumsum([hip, *(reach * np.stack([side * np.cos(bends), np.sin(bends)], 1))], axis=0)
            thickness = 1 if angle < -1 else max(1, int(moth.length * rng.uniform(0.008, 0.02)))
            cv2.polylines(legs, [joints.astype(np.int32)], False, (255,), thickness, cv2.LINE_AA)
    bare = cv2.dilate(legs, np.ones((5, 5))) > rgba[..., 3]
    rgba[bare, :3] = np.multiply(cv2.mean(moth.rgba, moth.rgba[..., 3] // 200)[:3], rng.uniform(0.5, 1))
    rgba[..., 3] = np.maximum(rgba[..., 3], legs)
    return replace(moth, rgba=rgba, outline=outline)


def with_trimmings(moth: Cutout, rng: Generator) -> Cutout:
    """Feathered antennae, and perhaps tails. On a large moth either is the size of a small moth."""
    margin = int(0.55 * moth.length)
    rgba = np.pad(moth.rgba, ((margin, margin), (margin // 4, margin // 4), (0, 0)))
    outline = moth.outline + np.array([margin // 4, margin], np.float32)
    (x0, y0), (x1, y1) = outline.min(axis=0), outline.max(axis=0)
    middle, sides = (x0 + x1) / 2, np.array([-1, 1])
    plumes, tails = np.zeros((2, *rgba.shape[:2]), np.uint8)
    reach, splay = rng.uniform(0.05, 0.11) * moth.length, rng.uniform(0.2, 1.1)
    radii, opacity = (int(reach * rng.uniform(0.2, 0.45)), int(reach)), rng.uniform(110, 240)
    for turn in sides * splay:
        centre = (int(middle + reach * np.sin(turn)), int(y0 + 0.04 * moth.length - reach * np.cos(turn)))
        cv2.ellipse(plumes, centre, radii, np.degrees(turn), 0, 360, (opacity,), -1, cv2.LINE_AA)
    if rng.random() < 0.5:
        depths = y1 + moth.length * np.array([-0.25, 0, 0.15, 0.3]) * rng.uniform(0.6, 1.5)
        widths = moth.length * np.array([0.16, 0.05, 0.025, 0.035]) * rng.uniform(0.6, 1.3)
        for side in sides:
            spine = middle + side * moth.length * (0.06 + np.cumsum(rng.normal(0, 0.025, 4)))
            edge = [
                *zip(spine - widths, depths, strict=True),
                *zip((spine + widths)[::-1], depths[::-1], strict=True),
            ]
            cv2.fillPoly(tails, [np.array(edge, np.int32)], (255,), cv2.LINE_AA)
            outline = np.vstack([outline, edge])
    wing_colour = cv2.mean(moth.rgba, moth.rgba[..., 3] // 200)[:3]
    for mask, paint in ((tails, wing_colour), (plumes, rng.uniform(0.4, 1.2) * np.array([170, 140, 100]))):
        rgba[cv2.dilate(mask, np.ones((5, 5))) > rgba[..., 3], :3] = paint
        rgba[..., 3] = np.maximum(rgba[..., 3], mask)
    return replace(moth, rgba=rgba, outline=outline.astype(np.float32))
