"""What a training notes as it goes: its curves, and enough to go on after an interruption."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from io import BytesIO

import numpy as np
from numpy.typing import NDArray


@dataclass
class Curve:
    losses: list[float] = field(default_factory=list)
    """One for each step."""
    held_out_top1: dict[int, float] = field(default_factory=dict)
    """After some of the steps."""


class Journal:
    """This one forgets all but the curves. Storage has one that keeps its notes on disk."""

    def __init__(self) -> None:
        self.curves: dict[str, Curve] = {}
        self._begun: Counter[str] = Counter()

    def stage(self, title: str) -> str:
        """A name that no earlier stage has, and that the same stage gets when the training is repeated."""
        self._begun[title] += 1
        return title if self._begun[title] == 1 else f"{title} ({self._begun[title]})"

    def recall(self, name: str) -> bytes | None:
        return None

    def keep(self, name: str, note: bytes) -> None:
        pass

    def once(self, title: str, compute: Callable[[], NDArray]) -> NDArray:
        name = self.stage(title)
        if (note := self.recall(name)) is not None:
            return np.load(BytesIO(note))
        result, buffer = compute(), BytesIO()
        np.save(buffer, result)
        self.keep(name, buffer.getvalue())
        return result
