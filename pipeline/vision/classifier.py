"""Looks at each insect's crops: once where that settles it, and again, turned, where it does not."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from mothwatch.pipeline.captures.pictures import Pixels
from mothwatch.pipeline.vision.encoder import Description
from mothwatch.pipeline.vision.model import Model
from mothwatch.pipeline.vision.naming import Evidence, name_moth

SURE = 0.9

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
        (crops, own)
        for crops, own in zip(insects, looks, strict=True)
        if _is_doubtful(evidence_from(own[0].embedding[None], max(crops[0].shape), model), model)
    ]
    second_crops = [crops[min(1, len(crops) - 1)] for crops, _ in doubtful]
    seconds = model.encoder.describe(second_crops, quarter_turns=1) if doubtful else []
    for (crops, own), second in zip(doubtful, seconds, strict=True):
        own[:] = [own[0], second] if len(crops) > 1 else [_averaged([own[0], second])]
    return looks


def evidence_from(embeddings: NDArray, crop_side: float, model: Model) -> Evidence:
    return Evidence(model.head.likeness(embeddings).mean(axis=0), crop_side)


def _is_doubtful(evidence: Evidence, model: Model) -> bool:
    name = name_moth(evidence, model.taxa, model.manifest.calibration)
    return name.taxon != name.candidates[0].taxon or name.confidence < SURE


def _averaged(descriptions: Sequence[Description]) -> Description:
    mean = np.mean([description.embedding for description in descriptions], axis=0, dtype=np.float32)
    return replace(descriptions[0], embedding=np.asarray(mean, np.float16))
