"""The detector's network: a small backbone and a feature pyramid that mark each thing's centre."""

from typing import Any

import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.layers import ConvNormAct, SeparableConvNormAct
from torch import Tensor, nn

from mothwatch.pipeline.vision.backbones import Normalise, as_tensors, pretrained_backbone
from mothwatch.pipeline.vision.findings import KINDS
from mothwatch.pipeline.vision.manifest import DetectorSettings, Weights

WIDTH = 64
LOOK_LENGTH = 32
SHAPE_LENGTH = 5


class DetectorNetwork(nn.Module):
    """Gives four maps at an eighth of the picture's size: centre logit, kind logits, shape and look."""

    def __init__(self, settings: DetectorSettings, weights: Weights | None = None) -> None:
        """Without `weights` it starts from the pretrained backbone."""
        super().__init__()
        self.normalise = Normalise(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        create = timm.create_model if weights else pretrained_backbone
        backbone: Any = create(settings.backbone, features_only=True, out_indices=(2, 3, 4))
        self.backbone = backbone
        self.laterals = nn.ModuleList(ConvNormAct(count, WIDTH) for count in backbone.feature_info.channels())
        # Dilation lets a cell see a whole moth a third of the frame wide.
        self.context = nn.Sequential(*(ConvNormAct(WIDTH, WIDTH, 3, dilation=step) for step in (1, 3)))
        self.middle = ConvNormAct(WIDTH, WIDTH, 3)
        self.fine = nn.Sequential(
            SeparableConvNormAct(WIDTH, WIDTH, 3), SeparableConvNormAct(WIDTH, WIDTH, 3)
        )
        self.lengths = (1, len(KINDS), SHAPE_LENGTH, LOOK_LENGTH)
        self.outputs = nn.Conv2d(WIDTH, sum(self.lengths), 1)
        nn.init.normal_(self.outputs.weight, std=0.01)
        self.outputs.bias = nn.Parameter(torch.tensor([-4.0] + [0.0] * (sum(self.lengths) - 1)))
        if weights:
            self.load_state_dict(as_tensors(weights))

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        maps = self.backbone(self.normalise(pixels))
        fine, middle, coarse = (lateral(level) for lateral, level in zip(self.laterals, maps, strict=True))
        middle = self.middle(middle + _doubled(coarse + self.context(coarse)))
        return tuple(self.outputs(self.fine(fine + _doubled(middle))).split(self.lengths, dim=1))


def _doubled(level: Tensor) -> Tensor:
    return nn.functional.interpolate(level, scale_factor=2.0, mode="bilinear")
