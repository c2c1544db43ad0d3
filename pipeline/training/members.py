"""Trains one network of a published classifier, or only its last layer."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.optim.swa_utils import update_bn

from mothwatch.pipeline.training.classification import Course
from mothwatch.pipeline.training.loop import Check, Optimiser, Pace, Schedule, descend
from mothwatch.pipeline.training.photos import Photo
from mothwatch.pipeline.training.views import jittered
from mothwatch.pipeline.vision.backbones import as_weights, quick_precision
from mothwatch.pipeline.vision.crops import squared
from mothwatch.pipeline.vision.encoder import EncoderBlueprint
from mothwatch.pipeline.vision.manifest import Weights
from mothwatch.pipeline.vision.member_network import LONGEST, MemberNetwork
from mothwatch.pipeline.vision.saliency import part_crops

MOST_PHOTOS_FOR_CENTRING = 64
MOST_PHOTOS_FOR_SETTLING = 256
MOST_PHOTOS_CHECKED = 1000
LENGTH_ALLOWANCE = 1.5


@dataclass(frozen=True)
class Method:
    """A publication's settings."""

    epochs: int
    batch: int
    rate: float
    optimiser: Optimiser
    pace: Pace
    label_smoothing: float = 0


@dataclass(frozen=True)
class Split:
    """Numbers of the course's photos."""

    fitted: NDArray
    held_out: NDArray


class Inputs(Protocol):
    def __call__(self, photo: int, rng: Generator | None) -> NDArray:
        """A stack of inputs whose features are averaged. Without `rng` they are not varied."""


@dataclass(frozen=True)
class Crops:
    """The whole of each photo, or its parts where `boxes` has them."""

    photos: Sequence[Photo]
    side: int
    boxes: NDArray | None = None

    def __call__(self, photo: int, rng: Generator | None) -> NDArray:
        square = squared(self.photos[photo].pixels(), self.side)
        crops = square[None] if self.boxes is None else part_crops(square, self.boxes[photo])
        return crops if rng is None else np.stack([jittered(crop, rng) for crop in crops])


@dataclass(frozen=True)
class Cached:
    """Features by photo and view. A photo's first view is the photo itself."""

    features: NDArray

    def __call__(self, photo: int, rng: Generator | None) -> NDArray:
        view = 0 if rng is None else rng.integers(self.features.shape[1])
        return self.features[photo, view][None].astype(np.float32)


@dataclass(frozen=True)
class Member:
    weights: Weights
    layer: NDArray


def dealt(labels: NDArray, hands: int, seed: int) -> NDArray:
    """Each photo's hand, when every class is shuffled and dealt out starting with hand 0."""
    order = np.lexsort((np.random.default_rng(seed).random(len(labels)), labels))
    places = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return (places % hands)[np.argsort(order)]


def train_member(
    course: Course, start: EncoderBlueprint, crops: Crops, split: Split, method: Method, title: str
) -> Member:
    network = MemberNetwork(start.settings, {}, start.backbone_folder, course.backend.device)
    layer = train_layer(course, crops, split, method, title, network.requires_grad_())
    longest = _longest_features(network.eval(), crops, split)
    return Member(as_weights(network.backbone.state_dict()) | {LONGEST: longest}, layer)


def _longest_features(network: MemberNetwork, crops: Crops, split: Split) -> NDArray:
    photos = _at_most(split.fitted, MOST_PHOTOS_FOR_CENTRING)
    lengths = [np.linalg.norm(network.features(crops(photo, None)), axis=1).max() for photo in photos]
    return np.array([LENGTH_ALLOWANCE * max(lengths)], np.float32)


def train_layer(
    course: Course, inputs: Inputs, split: Split, method: Method, title: str, network: nn.Module | None = None
) -> NDArray:
    """An epoch shows as many views as there are photos, with every class equally likely."""
    labels, device = course.labels, course.backend.device
    learner = _Learner(network or nn.Identity(), method.label_smoothing)

    def batches(photos: NDArray) -> Iterator[Tensor]:
        for chunk in np.array_split(photos, -(-len(photos) // method.batch)):
            yield torch.from_numpy(np.stack([inputs(photo, None) for photo in chunk])).to(device)

    def features(photos: NDArray) -> Tensor:
        with torch.no_grad(), quick_precision(device):
            return torch.cat([learner.eval().features(batch) for batch in batches(photos)])

    def top1() -> float:
        photos = _at_most(split.held_out, MOST_PHOTOS_CHECKED)
        return float(np.mean(learner.logits(features(photos)).argmax(dim=1).cpu().numpy() == labels[photos]))

    def settle_normalisation(most_photos: int) -> None:
        """Its running statistics lag behind the weights, which a short training would not make up for."""
        photos = np.random.default_rng(course.seed).permutation(_at_most(split.fitted, most_photos))
        with quick_precision(device):
            update_bn((batch.flatten(0, 1) for batch in batches(photos)), learner.network)

    settle_normalisation(MOST_PHOTOS_FOR_CENTRING)
    learner.begin(features(_at_most(split.fitted, MOST_PHOTOS_FOR_CENTRING)), len(course.taxa))
    steps = method.epochs * -(-len(split.fitted) // method.batch)
    schedule = Schedule(
        steps, method.batch, method.rate, device, course.seed, course.journal, method.optimiser, method.pace
    )
    classes = [split.fitted[labels[split.fitted] == label] for label in range(len(course.taxa))]
    check = Check(top1, method.epochs) if len(split.held_out) else None
    descend(learner, partial(_sample, inputs, classes), schedule, course.progress, title, check)
    settle_normalisation(MOST_PHOTOS_FOR_SETTLING)
    return learner.layer()


def _at_most(photos: NDArray, count: int) -> NDArray:
    return photos[:: -(-len(photos) // count)]


def _sample(inputs: Callable, classes: Sequence[NDArray], rng: Generator) -> tuple[NDArray, int]:
    label = int(rng.integers(len(classes)))
    return inputs(classes[label][rng.integers(len(classes[label]))], rng), label


class _Learner(nn.Module):
    """The layer starts at zero on standardised features, so that its first steps point at the classes."""

    def __init__(self, network: nn.Module, label_smoothing: float) -> None:
        super().__init__()
        self.network, self._label_smoothing = network, label_smoothing

    def begin(self, features: Tensor, classes: int) -> None:
        self.origin = nn.Buffer(features.mean(dim=0))
        self.spread = nn.Buffer((features - self.origin).std().clamp(min=1e-6))
        self.weights = nn.Parameter(torch.zeros(features.shape[1], classes))
        self.bias = nn.Parameter(torch.zeros(classes))

    def features(self, inputs: Tensor) -> Tensor:
        return self.network(inputs.flatten(0, 1)).unflatten(0, inputs.shape[:2]).mean(dim=1)

    def logits(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            return (features - self.origin) / self.spread @ self.weights + self.bias

    def forward(self, inputs: Tensor, labels: Tensor) -> Tensor:
        # With the backbone's own statistics kept, the published rate wrecks InceptionV3's features.
        features = self.train().features(inputs)
        return cross_entropy(self.logits(features), labels, label_smoothing=self._label_smoothing)

    def layer(self) -> NDArray:
        weights = self.weights / self.spread
        layer = torch.vstack([weights, self.bias - self.origin @ weights]).detach().cpu().numpy()
        return layer - layer.mean(axis=1, keepdims=True)
