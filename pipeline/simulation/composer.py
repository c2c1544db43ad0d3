"""The scene composer: pastes cut-outs on a sheet and knows their true boxes."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.captures.pictures import Pixels, fitted
from mothwatch.pipeline.simulation.cutouts import Cutout
from mothwatch.pipeline.vision.findings import Box


@dataclass(frozen=True)
class Placement:
    cutout: Cutout
    x: float
    y: float
    length: float
    """Of wings and body, in the scene's pixels."""
    degrees: float = 0
    stretch: float = 1
    """Width against length. A negative one mirrors."""

    @property
    def matrix(self) -> NDArray:
        """From the cut-out's pixels to the scene's."""
        cos, sin = np.cos(np.radians(self.degrees)), np.sin(np.radians(self.degrees))
        linear = (
            np.array([[cos * self.stretch, -sin], [sin * self.stretch, cos]])
            * self.length
            / self.cutout.length
        )
        return np.column_stack([linear, (self.x, self.y) - linear @ self.cutout.centre])

    @property
    def box(self) -> Box:
        outline = cv2.transform(self.cutout.outline[None], self.matrix)[0]
        (x0, y0), (x1, y1) = outline.min(axis=0).tolist(), outline.max(axis=0).tolist()
        return x0, y0, x1, y1

    @property
    def size(self) -> float:
        """The square root of the area covered."""
        return float(np.sqrt(self.cutout.area * abs(self.stretch)) * self.length / self.cutout.length)


@dataclass(frozen=True)
class Finish:
    """How one pasted thing differs from its cut-out."""

    recolouring: NDArray | None = None
    """A 3×4 affine map of RGB."""
    shadow: float = 0.15
    shadow_offset: tuple[float, float] = (0.01, 0.025)
    """In lengths of the thing."""
    blur: float = 0


def paste(scene: Pixels, placement: Placement, finish: Finish = Finish()) -> None:
    rgba, matrix = placement.cutout.rgba, placement.matrix
    zoom = placement.length / placement.cutout.length
    if zoom < 0.7:
        # Warping alone would alias, so shrink by area first.
        small = fitted(rgba, max(4, round(max(rgba.shape[:2]) * zoom * 1.3)))
        step = np.array(rgba.shape[1::-1]) / small.shape[1::-1]
        matrix = np.column_stack([matrix[:, :2] * step, matrix[:, 2] + matrix[:, :2] @ (step - 1) / 2])
        rgba = small
    reach = 0.3 * placement.length + 3
    x0, y0, x1, y1 = (np.array(placement.box) + np.array([-reach, -reach, reach, reach])).astype(int)
    x0, y0 = max(x0, 0), max(y0, 0)
    region = scene[y0 : max(y1, 0), x0 : max(x1, 0)]
    if not region.size:
        return
    extent = (region.shape[1], region.shape[0])
    patch = cv2.warpAffine(rgba, matrix - [[0, 0, x0], [0, 0, y0]], extent)
    if finish.blur:
        patch = cv2.GaussianBlur(patch, (0, 0), finish.blur)
    rgb, alpha = cv2.cvtColor(patch, cv2.COLOR_RGBA2RGB), patch[..., 3].astype(np.float32) / 255
    if finish.recolouring is not None:
        rgb = cv2.transform(rgb, finish.recolouring)
    shift = np.column_stack([np.eye(2), np.multiply(finish.shadow_offset, placement.length)])
    softness = (int(placement.length * 0.04) * 2 + 1,) * 2
    light = 1 - finish.shadow * cv2.blur(cv2.warpAffine(alpha, shift, extent), softness)
    shaded = cv2.multiply(region, cv2.merge([light] * 3), dtype=cv2.CV_8U)
    region[:] = cv2.blendLinear(rgb, shaded, alpha, 1 - alpha)
