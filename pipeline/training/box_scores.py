"""Scores boxes and names against labelled frames."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from mothwatch.pipeline.vision.boxes import extents, ious, shares_inside
from mothwatch.pipeline.vision.findings import Name

OUTSIDE = "outside"
SMALLEST_SHARE = 0.02


@dataclass(frozen=True)
class BoxedFrame:
    name: str
    boxes: NDArray
    kinds: Sequence[str]
    """One of `KINDS`, or `ignore` for what is tiny, cut or unclear."""
    taxa: Sequence[str]
    """A species or genus, `outside` for a moth of none of the model's classes, or empty."""

    def of_kind(self, kind: str) -> NDArray:
        return np.flatnonzero([own == kind for own in self.kinds])


@dataclass(frozen=True)
class CountedMoths:
    """What the product counts as moths in one frame."""

    boxes: NDArray
    scores: NDArray
    names: Sequence[Name]
    frame_width: int


class Share(BaseModel):
    count: int
    of: int

    @classmethod
    def among(cls, cases: Iterable[bool]) -> "Share":
        outcomes = list(cases)
        return cls(count=sum(outcomes), of=len(outcomes))

    def __str__(self) -> str:
        return f"{self.count / self.of:.1%} ({self.count} of {self.of})" if self.of else "no cases"


class BoxScores(BaseModel):
    frames: int
    hits: int
    false_boxes: int
    misses: int
    f1_50: float
    f1_75: float
    map_50: float
    map_75: float
    named_right: Share
    named_wrong: Share
    false_names: Share


def score_boxes(frames: Sequence[tuple[BoxedFrame, CountedMoths]]) -> BoxScores:
    moths = sum(len(truth.of_kind("moth")) for truth, _ in frames)
    loose, strict = ([row for pair in frames for row in _outcomes(*pair, iou)] for iou in (0.5, 0.75))
    matched = [(label, name) for _, label, name in loose if label is not None]
    labelled = [(label, name) for label, name in matched if label not in ("", OUTSIDE)]
    outside = [name for label, name in matched if label == OUTSIDE]
    verdicts = [_agrees(name, label) for label, name in labelled]
    return BoxScores(
        frames=len(frames),
        hits=len(matched),
        false_boxes=len(loose) - len(matched),
        misses=moths - len(matched),
        f1_50=_f1(loose, moths),
        f1_75=_f1(strict, moths),
        map_50=_average_precision(loose, moths),
        map_75=_average_precision(strict, moths),
        named_right=Share.among(verdict is True for verdict in verdicts),
        named_wrong=Share.among(verdict is False for verdict in verdicts),
        false_names=Share.among(name.rank in ("species", "complex") for name in outside),
    )


Outcome = tuple[float, str | None, Name]
"""A counted box's score, the taxon of the moth that it hit or None where it is false, and its name."""


def _outcomes(truth: BoxedFrame, counted: CountedMoths, least_iou: float) -> list[Outcome]:
    moths = truth.of_kind("moth")
    overlaps = ious(counted.boxes, truth.boxes[moths])
    ignored = shares_inside(counted.boxes, truth.boxes[truth.of_kind("ignore")]).max(axis=1, initial=0) >= 0.5
    tiny = extents(counted.boxes).max(axis=1) < SMALLEST_SHARE * counted.frame_width
    outcomes: list[Outcome] = []
    for row in np.argsort(-counted.scores):
        if overlaps[row].max(initial=0) >= least_iou:
            best = overlaps[row].argmax()
            overlaps[:, best] = 0
            outcomes.append((counted.scores[row], truth.taxa[moths[best]], counted.names[row]))
        elif not (ignored[row] or tiny[row]):
            outcomes.append((counted.scores[row], None, counted.names[row]))
    return outcomes


def _agrees(name: Name, label: str) -> bool | None:
    """None where the name is too broad to be either right or wrong."""
    if name.rank in ("family", "order"):
        return None
    if name.taxon.split()[0] != label.split()[0]:
        return False
    if " " not in label:
        return True
    return None if name.rank == "genus" else label.split()[1] in name.taxon.split()[-1].split("/")


def _f1(outcomes: Sequence[Outcome], moths: int) -> float:
    hits = sum(label is not None for _, label, _ in outcomes)
    return 2 * hits / (len(outcomes) + moths) if outcomes or moths else 1.0


def _average_precision(outcomes: Sequence[Outcome], moths: int) -> float:
    """The area under the envelope of precision over recall."""
    hits = np.array(
        [label is not None for _, label, _ in sorted(outcomes, key=lambda outcome: -outcome[0])], bool
    )
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / max(moths, 1))
