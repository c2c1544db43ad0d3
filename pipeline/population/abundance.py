"""From a night's moths to its counts."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.vision.findings import Rank


@dataclass(frozen=True)
class Moth:
    individual: str
    taxon: str
    rank: Rank
    frames: NDArray[np.int32]
    """The numbers of the frames that show it."""


@dataclass(frozen=True)
class Abundance:
    taxon: str
    rank: Rank
    individuals: int
    peak: int
    """The most on one frame: a lower bound that owes nothing to tracking."""


def count(moths: Iterable[Moth]) -> list[Abundance]:
    """Each moth counts under its one name, so the rows add up to the night's moths."""
    frames_by_name = defaultdict(list)
    for moth in moths:
        frames_by_name[moth.taxon, moth.rank].append(np.unique(moth.frames))
    return [
        Abundance(taxon, rank, len(frames), int(np.bincount(np.concatenate(frames)).max()))
        for (taxon, rank), frames in sorted(frames_by_name.items())
    ]
