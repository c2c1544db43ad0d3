"""The classifier's network: a backbone that describes the whole moth and each of its parts."""

from pathlib import Path
from typing import Any, TypeGuard

import timm
import torch
from timm.models import VisionTransformer
from torch import Tensor, nn
from torch.nn.functional import normalize

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.backbones import Normalise, as_tensors, pretrained_backbone
from mothwatch.pipeline.vision.manifest import EncoderSettings, Weights

LAST_BLOCKS = 4
PART_SHARPNESS = 20.0


def checksum(backbone: nn.Module) -> float:
    return float(torch.stack([weight.detach().abs().mean() for weight in backbone.parameters()]).mean())


def takes_any_patches(backbone: nn.Module) -> TypeGuard[VisionTransformer]:
    return isinstance(backbone, VisionTransformer) and backbone.has_class_token


def sized_backbone(settings: EncoderSettings, folder: Path | None, weights: Weights) -> Any:
    """With all of its `weights` given it needs no download; with none it is the pretrained one."""
    if weights and folder is None:
        backbone = timm.create_model(settings.backbone, num_classes=0)
    else:
        backbone = pretrained_backbone(settings.backbone, folder, num_classes=0)
    if isinstance(backbone, VisionTransformer):
        backbone.set_input_size(img_size=(settings.side, settings.side))
    if weights:
        backbone.load_state_dict(as_tensors(weights))
    elif settings.checksum and abs(checksum(backbone) / settings.checksum - 1) > 1e-3:
        raise MothwatchError(
            f"the weights found for {settings.backbone} are not those this model was made with"
        )
    return backbone


class EncoderNetwork(nn.Module):
    """Each patch of the picture goes to the prototype it resembles most: a part's, or one of the ground's.

    `weights` holds those prototypes, parts first, and any low-rank changes to the backbone's layers.
    """

    def __init__(self, settings: EncoderSettings, weights: Weights, folder: Path | None = None) -> None:
        super().__init__()
        self.part_count = settings.parts
        self.further_examples = (torch.arange(4).view(2, 2),) if settings.patches_across else ()
        self.normalise = Normalise(settings.mean, settings.std)
        self.backbone = sized_backbone(settings, folder, {}).requires_grad_(False)
        tensors = as_tensors(weights)
        self.prototypes = nn.Parameter(tensors.get("prototypes", torch.empty(0)))
        for name, layer in self.backbone.named_modules():
            if f"{name}.up" in tensors:
                layer.weight += tensors[f"{name}.up"] @ tensors[f"{name}.down"]

    def forward(self, pixels: Tensor, kept: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """Unit vectors for the whole and for the parts together, and each patch's share in each part."""
        whole, patches = self.describe(pixels, kept)
        likeness = normalize(patches, dim=-1) @ normalize(self.prototypes, dim=-1).T
        shares = (PART_SHARPNESS * likeness).softmax(dim=-1)[..., : self.part_count].transpose(1, 2)
        parts = normalize((shares + 1e-4) @ patches, dim=-1)
        return normalize(whole, dim=-1), normalize(parts.flatten(1), dim=-1), shares

    def describe(self, pixels: Tensor, kept: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """One vector for each picture, and one for each patch: those `kept`, or else all, row by row."""
        backbone, pictures = self.backbone, self.normalise(pixels)
        if takes_any_patches(backbone):
            return _class_tokens_and_patches(backbone, pictures, kept)
        features = backbone.forward_features(pictures)
        whole = backbone.forward_head(features, pre_logits=True)
        if features.ndim == 3:
            return whole, features[:, getattr(backbone, "num_prefix_tokens", 0) :]
        channels_last = getattr(backbone, "output_fmt", "NCHW") == "NHWC"
        return whole, features.flatten(1, 2) if channels_last else features.flatten(2).transpose(1, 2)


def _class_tokens_and_patches(backbone: Any, pictures: Tensor, kept: Tensor | None) -> tuple[Tensor, Tensor]:
    """timm's own pass can drop patches only at random."""
    tokens, prefix = backbone._pos_embed(backbone.patch_embed(pictures)), backbone.num_prefix_tokens
    if kept is not None:
        patches = tokens.gather(1, (prefix + kept)[..., None].expand(-1, -1, tokens.shape[-1]))
        tokens = torch.cat([tokens[:, :prefix], patches], dim=1)
    tokens, class_tokens = backbone.norm_pre(tokens), []
    for block in backbone.blocks:
        tokens = block(tokens)
        class_tokens.append(tokens[:, 0])
    whole = torch.cat([backbone.norm(token) for token in class_tokens[-LAST_BLOCKS:]], dim=1)
    return whole, backbone.norm(tokens[:, prefix:])
