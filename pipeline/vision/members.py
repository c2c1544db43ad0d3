"""The encoders of the published recipes. They run in torch, since saliency needs its gradients."""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.captures.pictures import Pixels
from mothwatch.pipeline.vision.crops import squared
from mothwatch.pipeline.vision.encoder import Description, Encoder, EncoderBlueprint
from mothwatch.pipeline.vision.manifest import Weights, weights_under
from mothwatch.pipeline.vision.runtime import Backend
from mothwatch.pipeline.vision.saliency import part_boxes, part_crops, turned_back

if TYPE_CHECKING:
    from mothwatch.pipeline.vision.member_network import MemberNetwork

SELECTOR = "selector"


def members_weights(members: Sequence[Weights]) -> Weights:
    return {f"{number}.{name}": array for number, own in enumerate(members) for name, array in own.items()}


class EnsembleEncoder(Encoder):
    """The features of each member, one after another, and no parts.

    Without weights of its own it has one member, the pretrained backbone.
    """

    def __init__(self, blueprint: EncoderBlueprint, backend: Backend) -> None:
        super().__init__(blueprint, backend)
        self._device = backend.device
        self.batch = 16 if backend.device == "cuda" else 4
        # Torch spreads one batch over every core.
        self._busy = threading.Lock()

    @cached_property
    def _members(self) -> list["MemberNetwork"]:
        from mothwatch.pipeline.vision.member_network import MemberNetwork

        settings, weights = self.blueprint.settings, self.blueprint.weights
        numbers = sorted({name.partition(".")[0] for name in weights} - {SELECTOR}, key=int)
        return [
            MemberNetwork(settings, own, self.blueprint.backbone_folder, self._device).requires_grad_(False)
            for own in [weights_under(weights, number) for number in numbers] or [{}]
        ]

    def describe(self, crops: Sequence[Pixels], quarter_turns: int = 0) -> list[Description]:
        squares = self._squares(crops, quarter_turns)
        with self._busy:
            embeddings = np.hstack([member.features(squares) for member in self._members])
        return [Description(embedding, len(embedding), ()) for embedding in embeddings.astype(np.float16)]

    def _squares(self, crops: Sequence[Pixels], quarter_turns: int) -> NDArray:
        return np.ascontiguousarray([np.rot90(squared(crop, self.side), quarter_turns) for crop in crops])


class SaliencyEncoder(EnsembleEncoder):
    """The first member describes the whole moth and finds its parts; the last describes those."""

    def describe(self, crops: Sequence[Pixels], quarter_turns: int = 0) -> list[Description]:
        squares, descriptions = self._squares(crops, quarter_turns), []
        for square, whole, boxes in zip(squares, *self.locate(squares), strict=True):
            with self._busy:
                parts = self._members[-1].features(part_crops(square, boxes)).mean(axis=0)
            unturned = tuple(map(tuple, turned_back(boxes, quarter_turns).tolist()))
            descriptions.append(Description(np.append(whole, parts).astype(np.float16), len(whole), unturned))
        return descriptions

    def locate(self, squares: NDArray) -> tuple[NDArray, list[NDArray]]:
        """Each square's features, and its parts' boxes as fractions of its side."""
        with self._busy:
            whole, maps = self._members[0].features_and_saliency(squares, self.blueprint.weights[SELECTOR])
        count = self.blueprint.settings.parts
        return whole, [part_boxes(own, square, count) for own, square in zip(maps, squares, strict=True)]
