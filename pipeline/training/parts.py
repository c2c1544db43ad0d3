"""Finds a moth's parts without part labels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import normalize

from mothwatch.pipeline.training.views import Subject, station_view
from mothwatch.pipeline.vision.backbones import pretrained_backbone
from mothwatch.pipeline.vision.crops import LARGEST_CROP, squared
from mothwatch.pipeline.vision.encoder import EncoderBlueprint
from mothwatch.pipeline.vision.encoder_network import (
    EncoderNetwork,
    checksum,
    sized_backbone,
    takes_any_patches,
)
from mothwatch.pipeline.vision.manifest import EncoderSettings

GROUND_PROTOTYPES = 4


def untouched(backbone: str, folder: Path | None) -> EncoderBlueprint:
    """A pretrained backbone as it is, fed as it was trained, but with no more pixels than a crop has."""
    configuration = pretrained_backbone(backbone, folder).pretrained_cfg
    side = configuration["input_size"][1]
    if side > LARGEST_CROP and "vit_" in backbone:
        side = EncoderSettings().side
    elif not configuration.get("fixed_input_size"):
        side = min(side, LARGEST_CROP)
    settings = EncoderSettings(
        backbone=backbone, side=side, mean=configuration["mean"], std=configuration["std"]
    )
    sum_of_weights = checksum(sized_backbone(settings, folder, {}))
    return EncoderBlueprint(settings.model_copy(update={"checksum": sum_of_weights}), {}, folder)


def with_parts_found(
    backbone: str, folder: Path | None, sample: Sequence[Subject], device: str
) -> EncoderBlueprint:
    settings = untouched(backbone, folder).settings
    network, side = EncoderNetwork(settings, {}, folder), settings.side
    rng = np.random.default_rng(0)
    crops = [
        squared(view, side) for subject in sample for view in (subject.photo, station_view(subject, rng))
    ]
    prototypes = find_prototypes(network, np.stack(crops), device)
    if takes_any_patches(network.backbone):
        settings = settings.model_copy(update={"patches_across": network.backbone.patch_embed.grid_size[0]})
    return EncoderBlueprint(settings, {"prototypes": prototypes.astype(np.float16)}, folder)


def find_prototypes(network: EncoderNetwork, crops: NDArray, device: str) -> NDArray:
    """Cluster the patches that show a moth into parts, and the others into kinds of ground.

    A crop's middle is nearly always moth and its corners nearly always ground, which tells the two apart.
    """
    network.to(device).eval()
    with torch.inference_mode():
        batches = torch.from_numpy(crops).to(device).split(16)
        patches = torch.cat([network.describe(batch)[1] for batch in batches]).cpu().numpy()
    grid = np.linspace(-1, 1, round(patches.shape[1] ** 0.5))
    radius = np.tile(np.hypot(grid, grid[:, None]).ravel(), len(patches))
    patches = normalize(patches.reshape(len(radius), -1))
    middle, corner = radius <= np.quantile(radius, 0.12), radius >= np.quantile(radius, 0.85)
    on_moth = (
        RidgeClassifier(alpha=10).fit(patches[middle | corner], middle[middle | corner]).predict(patches)
    )
    groups = ((patches[on_moth], network.part_count), (patches[~on_moth], GROUND_PROTOTYPES))
    return np.concatenate(
        [KMeans(count, random_state=0).fit(group).cluster_centers_ for group, count in groups]
    )
