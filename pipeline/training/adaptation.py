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
from torch.nn.utils import parametrize

from mothwatch.pipeline.training.loop import Schedule, batches, descend
from mothwatch.pipeline.training.progress import Progress
from mothwatch.pipeline.training.views import NO_CLASS, Subject, portrait_view, station_view
from mothwatch.pipeline.vision.backbones import as_weights
from mothwatch.pipeline.vision.crops import squared
from mothwatch.pipeline.vision.encoder import EncoderBlueprint
from mothwatch.pipeline.vision.encoder_network import EncoderNetwork
from mothwatch.pipeline.vision.findings import KINDS
from mothwatch.pipeline.vision.manifest import Weights
from mothwatch.pipeline.vision.runtime import torch_runner

RANK = 16
RATE = 1e-3
SHARPNESS = 16.0
NO_CLASS_LIKENESS = 0.3
CLASSLESS_SHARE = 0.25
PORTRAIT_SHARE = 0.2


def adapt(
    start: EncoderBlueprint, subjects: Sequence[Subject], epochs: int, device: str, progress: Progress
) -> EncoderBlueprint:
    """`start` has no changes to its backbone yet. An epoch shows as many views as there are moths."""
    labels = np.array([subject.label for subject in subjects])
    batch = 64 if device == "cuda" else 16
    schedule = Schedule(max(1, epochs * int(np.sum(labels != NO_CLASS)) // batch), batch, RATE, device)
    torch.manual_seed(schedule.seed)
    learner = _Learner(start(), start.settings.side, subjects, device)
    data = batches(partial(_sample, subjects, _chances(labels), start.settings.side), schedule)
    descend(learner, data, schedule, progress, "Adapting the backbone")
    return replace(start, weights=learner.weights())


def _chances(labels: NDArray) -> NDArray:
    """Every class is drawn equally often, and the classless get their fixed share."""
    _, groups, counts = np.unique(labels, return_inverse=True, return_counts=True)
    shares = np.where(labels == NO_CLASS, CLASSLESS_SHARE, (1 - CLASSLESS_SHARE) / (len(counts) - 1))
    return shares / counts[groups]


def _sample(subjects: Sequence[Subject], chances: NDArray, side: int, rng: Generator) -> tuple[NDArray, int]:
    index = int(rng.choice(len(subjects), p=chances))
    subject = subjects[index]
    view = (
        portrait_view(subject, rng) if rng.random() < PORTRAIT_SHARE else station_view(subject, rng, subjects)
    )
    return squared(view, side), index


class _LowRankChange(nn.Module):
    def __init__(self, outputs: int, inputs: int) -> None:
        super().__init__()
        self.up = nn.Parameter(torch.zeros(outputs, RANK))
        self.down = nn.Parameter(torch.randn(RANK, inputs) / inputs**0.5)

    def forward(self, weight: Tensor) -> Tensor:
        return weight + self.up @ self.down


class _Learner(nn.Module):
    def __init__(self, network: EncoderNetwork, side: int, subjects: Sequence[Subject], device: str) -> None:
        super().__init__()
        self.network = network
        self.labels = torch.tensor([subject.label for subject in subjects], device=device)
        self.kinds = torch.tensor([KINDS.index(subject.kind) for subject in subjects], device=device)
        describe = torch_runner(network, device)
        portraits = np.stack([squared(subject.photo, side) for subject in subjects])
        described = [describe(portraits[start : start + 64])[:2] for start in range(0, len(subjects), 64)]
        self.origins, means = [], []
        for features in zip(*described, strict=True):
            portrayed = torch.from_numpy(np.concatenate(features)).to(device)
            self.origins.append(portrayed[self.labels != NO_CLASS].mean(dim=0))
            members = self.labels == torch.arange(int(self.labels.max()) + 1, device=device)[:, None]
            means.append(normalize(members.float() @ (portrayed - self.origins[-1]), dim=1))
        self.class_means = nn.ParameterList(means)
        self.kind_head = nn.Linear(len(self.origins[0]), len(KINDS))
        self._changes = {}
        for name, layer in list(network.backbone.named_modules()):
            if isinstance(layer, nn.Linear):
                self._changes[name] = _LowRankChange(layer.out_features, layer.in_features).to(device)
                parametrize.register_parametrization(layer, "weight", self._changes[name])

    def forward(self, views: Tensor, indices: Tensor) -> Tensor:
        *features, _ = self.network(views)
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
