"""Looks at each insect's crops: once where that settles it, and again, turned, where it does not."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import numpy as np
from joblib import cpu_count
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from mothwatch.pipeline.captures.pictures import Pixels
from mothwatch.pipeline.vision.encoder import Description
from mothwatch.pipeline.vision.model import Model

# Where one class has this share of the probability, a second look hardly ever changes the name.
SETTLED = 0.7

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_batches(
    work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item], size: int
) -> list[Result]:
    """Work through the items on every core, in batches of at most `size`."""
    size = max(1, min(size, len(items) // cpu_count()))
    # BLAS's own threads would spin after each small product, on cores that the encoder needs.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(cpu_count()) as pool:
        done = pool.map(work, (items[start : start + size] for start in range(0, len(items), size)))
        return [result for batch in done for result in batch]


def describe_insects(insects: Sequence[Sequence[Pixels]], model: Model) -> list[list[Description]]:
    """For each insect's crops, best first, the descriptions of as many of them as were needed."""
    looks = [[first] for first in model.encoder.describe([crops[0] for crops in insects])]
    doubtful = [
        (crops, own) for crops, own in zip(insects, looks, strict=True) if _is_doubtful(own[0], model)
    ]
    second_crops = [crops[min(1, len(crops) - 1)] for crops, _ in doubtful]
    seconds = model.encoder.describe(second_crops, quarter_turns=1) if doubtful else []
    for (crops, own), second in zip(doubtful, seconds, strict=True):
        own[:] = [own[0], second] if len(crops) > 1 else [_averaged([own[0], second])]
    return looks


def _is_doubtful(look: Description, model: Model) -> bool:
    likeness, calibration = model.head.likeness(look.embedding[None]), model.manifest.calibration
    # A taught class rests on a few crops, so one look seldom settles it.
    if calibration.taught and likeness.argmax() in calibration.taught.classes:
        return True
    return softmax(calibration.sharpness * likeness).max() < SETTLED


def _averaged(descriptions: Sequence[Description]) -> Description:
    mean = np.mean([description.embedding for description in descriptions], axis=0, dtype=np.float32)
    return replace(descriptions[0], embedding=np.asarray(mean, np.float16))
