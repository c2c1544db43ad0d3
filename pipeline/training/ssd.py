"""Trains SSD300 on the scenes that the default detector learns from. All but moths is background."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn
from torchvision.ops import box_iou

from mothwatch.pipeline.captures.pictures import resized
from mothwatch.pipeline.training.detection import LEAST_VISIBLE_SHARE, scene_pair
from mothwatch.pipeline.training.loop import Schedule, descend
from mothwatch.pipeline.training.progress import Progress
from mothwatch.pipeline.training.scenes import Props, Scene
from mothwatch.pipeline.vision.backbones import as_weights
from mothwatch.pipeline.vision.boxes import clipped, extents
from mothwatch.pipeline.vision.findings import KINDS
from mothwatch.pipeline.vision.manifest import DetectorSettings, SsdSettings
from mothwatch.pipeline.vision.ssd import ANCHOR_CENTRES, WINDOW, SsdBlueprint
from mothwatch.pipeline.vision.ssd_network import SsdNetwork

RATE, RATE_BATCH = 2e-4, 4
MOST_BOXES = 300
MOTH, IGNORED = 1, 2
IGNORED_IOU = 0.3


def train_ssd(
    settings: SsdSettings,
    folder: Path | None,
    props: Props,
    boxed: Sequence[Scene],
    schedule: Schedule,
    progress: Progress,
) -> SsdBlueprint:
    """`boxed` frames are at the scale of the default detector, as composed scenes are."""
    torch.manual_seed(schedule.seed)
    network = SsdNetwork(settings, {}, folder)
    learner = _Learner(network).to(memory_format=torch.channels_last)
    side = round(WINDOW * DetectorSettings().side / settings.side)
    descend(learner, partial(_sample, props, boxed, side), schedule, progress, "Training SSD300")
    return SsdBlueprint(
        settings, as_weights(network.state_dict()) | {ANCHOR_CENTRES: network.anchor_centres()}
    )


def _sample(props: Props, boxed: Sequence[Scene], side: int, rng: Generator) -> tuple[NDArray, ...]:
    scene = scene_pair(props, boxed, side, rng)[0]
    visible = clipped(scene.boxes, side, side) * WINDOW / side
    is_moth = scene.kinds == KINDS.index("moth")
    roles = np.where(is_moth & (scene.visible_shares >= LEAST_VISIBLE_SHARE), MOTH, IGNORED)
    rows = np.flatnonzero((is_moth | (scene.kinds < 0)) & (extents(visible).min(axis=1) >= 2))[:MOST_BOXES]
    spare = (0, MOST_BOXES - len(rows))
    boxes = np.pad(visible[rows].astype(np.float32), (spare, (0, 0)))
    return resized(scene.pixels, WINDOW, WINDOW), boxes, np.pad(roles[rows], spare)


class _Learner(nn.Module):
    def __init__(self, network: SsdNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor, boxes: Tensor, roles: Tensor) -> Tensor:
        ssd, anchors, outputs = self.network.ssd, self.network.anchors, self.network.outputs(pixels)
        targets, matches, excused = [], [], []
        for own, role in zip(boxes, roles, strict=True):
            moths = own[role == MOTH]
            none = torch.full_like(anchors[:, 0], -1, dtype=torch.int64)
            matches.append(ssd.proposal_matcher(box_iou(moths, anchors)) if len(moths) else none)
            targets.append({"boxes": moths, "labels": role[role == MOTH]})
            excused.append(
                (box_iou(own[role == IGNORED], anchors) > IGNORED_IOU).any(dim=0) & (matches[-1] < 0)
            )
        # Torchvision's loss knows no box to ignore, so the anchors on one are made sure background.
        background = torch.tensor([100.0, 0.0], device=pixels.device)
        outputs["cls_logits"] = torch.where(
            torch.stack(excused)[..., None], background, outputs["cls_logits"]
        )
        losses = ssd.compute_loss(targets, outputs, [anchors] * len(pixels), matches)
        return losses["bbox_regression"] + losses["classification"]
