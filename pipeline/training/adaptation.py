"""Adapts a backbone to station crops with low-rank changes, which are small enough to ship.

The whole and the parts must each name the class, and things of no class must resemble none.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize, pad

from mothwatch.pipeline.training.journal import Journal
from mothwatch.pipeline.training.loop import Schedule, descend
from mothwatch.pipeline.training.progress import Progress
from mothwatch.pipeline.training.views import NO_CLASS, Subject, portrait_view, station_view
from mothwatch.pipeline.vision.backbones import as_weights, quick_precision
from mothwatch.pipeline.vision.crops import squared
from mothwatch.pipeline.vision.encoder import EncoderBlueprint
from mothwatch.pipeline.vision.encoder_network import EncoderNetwork
from mothwatch.pipeline.vision.findings import KINDS
from mothwatch.pipeline.vision.manifest import EncoderSettings, Weights
from mothwatch.pipeline.vision.patches import telling_patches

RANK = 16
RATE, RATE_BATCH = 1e-3, 64
SHARPNESS = 16.0
NO_CLASS_LIKENESS = 0.3
CLASSLESS_SHARE = 0.25
PORTRAIT_SHARE = 0.2
# About what an encoder keeps of a photo. The views of a batch all need the same number of patches.
PATCH_SHARE = 0.55


def adapt(
    start: EncoderBlueprint,
    subjects: Sequence[Subject],
    epochs: int,
    device: str,
    progress: Progress,
    seed: int = 0,
    journal: Journal | None = None,
) -> EncoderBlueprint:
    """`start` has no changes to its backbone yet. An epoch shows as many views as there are moths."""
    labels = np.array([subject.label for subject in subjects])
    batch = 64 if device == "cuda" else 16
    steps = max(1, epochs * int(np.sum(labels != NO_CLASS)) // batch)
    schedule = Schedule(steps, batch, RATE * (batch / RATE_BATCH) ** 0.5, device, seed, journal or Journal())
    torch.manual_seed(schedule.seed)
    learner = _Learner(start(), start.settings.side, subjects, device)
    sample = partial(_sample, subjects, _chances(labels), start.settings)
    descend(learner, sample, schedule, progress, "Adapting the backbone")
    return replace(start, weights=learner.weights())


def _chances(labels: NDArray) -> NDArray:
    """Every class is drawn equally often, and the classless get their fixed share."""
    _, groups, counts = np.unique(labels, return_inverse=True, return_counts=True)
    shares = np.where(labels == NO_CLASS, CLASSLESS_SHARE, (1 - CLASSLESS_SHARE) / (len(counts) - 1))
    return shares / counts[groups]


def _sample(
    subjects: Sequence[Subject], chances: NDArray, settings: EncoderSettings, rng: Generator
) -> tuple[NDArray | int, ...]:
    index = int(rng.choice(len(subjects), p=chances))
    subject = subjects[index]
    view = (
        portrait_view(subject, rng) if rng.random() < PORTRAIT_SHARE else station_view(subject, rng, subjects)
    )
    square, across = squared(view, settings.side), settings.patches_across
    return (square, index, telling_patches(square, across, PATCH_SHARE)) if across else (square, index)


class _LowRankChange(nn.Module):
    def __init__(self, outputs: int, inputs: int) -> None:
        super().__init__()
        self.up = nn.Parameter(torch.zeros(outputs, RANK))
        self.down = nn.Parameter(torch.randn(RANK, inputs) / inputs**0.5)

    def added(self, layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        """Beside the layer rather than in its weight, whose gradient would cost a third of each step."""
        return output + inputs[0] @ self.down.T @ self.up.T


class _Learner(nn.Module):
    def __init__(self, network: EncoderNetwork, side: int, subjects: Sequence[Subject], device: str) -> None:
        super().__init__()
        self.network = network
        self.labels = torch.tensor([subject.label for subject in subjects], device=device)
        self.kinds = torch.tensor([KINDS.index(subject.kind) for subject in subjects], device=device)
        known = self.labels[self.labels != NO_CLASS]
        members = known == torch.arange(int(known.max()) + 1, device=device)[:, None]
        portraits = np.stack([squared(own.photo, side) for own in subjects if own.label != NO_CLASS])
        network.to(device).eval()
        with torch.no_grad(), quick_precision(device):
            described = [network(batch.to(device))[:2] for batch in torch.from_numpy(portraits).split(16)]
        self.origins, means = [], []
        for features in zip(*described, strict=True):
            portrayed = torch.cat(features).float()
            self.origins.append(portrayed.mean(dim=0))
            means.append(normalize(members.float() @ (portrayed - self.origins[-1]), dim=1))
        self.class_means = nn.ParameterList(means)
        self.kind_head = nn.Linear(len(self.origins[0]), len(KINDS))
        self._changes = {}
        for name, layer in network.backbone.named_modules():
            if isinstance(layer, nn.Linear):
                self._changes[name] = _LowRankChange(layer.out_features, layer.in_features)
                layer.register_forward_hook(self._changes[name].added)
        self.changes = nn.ModuleList(self._changes.values())

    def forward(self, views: Tensor, indices: Tensor, kept: Tensor | None = None) -> Tensor:
        *features, _ = self.network(views, kept)
        centred = [
            normalize(vector.float() - origin) for vector, origin in zip(features, self.origins, strict=True)
        ]
        loss = 0.5 * cross_entropy(self.kind_head(SHARPNESS * centred[0]).float(), self.kinds[indices])
        for vector, means in zip(centred, self.class_means, strict=True):
            likeness = pad((vector @ normalize(means).T).float(), (1, 0), value=NO_CLASS_LIKENESS)
            loss += cross_entropy(SHARPNESS * likeness, self.labels[indices] + 1) / 2
        return loss

    def weights(self) -> Weights:
        tensors: dict[str, Tensor] = {"prototypes": self.network.prototypes}
        for name, change in self._changes.items():
            tensors |= {f"{name}.up": change.up, f"{name}.down": change.down}
        return as_weights(tensors)
