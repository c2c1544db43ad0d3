"""Torchvision's SSD300 with one class, over a backbone from timm."""

from collections import OrderedDict
from pathlib import Path
from typing import Any

import timm
import torch
from numpy.typing import NDArray
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn
from torchvision.models.detection.anchor_utils import DefaultBoxGenerator
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.ssd import SSD, SSDFeatureExtractorVGG
from torchvision.models.vgg import cfgs, make_layers

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.backbones import Normalise, as_tensors, pretrained_backbone
from mothwatch.pipeline.vision.boxes import centres
from mothwatch.pipeline.vision.manifest import DetectorSettings, Weights
from mothwatch.pipeline.vision.ssd import WINDOW

# VGG's layers up to its third pooling, which are half of the work and need no teaching.
FROZEN_VGG_LAYERS = 17
STRIDES = (8, 16, 32)


class SsdNetwork(nn.Module):
    anchors: Tensor

    def __init__(self, settings: DetectorSettings, weights: Weights, folder: Path | None = None) -> None:
        """Without `weights` it starts from the pretrained backbone."""
        super().__init__()
        self.normalise = Normalise(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
        is_vgg = settings.backbone.split(".")[0] == "vgg16"
        maps = (_vgg_maps if is_vgg else _OtherMaps)(settings.backbone, folder, pretrained=not weights)
        default_boxes = DefaultBoxGenerator(
            [[2], [2, 3], [2, 3], [2, 3], [2], [2]],
            scales=[0.07, 0.15, 0.33, 0.51, 0.69, 0.87, 1.05],
            steps=[8, 16, 32, 64, 100, 300],
        )
        self.ssd = SSD(maps, default_boxes, (WINDOW, WINDOW), num_classes=2).eval()
        blank = torch.zeros(1, 3, WINDOW, WINDOW)
        with torch.no_grad():
            (anchors,) = default_boxes(ImageList(blank, [(WINDOW, WINDOW)]), list(maps(blank).values()))
        self.register_buffer("anchors", anchors, persistent=False)
        if weights:
            self.load_state_dict(as_tensors(weights))
            return
        # Nearly every anchor is background, and a short training should not be spent on learning that.
        with torch.no_grad():
            for layer in self.ssd.head.modules():
                if isinstance(layer, nn.Conv2d):
                    layer.weight.normal_(std=0.002)
            for layer in self.ssd.head.classification_head.module_list:
                layer.bias[0::2] = 3

    def outputs(self, pixels: Tensor) -> dict[str, Tensor]:
        maps = self.ssd.backbone(self.normalise(pixels))
        return {name: values.float() for name, values in self.ssd.head(list(maps.values())).items()}

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each anchor: the logits, the offset of the box's centre, and the box's extent.

        The centre itself is left to the caller, since bfloat16 would round it to two pixels.
        """
        outputs = self.outputs(pixels)
        shifts = outputs["bbox_regression"] / torch.tensor(self.ssd.box_coder.weights, device=pixels.device)
        extent = self.anchors[:, 2:] - self.anchors[:, :2]
        return outputs["cls_logits"], shifts[..., :2] * extent, shifts[..., 2:].clamp(max=4).exp() * extent

    def anchor_centres(self) -> NDArray:
        return centres(self.anchors.cpu().numpy())


def _vgg_maps(name: str, folder: Path | None, pretrained: bool) -> nn.Module:
    layers = make_layers(cfgs["D"])
    if pretrained:
        layers.load_state_dict(pretrained_backbone(name, folder).features.state_dict())
    layers[:FROZEN_VGG_LAYERS].requires_grad_(False)
    return SSDFeatureExtractorVGG(layers, highres=False)


class _OtherMaps(nn.Module):
    """Three maps of any convolutional backbone and three coarser ones, of the sizes that VGG's have."""

    def __init__(self, name: str, folder: Path | None, pretrained: bool) -> None:
        super().__init__()
        backbone: Any = (
            pretrained_backbone(name, folder, features_only=True, out_indices=3)
            if pretrained
            else timm.create_model(name, features_only=True, out_indices=3)
        )
        if tuple(backbone.feature_info.reduction()) != STRIDES:
            raise MothwatchError(f"ssd300 needs a convolutional backbone such as vgg16, not {name}")
        self.backbone = backbone
        widths = (backbone.feature_info.channels()[-1], 256, 256)
        self.extra = nn.ModuleList(
            nn.Sequential(nn.Conv2d(width, 128, 1), nn.ReLU(), nn.Conv2d(128, 256, 3, *step), nn.ReLU())
            for width, step in zip(widths, ((2, 1), (1, 0), (1, 0)), strict=True)
        )

    def forward(self, pictures: Tensor) -> dict[str, Tensor]:
        maps = self.backbone(pictures)
        for block in self.extra:
            maps.append(block(maps[-1]))
        return OrderedDict((str(level), own) for level, own in enumerate(maps))
