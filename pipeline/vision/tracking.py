"""Links a night's boxes into tracks, so that each insect counts once however many frames show it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.vision.boxes import centres, shares_inside
from mothwatch.pipeline.vision.findings import DetectedFrame, Track
from mothwatch.pipeline.vision.flights import with_flights_joined
from mothwatch.pipeline.vision.fragments import without_fragments
from mothwatch.pipeline.vision.head import unit
from mothwatch.pipeline.vision.sameness import Sightings, likeliest_pairs, log_odds

SURE_SCORE = 0.4
ASSUMED_INTERVAL = 60.0
# A lost insect is looked for during this many seconds, and in at least this many frames.
PATIENCE_SECONDS = 180.0
PATIENCE_FRAMES = 3
LONGEST_HIDING_SECONDS = 900.0
MISS_PENALTY = 2.0
FAINT_PENALTY = 3.0
LOOK_MEMORY = 0.75
# What stays no longer than this only flew past, and would count again on every round of the lamp.
PASSING_SECONDS = 3.0
FLICKER_SECONDS = 30.0
# Most false boxes lie on or between other insects.
CROWDING_DOUBT = 0.36


@dataclass
class _Trail:
    """A track in the making, with what its insect was last known to be like."""

    place: NDArray
    size: float
    look: NDArray
    seconds: float
    crowded: float
    hidden: bool = False
    """Whether a box has lain over its place ever since it was last seen."""
    frames: list[int] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    crowding: list[float] = field(default_factory=list)

    def extend(self, frame: int, row: int, seen: Sightings, score: float) -> None:
        crowded = float(seen.crowded[row])
        # A spoilt view should not overwrite the memory of a clear one.
        share = (1 - LOOK_MEMORY) * (1.05 - crowded) / (1.05 - self.crowded)
        share = min(max(share, (1.05 - crowded) / (len(self.frames) + 1)), 0.9)
        self.look = self.look + share * (seen.looks[row] - self.look)
        self.size += share * (float(seen.sizes[row]) - self.size)
        self.crowded += share * (crowded - self.crowded)
        self.place, self.seconds, self.hidden = seen.places[row], seen.seconds[row], True
        self.frames.append(frame)
        self.rows.append(row)
        self.scores.append(score)
        self.crowding.append(crowded)


def link(frames: Sequence[DetectedFrame]) -> list[Track]:
    """Tracks in order of first appearance. Boxes that never amount to an insect belong to none."""
    times = _times(frames)
    trails = sorted(_trails(frames, times), key=lambda trail: (trail.frames[0], trail.rows[0]))
    real = [trail for trail in trails if _is_real(trail, times)]
    tracks = [Track(np.array(trail.frames, np.int32), np.array(trail.rows, np.int32)) for trail in real]
    return with_flights_joined(frames, without_fragments(frames, tracks, times), times)


def _times(frames: Sequence[DetectedFrame]) -> NDArray:
    if any(frame.seconds is None for frame in frames):
        return np.arange(len(frames)) * ASSUMED_INTERVAL
    return np.array([frame.seconds for frame in frames])


def obstructions(frame: DetectedFrame) -> tuple[NDArray, NDArray]:
    """For each box: the largest share of it that a sure box covers, and whether the frame's edge cuts it."""
    found = frame.detections
    covered = shares_inside(found.boxes, found.boxes) * (found.scores >= SURE_SCORE)
    np.fill_diagonal(covered, 0)
    at_edge = (found.boxes[:, :2] <= 1) | (found.boxes[:, 2:] >= (frame.width - 1, frame.height - 1))
    return covered.max(axis=1, initial=0), np.asarray(at_edge.any(axis=1))


def _sightings(frame: DetectedFrame, seconds: float) -> Sightings:
    found, (covered, cut) = frame.detections, obstructions(frame)
    crowded = np.maximum(1.5 * covered, 0.5 * cut).clip(0, 1)
    places, sizes = centres(found.boxes) / frame.width, found.sizes / frame.width
    return Sightings(places, sizes, found.looks.astype(np.float32), np.full(len(found), seconds), crowded)


def _trails(frames: Sequence[DetectedFrame], times: NDArray) -> Iterator[_Trail]:
    live: list[_Trail] = []
    for index, frame in enumerate(frames):
        seen, scores = _sightings(frame, times[index]), frame.detections.scores
        for trail, covered in zip(live, _covered(live, frame), strict=True):
            trail.hidden &= covered
        matched = _match(live, seen, scores, index) if live and len(scores) else {}
        for row, score in enumerate(scores.tolist()):
            if row not in matched:
                known = (
                    seen.places[row],
                    float(seen.sizes[row]),
                    seen.looks[row],
                    times[index],
                    seen.crowded[row],
                )
                matched[row] = _Trail(*known)
                live.append(matched[row])
            matched[row].extend(index, row, seen, score)
        lost = [_is_lost(trail, index, times[index]) for trail in live]
        yield from (trail for trail, gone in zip(live, lost, strict=True) if gone)
        live = [trail for trail, gone in zip(live, lost, strict=True) if not gone]
    yield from live


def _covered(live: Sequence[_Trail], frame: DetectedFrame) -> list[bool]:
    """For each trail, whether a sure box lies over its last place."""
    places = np.reshape([trail.place for trail in live], (-1, 1, 2)) * frame.width
    boxes = frame.detections.boxes[frame.detections.scores >= SURE_SCORE]
    inside: NDArray = (boxes[:, :2] < places) & (places < boxes[:, 2:])
    return list(np.any(inside[..., 0] & inside[..., 1], axis=1).flat)


def _is_lost(trail: _Trail, frame: int, seconds: float) -> bool:
    if frame - trail.frames[-1] < PATIENCE_FRAMES:
        return False
    patience = LONGEST_HIDING_SECONDS if trail.hidden else PATIENCE_SECONDS
    return seconds - trail.seconds > patience or max(trail.scores) < SURE_SCORE


def _match(live: Sequence[_Trail], seen: Sightings, scores: NDArray, frame: int) -> dict[int, _Trail]:
    places, sizes, looks, seconds, crowded = (
        np.array([getattr(trail, name) for trail in live])
        for name in ("place", "size", "look", "seconds", "crowded")
    )
    missed = np.array([frame - trail.frames[-1] - 1 for trail in live])
    # A hidden insect's misses say nothing against it.
    missed = np.where([trail.hidden for trail in live], missed.clip(max=1), missed)
    faint = np.array([trail.scores[-1] < SURE_SCORE and len(trail.scores) < 3 for trail in live])
    odds = log_odds(Sightings(places, sizes, unit(looks), seconds, crowded), seen)
    odds -= (MISS_PENALTY * np.log1p(missed) + FAINT_PENALTY * faint)[:, None] + FAINT_PENALTY * (
        scores < SURE_SCORE
    )
    return {row: live[trail] for trail, row in likeliest_pairs(odds)}


def _is_real(trail: _Trail, times: NDArray) -> bool:
    """The detector must be sure of it in a fair share of its frames: noise has many tries in a long night."""
    if (
        np.quantile(np.array(trail.scores) * (1 - CROWDING_DOUBT * np.array(trail.crowding)), 0.6)
        < SURE_SCORE
    ):
        return False
    if len(trail.frames) >= PATIENCE_FRAMES or len(times) <= PATIENCE_FRAMES:
        return True
    first, last = trail.frames[0], trail.frames[-1]
    nearby = np.diff(times[max(first - 1, 0) : last + 2])
    stay = len(trail.frames) * nearby.max()
    # A box that flickers up where insects overlap is those insects again.
    return bool(stay > (FLICKER_SECONDS if min(trail.crowding) > 0.6 else PASSING_SECONDS))
