"""What lamps, lenses and sensors do to a scene."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from mothwatch.pipeline.captures.pictures import Pixels, decode, encode_jpeg
from mothwatch.pipeline.simulation.canvas import noise

GREY = np.tile([0.3, 0.59, 0.11], (3, 1))


def recolouring(saturation: float = 1, hue_turn: float = 0, gain: float = 1, paling: float = 0) -> NDArray:
    """A 3×4 affine map of RGB. `hue_turn` is in radians; `paling` mixes that share of white in."""
    turn = cv2.Rodrigues(np.full(3, hue_turn / np.sqrt(3)))[0]
    linear = turn @ (saturation * np.eye(3) + (1 - saturation) * GREY) * gain * (1 - paling)
    return np.column_stack([linear, np.full(3, 235 * paling)])


def photographed(scene: Pixels, rng: Generator, harshness: float = 1) -> Pixels:
    """The scene through a random station's light and camera. A `harshness` of 0 is a good one's."""
    height, width = scene.shape[:2]
    cast = np.exp(rng.normal(0, 0.2 if rng.random() < 0.25 else 0.05, 3) * harshness)
    exposure = np.exp(rng.uniform(-0.5, 0.17) * harshness)
    light = np.exp(rng.uniform(0, 0.22) * harshness * noise(rng, height, width, 2, 2)) * exposure
    tint = cast / cast.max() ** 0.7
    lit = cv2.multiply(scene, cv2.merge([light * np.float32(share) for share in tint]), dtype=cv2.CV_8U)

    levels = np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.22) * harshness)
    levels += rng.uniform(-0.3, 0.9) * harshness * (levels**2 * (3 - 2 * levels) - levels)
    haze = 0.2 * harshness * rng.random() ** 3
    lit = cv2.LUT(lit, ((levels * (1 - haze) + haze) * 255).clip(0, 255).astype(np.uint8))
    lit = cv2.transform(
        lit, recolouring(np.exp(rng.normal(0.05, 0.25) * harshness), rng.normal(0, 0.08) * harshness)
    )

    if rng.random() < 0.55:
        lit = cv2.GaussianBlur(lit, (0, 0), 0.3 + 1.2 * harshness * rng.random() ** 2)
    grain = rng.standard_normal((height, width), np.float32) * np.float32(
        1 + 5 * harshness * rng.random() ** 3
    )
    lit = cv2.add(lit, cv2.merge([grain] * 3), dtype=cv2.CV_8U)
    if rng.random() < 0.4:
        # Webcams sharpen hard, which rings every edge and turns the sheet's texture into scribble.
        amount, radius = 3.5 * harshness * rng.random() ** 2, rng.uniform(0.7, 2.2)
        lit = cv2.addWeighted(lit, 1 + amount, cv2.GaussianBlur(lit, (0, 0), radius), -amount, 0)
    jpeg = encode_jpeg(np.asarray(lit, np.uint8), int(95 - 55 * harshness * rng.random()))
    return decode(jpeg).pixels.copy()
