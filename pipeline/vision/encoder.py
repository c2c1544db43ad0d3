"""Describes square crops: one embedding for the whole moth and its parts, and where those parts lie."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isqrt
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.captures.pictures import Pixels
from mothwatch.pipeline.vision.crops import squared
from mothwatch.pipeline.vision.findings import Box
from mothwatch.pipeline.vision.manifest import EncoderSettings, Weights, fingerprint
from mothwatch.pipeline.vision.patches import telling_patches
from mothwatch.pipeline.vision.runtime import Backend, Network


@dataclass(frozen=True)
class EncoderBlueprint:
    settings: EncoderSettings
    weights: Weights
    backbone_folder: Path | None = None

    def __call__(self) -> Any:
        from mothwatch.pipeline.vision.encoder_network import EncoderNetwork

        return EncoderNetwork(self.settings, self.weights, self.backbone_folder)


@dataclass(frozen=True)
class Description:
    embedding: NDArray[np.float16]
    """The whole moth's features, then the parts'."""
    whole_length: int
    parts: tuple[Box, ...]


class Encoder:
    def __init__(self, blueprint: EncoderBlueprint, backend: Backend) -> None:
        self.blueprint = blueprint
        self.side = blueprint.settings.side
        self.fingerprint = fingerprint(blueprint.settings, blueprint.weights)
        self._network = Network(blueprint, self.fingerprint, backend, self.side)
        self.batch = 64 if backend.device == "cuda" else 4

    def describe(self, crops: Sequence[Pixels], quarter_turns: int = 0) -> list[Description]:
        """One batch; thread-safe. The network sees the crops turned, but parts are given unturned."""
        squares = np.stack([np.rot90(squared(crop, self.side), quarter_turns) for crop in crops])
        return [
            Description(
                np.append(whole, parts).astype(np.float16),
                len(whole),
                _part_boxes(np.rot90(_on_grid(shares), -quarter_turns, axes=(1, 2))),
            )
            for whole, parts, shares in self._outputs(squares)
        ]

    def _outputs(self, squares: NDArray) -> Iterable[tuple[NDArray, ...]]:
        """Only squares with as many telling patches share a pass, so none depends on its batch."""
        if not (across := self.blueprint.settings.patches_across):
            return zip(*self._network(squares), strict=True)
        kept, outputs = [telling_patches(square, across) for square in squares], {}
        for count in set(map(len, kept)):
            rows = [row for row, own in enumerate(kept) if len(own) == count]
            group = self._network(squares[rows], np.stack([kept[row] for row in rows]))
            for row, whole, parts, shares in zip(rows, *group, strict=True):
                everywhere = np.zeros((len(shares), across**2), np.float32)
                everywhere[:, kept[row]] = shares
                outputs[row] = whole, parts, everywhere
        return (outputs[row] for row in range(len(squares)))


def _on_grid(shares: NDArray) -> NDArray:
    return shares.reshape(len(shares), isqrt(shares.shape[1]), -1)


def _part_boxes(maps: NDArray) -> tuple[Box, ...]:
    """Each part's largest patch of cells. A part that the crop does not show has no box."""
    boxes = []
    for shares in maps:
        count, _, patches, _ = cv2.connectedComponentsWithStats((shares > 0.5).astype(np.uint8))
        if count > 1:
            x, y, width, height = (patches[1 + patches[1:, 4].argmax(), :4] / len(shares)).tolist()
            boxes.append((x, y, x + width, y + height))
    return tuple(boxes)
