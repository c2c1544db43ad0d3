"""Trains the detector on composed scenes, and on a user's boxes where there are any."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, normalize

from mothwatch.pipeline.training.loop import Schedule, descend
from mothwatch.pipeline.training.progress import Progress
from mothwatch.pipeline.training.scenes import MOST_THINGS, Props, Scene, boxed_pair, composed_pair
from mothwatch.pipeline.vision.backbones import as_weights
from mothwatch.pipeline.vision.boxes import centres, clipped, extents
from mothwatch.pipeline.vision.detector import STRIDE, DetectorBlueprint, shapes_from
from mothwatch.pipeline.vision.detector_network import SHAPE_LENGTH, DetectorNetwork

SCENE_SIDE = 448
BOXED_SHARE = 0.7
LEAST_VISIBLE_SHARE = 0.4
LOOK_SHARPNESS = 12.0


def train_detector(
    start: DetectorBlueprint, props: Props, boxed: Sequence[Scene], schedule: Schedule, progress: Progress
) -> DetectorBlueprint:
    """`start` without weights trains a new detector; with weights it is fine-tuned."""
    torch.manual_seed(schedule.seed)
    network = DetectorNetwork(start.settings, start.weights)
    # Fine-tuning keeps the statistics of normalisation, which small batches would spoil.
    learner = _Learner(network).train(not start.weights)
    learner.to(memory_format=torch.channels_last)
    descend(learner, partial(_sample, props, boxed), schedule, progress, "Training the detector")
    return DetectorBlueprint(start.settings, as_weights(network.state_dict()))


def scene_pair(props: Props, boxed: Sequence[Scene], side: int, rng: Generator) -> tuple[Scene, Scene]:
    if boxed and rng.random() < BOXED_SHARE:
        return boxed_pair(boxed, side, rng)
    return composed_pair(props, side, rng)


def _sample(props: Props, boxed: Sequence[Scene], rng: Generator) -> list[NDArray]:
    pair = scene_pair(props, boxed, SCENE_SIDE, rng)
    return [np.stack(both) for both in zip(*map(_targets, pair), strict=True)]


def _targets(scene: Scene) -> tuple[NDArray, ...]:
    """Per cell: nearness to a centre, its weight, the others' weight, kind and shape. Per thing: a cell."""
    cells = SCENE_SIDE // STRIDE
    nearness, pull = np.zeros((2, cells, cells), np.float32)
    weight = np.ones((cells, cells), np.float32)
    kind = np.zeros((cells, cells), np.int64)
    shape = np.zeros((cells, cells, SHAPE_LENGTH), np.float32)
    centre_cells = np.full(MOST_THINGS, -1)
    grid = (np.arange(cells) + 0.5) * STRIDE
    boxes, shares = clipped(scene.boxes, SCENE_SIDE, SCENE_SIDE), scene.visible_shares
    for thing in np.flatnonzero(shares > 0):
        box = boxes[thing]
        spread = np.maximum(extents(box) / 7, 0.45 * STRIDE)
        across, down = np.exp(-(((grid - centres(box)[:, None]) / spread[:, None]) ** 2) / 2)
        bump = np.outer(down / down.max(), across / across.max())
        rows, columns = np.nonzero((bump > 0.05) & (bump > nearness))
        if shares[thing] < LEAST_VISIBLE_SHARE or scene.kinds[thing] < 0:
            weight[rows, columns] = 0
            continue
        near = bump[rows, columns]
        nearness[rows, columns], kind[rows, columns] = near, scene.kinds[thing]
        # A large moth covers many cells but should count little more than a small one.
        weight[rows, columns] = min(1, 2 / np.sqrt(bump.sum()))
        pull[rows, columns] = near**2 / (bump**2).sum()
        shape[rows, columns] = shapes_from(box, scene.sizes[thing] * np.sqrt(shares[thing]), rows, columns)
        if thing < MOST_THINGS and shares[thing] > 0.7:
            centre_cells[thing] = bump.argmax()
    return scene.pixels, nearness, weight, pull, kind, shape, centre_cells


class _Learner(nn.Module):
    def __init__(self, network: DetectorNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, *pairs: Tensor) -> Tensor:
        pixels, nearness, weight, pull, kind, shape, centre_cells = (both.flatten(0, 1) for both in pairs)
        centre, kinds, shapes, looks = (maps.float() for maps in self.network(pixels))
        misses = binary_cross_entropy_with_logits(centre[:, 0], nearness, reduction="none")
        centre_loss = (weight * misses * (centre[:, 0].sigmoid() - nearness).abs() ** 1.5).sum()
        kind_loss = (pull * cross_entropy(kinds, kind, reduction="none", label_smoothing=0.02)).sum()
        shape_errors = (shapes.permute(0, 2, 3, 1) - shape.nan_to_num()).abs() * shape.isfinite()
        shape_loss = (pull * shape_errors.sum(dim=-1)).sum()
        per_thing = (2 * centre_loss + kind_loss + shape_loss) / pull.sum().clamp(min=1)
        return per_thing + 0.25 * _look_loss(looks, centre_cells)


def _look_loss(looks: Tensor, centre_cells: Tensor) -> Tensor:
    """A thing must look more like itself in the pair's other scene than like anything else in the batch."""
    cells = centre_cells.clamp(min=0)[:, None].expand(-1, looks.shape[1], -1)
    vectors = normalize(looks.flatten(2).gather(2, cells).transpose(1, 2), dim=-1)
    in_both = ((centre_cells[0::2] >= 0) & (centre_cells[1::2] >= 0)).flatten()
    first, second = vectors[0::2].flatten(0, 1)[in_both], vectors[1::2].flatten(0, 1)[in_both]
    same = torch.arange(len(first), device=looks.device)
    # Rivals from the same scene share its light, as those of a real night do, so they count more.
    scene = in_both.nonzero()[:, 0] // MOST_THINGS
    rivals = (scene[:, None] == scene) & (same[:, None] != same)
    logits = LOOK_SHARPNESS * first @ second.T + 2 * rivals
    return cross_entropy(logits.float(), same, reduction="sum") / max(1, len(first))
