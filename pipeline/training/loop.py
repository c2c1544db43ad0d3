"""The one gradient-descent loop, fed with samples that are made on the fly."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from io import BytesIO
from typing import Any

import cv2
import numpy as np
import torch
from joblib import cpu_count
from numpy.random import Generator
from torch import nn
from torch.optim import Optimizer
from torch.utils.data import DataLoader, Dataset

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.training.journal import Curve, Journal
from mothwatch.pipeline.training.progress import Progress
from mothwatch.pipeline.vision.backbones import quick_precision

WARM_UP_SHARE = 0.08
CHECKPOINT_SECONDS = 60
MOST_CHECKS = 15

Optimiser = Callable[[list[nn.Parameter], float], Optimizer]
Pace = Callable[[int, int], float]
"""The share of the rate at one step of so many."""


def adamw(parameters: list[nn.Parameter], rate: float) -> Optimizer:
    return torch.optim.AdamW(parameters, rate, weight_decay=0.03, fused=True)


def warm_cosine(step: int, steps: int) -> float:
    done = (step + 1) / (steps + 1)
    return float(min(done / WARM_UP_SHARE, (1 + np.cos(np.pi * done)) / 2))


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    rate: float
    device: str
    seed: int = 0
    journal: Journal = field(default_factory=Journal)
    optimiser: Optimiser = adamw
    pace: Pace = warm_cosine


@dataclass(frozen=True)
class Check:
    """Measures top-1 on held-out photos, so many times in the course of the training."""

    top1: Callable[[], float]
    times: int


class Samples(Dataset):
    """Sample `n` depends on the seed and `n` alone, so neither workers nor interruptions change it."""

    def __init__(self, make: Callable[[Generator], Any], numbers: range, seed: int) -> None:
        self._make, self._numbers, self._seed = make, numbers, seed

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: int) -> Any:
        return self._make(np.random.default_rng([self._seed, self._numbers[index]]))


def descend(
    learner: nn.Module,
    make: Callable[[Generator], Any],
    schedule: Schedule,
    progress: Progress,
    title: str,
    check: Check | None = None,
) -> None:
    """Train a module that takes a batch of what `make` makes and gives the loss.

    It goes on from where the schedule's journal last saw this stage.
    """
    learner.to(schedule.device)
    parameters = [parameter for parameter in learner.parameters() if parameter.requires_grad]
    optimiser = schedule.optimiser(parameters, schedule.rate)
    stage, steps = schedule.journal.stage(title), schedule.steps
    curve = schedule.journal.curves[stage] = _restored(learner, optimiser, schedule.journal.recall(stage))
    checked = np.linspace(0, steps, 1 + min(check.times, MOST_CHECKS)).round() if check else ()
    first, kept_at = len(curve.losses), time.monotonic()
    for step, batch in enumerate(progress(_batches(make, schedule, first), stage, steps - first), first):
        for group in optimiser.param_groups:
            group["lr"] = schedule.rate * schedule.pace(step, steps)
        with quick_precision(schedule.device):
            loss = learner(*(tensor.to(schedule.device, non_blocking=True) for tensor in batch))
        if not loss.isfinite():
            raise MothwatchError(f"{stage}: the loss is no number at step {step + 1}; try another --seed")
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, 2.0)
        optimiser.step()
        curve.losses.append(loss.item())
        if check and step + 1 in checked:
            curve.held_out_top1[step + 1] = check.top1()
        if step + 1 == steps or time.monotonic() - kept_at >= CHECKPOINT_SECONDS:
            schedule.journal.keep(stage, _checkpoint(learner, optimiser if step + 1 < steps else None, curve))
            kept_at = time.monotonic()


def _batches(make: Callable[[Generator], Any], schedule: Schedule, first_step: int) -> DataLoader:
    on_cuda = schedule.device == "cuda"
    # OpenCV's own threads do not survive the fork of a worker.
    cv2.setNumThreads(0)
    samples = Samples(
        make, range(first_step * schedule.batch, schedule.steps * schedule.batch), schedule.seed
    )
    return DataLoader(
        samples, schedule.batch, num_workers=cpu_count() - 1 if on_cuda else 0, pin_memory=on_cuda
    )


def _checkpoint(learner: nn.Module, optimiser: Optimizer | None, curve: Curve) -> bytes:
    frozen = {name for name, parameter in learner.named_parameters() if not parameter.requires_grad}
    state = {
        "learner": {name: tensor for name, tensor in learner.state_dict().items() if name not in frozen},
        "optimiser": optimiser and optimiser.state_dict(),
        "curve": asdict(curve),
    }
    torch.save(state, buffer := BytesIO())
    return buffer.getvalue()


def _restored(learner: nn.Module, optimiser: Optimizer, checkpoint: bytes | None) -> Curve:
    if checkpoint is None:
        return Curve()
    state = torch.load(BytesIO(checkpoint), "cpu", weights_only=True)
    learner.load_state_dict(state["learner"], strict=False)
    if state["optimiser"]:
        optimiser.load_state_dict(state["optimiser"])
    return Curve(**state["curve"])
