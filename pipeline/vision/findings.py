"""What the vision stages hand on: boxes per frame, and individuals per night."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

Kind = Literal["moth", "other_insect", "fixture"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Rank = Literal["species", "complex", "genus", "family", "order"]
Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Detections:
    """The boxes of one frame, one row each. Faint ones are kept, since they bridge gaps in tracks."""

    boxes: NDArray[np.float32]
    """x0, y0, x1, y1 in pixels of the upright full frame."""
    scores: NDArray[np.float32]
    kinds: NDArray[np.float32]
    """The probability of each of `KINDS`."""
    sizes: NDArray[np.float32]
    """The square root of the area covered, in pixels. Unlike the box, it stays when an insect turns."""
    looks: NDArray[np.float16]
    """A unit vector of appearance, for tracking."""

    def __len__(self) -> int:
        return len(self.boxes)


@dataclass(frozen=True)
class DetectedFrame:
    key: str
    seconds: float | None
    """The capture time as a Unix timestamp, or None where only the order of frames is known."""
    width: int
    height: int
    detections: Detections


@dataclass(frozen=True)
class View:
    """One of an individual's best crops, with all that is needed to name it again."""

    key: str
    box: Box
    jpeg: bytes
    encoder: str
    """The fingerprint of the network that made `embedding`. Others' embeddings do not compare with it."""
    embedding: NDArray[np.float16] | None
    """None for what is plainly no moth, which skips the classifier."""
    parts: tuple[Box, ...]
    """The informative parts, as fractions of the crop's width and height."""


@dataclass(frozen=True)
class Candidate:
    taxon: str
    probability: float


@dataclass(frozen=True)
class Name:
    taxon: str
    rank: Rank
    confidence: float
    candidates: tuple[Candidate, ...] = ()
    """The five likeliest classes, before any rejection or roll-up."""


@dataclass(frozen=True)
class Track:
    """The boxes that show one insect: row `rows[i]` of the night's frame `frames[i]`, in time order."""

    frames: NDArray[np.int32]
    rows: NDArray[np.int32]

    def followed_by(self, later: "Track") -> "Track":
        return Track(np.append(self.frames, later.frames), np.append(self.rows, later.rows))


@dataclass(frozen=True)
class Individual:
    id: str
    """Derived from the key of its first frame and its box there."""
    track: Track
    kind: Kind
    name: Name | None
    """None unless it is a moth."""
    views: tuple[View, ...]
    """Best first."""
