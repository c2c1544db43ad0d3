"""Describes square crops: one embedding for the whole moth and its parts, and where those parts lie."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.captures.pictures import Pixels
from mothwatch.pipeline.vision.crops import squared
from mothwatch.pipeline.vision.findings import Box
from mothwatch.pipeline.vision.manifest import EncoderSettings, Weights, fingerprint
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
        batch = np.stack([np.rot90(squared(crop, self.side), quarter_turns) for crop in crops])
        whole, parts, shares = self._network(batch)
        cells = round(shares.shape[-1] ** 0.5)
        maps = np.rot90(shares.reshape(len(crops), -1, cells, cells), -quarter_turns, axes=(2, 3))
        embeddings = np.hstack([whole, parts]).astype(np.float16)
        return [
            Description(embedding, whole.shape[1], _part_boxes(own))
            for embedding, own in zip(embeddings, maps, strict=True)
        ]


def _part_boxes(maps: NDArray) -> tuple[Box, ...]:
    """Each part's largest patch of cells. A part that the crop does not show has no box."""
    boxes = []
    for shares in maps:
        count, _, patches, _ = cv2.connectedComponentsWithStats((shares > 0.5).astype(np.uint8))
        if count > 1:
            x, y, width, height = (patches[1 + patches[1:, 4].argmax(), :4] / len(shares)).tolist()
            boxes.append((x, y, x + width, y + height))
    return tuple(boxes)
