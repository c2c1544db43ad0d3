"""Finds a night's verdicts again among its tracks, however those have changed since."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.review.actions import Anchor, Verdict, What
from mothwatch.pipeline.vision.boxes import ious
from mothwatch.pipeline.vision.findings import Kind, Rank

OVERLAPS = (0.55, 0.35)
"""A close match on any of a verdict's frames goes before a loose one."""
SAME_BOX = 0.85
"""Asked where a file has kept its name but not its bytes: its EXIF was edited, or it is another picture."""
SPREAD_ANCHORS = (0.5, 0.25, 0.75, 0, 1)
FINENESS = ("species", "complex", "genus", "family", "order", None)


@dataclass(frozen=True)
class MachineTrack:
    id: str
    kind: Kind
    taxon: str | None
    rank: Rank | None


@dataclass(frozen=True)
class Tracks:
    """A night as the machine left it. Boxes are rows, in the order of their frames."""

    model_fingerprint: str
    keys: Sequence[str]
    digests: Sequence[str | None]
    times: Sequence[datetime | None]
    tracks: Sequence[MachineTrack]
    frames: NDArray
    boxes: NDArray
    owners: NDArray
    """Each box's place in `tracks`."""
    views: NDArray
    """Each box's place among its track's kept views, or -1."""

    @cached_property
    def _frame_by_digest_or_key(self) -> dict[str | None, int]:
        boxed = np.unique(self.frames).tolist()
        return {name: at for at in boxed for name in (self.keys[at], self.digests[at])}

    def frame_of(self, anchor: Anchor) -> int | None:
        known = self._frame_by_digest_or_key
        return known.get(anchor.digest, known.get(anchor.key))

    def find(self, anchors: Sequence[Anchor]) -> int | None:
        """The row of the box that stands for the first of the anchors that has one."""
        for least in OVERLAPS:
            for anchor in anchors:
                if (frame := self.frame_of(anchor)) is None:
                    continue
                start, end = np.searchsorted(self.frames, (frame, frame + 1))
                fits = ious(np.array([anchor.box, *anchor.neighbours]), self.boxes[start:end])
                overlaps = fits[0] * (fits.argmax(axis=0) == 0)
                if overlaps.max() >= (least if self.digests[frame] == anchor.digest else SAME_BOX):
                    return int(start + overlaps.argmax())
        return None

    def span(self, anchors: Iterable[Anchor]) -> list[int]:
        return sorted(frame for anchor in anchors if (frame := self.frame_of(anchor)) is not None)


@dataclass(frozen=True)
class Standing:
    """A verdict that has not been undone."""

    action: int
    what: What
    verdict: Verdict


@dataclass(frozen=True)
class Insect:
    """An individual as reviewers have left it."""

    id: str
    rows: NDArray
    origin: int
    """The track whose name it bears unless a verdict names it."""
    is_whole_track: bool
    named: Sequence[Standing]
    """Oldest first."""


def resolve(night: Tracks, standing: Sequence[Standing]) -> list[Insect]:
    """Every individual of the night. `standing` is in the order in which it was given."""
    found = [(one, row) for one in standing if (row := night.find(one.verdict.anchors)) is not None]
    names = [(one, row) for one, row in found if one.what == "name"]
    labels = night.owners.astype(np.int64)
    _keep_apart(night, labels, names)
    for _, group in groupby(found, lambda pair: pair[0].action):
        parts, rows = zip(*group, strict=True)
        if parts[0].what == "split" and len(parts) == 2 and labels[rows[0]] == labels[rows[1]]:
            _cut(night, labels, labels[rows[0]], night.span(parts[1].verdict.anchors)[0])
        elif parts[0].what == "merge":
            labels[np.isin(labels, labels[list(rows)])] = labels[rows[0]]
    named = defaultdict(list)
    for one, row in names:
        named[labels[row]].append(one)
    order = np.argsort(labels, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []
    sizes = np.bincount(night.owners)
    first_rows = set(np.unique(night.owners, return_index=True)[1].tolist())
    return [_insect(night, rows, sizes, rows[0] in first_rows, named[labels[rows[0]]]) for rows in groups]


def views_of(night: Tracks, rows: NDArray, origin: int) -> list[int]:
    """The rows that have a kept view, best first."""
    viewed = rows[night.views[rows] >= 0].tolist()
    return sorted(viewed, key=lambda row: (night.owners[row] != origin, night.views[row]))


def anchors_of(night: Tracks, rows: NDArray, first: Sequence[int] = ()) -> tuple[Anchor, ...]:
    spread = (int(rows[round(share * (len(rows) - 1))]) for share in SPREAD_ANCHORS)
    return tuple(_anchor(night, row) for row in dict.fromkeys((*first, *spread)))


def _anchor(night: Tracks, row: int) -> Anchor:
    frame = night.frames[row]
    start, end = np.searchsorted(night.frames, (frame, frame + 1))
    touching = start + np.flatnonzero(ious(night.boxes[[row]], night.boxes[start:end])[0])
    boxes = night.boxes[[row, *touching[touching != row]]].astype(float).round(1)
    box, *others = map(tuple, boxes.tolist())
    return Anchor(key=night.keys[frame], digest=night.digests[frame] or "", box=box, neighbours=tuple(others))


def _keep_apart(night: Tracks, labels: NDArray, names: Sequence[tuple[Standing, int]]) -> None:
    """Two tracks that were given different names stay two insects, though a later run joins them."""
    on_track = defaultdict(list)
    for one, row in {one.verdict.track: (one, row) for one, row in names}.values():
        on_track[labels[row]].append((night.span(one.verdict.anchors), one.verdict.name))
    for label, spans in on_track.items():
        for (later, name), (earlier, other) in pairwise(sorted(spans, reverse=True)):
            if name != other and earlier[-1] < later[0]:
                _cut(night, labels, label, later[0])


def _cut(night: Tracks, labels: NDArray, label: int, frame: int) -> None:
    labels[(labels == label) & (night.frames >= frame)] = labels.max() + 1


def _insect(
    night: Tracks, rows: NDArray, sizes: NDArray, starts_track: bool, named: list[Standing]
) -> Insect:
    owners = night.owners[rows]
    first = int(owners[0])
    if len(rows) == sizes[first] and (owners == first).all():
        return Insect(night.tracks[first].id, rows, first, True, named)
    origin = min(
        np.unique(owners).tolist(),
        key=lambda track: (FINENESS.index(night.tracks[track].rank), -np.sum(owners == track)),
    )
    start = f"split {night.keys[night.frames[rows[0]]]} {night.boxes[rows[0]].astype(int).tolist()}"
    name = night.tracks[first].id if starts_track else "m" + hashlib.sha256(start.encode()).hexdigest()[:15]
    return Insect(name, rows, origin, False, named)
