"""The one gradient-descent loop, fed with samples that are made on the fly."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
from joblib import cpu_count
from numpy.random import Generator
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from mothwatch.pipeline.training.progress import Progress

WARM_UP_SHARE = 0.08


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    rate: float
    device: str
    seed: int = 0


class Samples(Dataset):
    """Sample `n` depends on the seed and `n` alone, so the number of workers changes nothing."""

    def __init__(self, make: Callable[[Generator], Any], count: int, seed: int) -> None:
        self._make, self._count, self._seed = make, count, seed

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> Any:
        return self._make(np.random.default_rng([self._seed, index]))


def batches(make: Callable[[Generator], Any], schedule: Schedule) -> DataLoader:
    on_cuda = schedule.device == "cuda"
    # OpenCV's own threads do not survive the fork of a worker.
    cv2.setNumThreads(0)
    samples = Samples(make, schedule.steps * schedule.batch, schedule.seed)
    return DataLoader(
        samples, schedule.batch, num_workers=cpu_count() - 1 if on_cuda else 0, pin_memory=on_cuda
    )


def quick_precision(device: str) -> torch.autocast:
    """bfloat16 where the hardware has it. Emulated, it is slower than full precision."""
    native = device == "cuda" or any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)
    return torch.autocast(device, torch.bfloat16, enabled=native)


def descend(
    learner: nn.Module, data: Iterable[Sequence[Tensor]], schedule: Schedule, progress: Progress, title: str
) -> None:
    """Train a module that takes a batch's tensors and gives the loss."""
    learner.to(schedule.device)
    parameters = [parameter for parameter in learner.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, schedule.rate, weight_decay=0.03, fused=True)

    def pace(step: int) -> float:
        done = (step + 1) / (schedule.steps + 1)
        return float(min(done / WARM_UP_SHARE, (1 + np.cos(np.pi * done)) / 2))

    rates = torch.optim.lr_scheduler.LambdaLR(optimiser, pace)
    for batch in progress(data, title, schedule.steps):
        with quick_precision(schedule.device):
            loss = learner(*(tensor.to(schedule.device, non_blocking=True) for tensor in batch))
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, 2.0)
        optimiser.step()
        rates.step()
