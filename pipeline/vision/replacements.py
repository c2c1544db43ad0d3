"""Finds where one insect may have taken another's place, which position alone cannot tell."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mothwatch.pipeline.vision.boxes import centres
from mothwatch.pipeline.vision.findings import DetectedFrame, Track
from mothwatch.pipeline.vision.head import unit
from mothwatch.pipeline.vision.tracking import obstructions

STILL_LIKENESS = 0.93
STILL_DISTANCE = 0.25
CHANGED_LIKENESS = 0.88
# Shorter pauses are left alone: a moth that flutters looks different in every frame.
REST_FRAMES, REST_SECONDS = 3, 60
# Beyond this, a neighbour's wings change the look, also for the classifier.
MOST_COVERED = 0.25
# After this long a moth may be anywhere, and the detector's look alone takes strangers for it.
LONG_GAP_SECONDS = 120


def pieces(frames: Sequence[DetectedFrame], track: Track) -> list[Track]:
    """The track, cut between two rests in which its insect looks different, and where it moved unseen."""
    seen = [(frames[frame].detections, row) for frame, row in zip(track.frames, track.rows, strict=True)]
    looks = np.array([found.looks[row] for found, row in seen], np.float32)
    places = centres(np.array([found.boxes[row] for found, row in seen]))
    steps = np.linalg.norm(np.diff(places, axis=0), axis=1) / [found.sizes[row] for found, row in seen[1:]]
    likeness = (looks[1:] * looks[:-1]).sum(axis=1)
    stirs = np.flatnonzero((likeness < STILL_LIKENESS) | (steps > STILL_DISTANCE)) + 1

    def is_rest(start: int, end: int) -> bool:
        first, last = (frames[track.frames[at]].seconds or 0 for at in (start, end - 1))
        return end - start >= REST_FRAMES or last - first >= REST_SECONDS

    def is_clear(at: int) -> bool:
        return bool(obstructions(frames[track.frames[at]])[0][track.rows[at]] <= MOST_COVERED)

    rests = [slice(*run) for run in pairwise([0, *stirs.tolist(), len(seen)]) if is_rest(*run)]
    if len(rests) > 1:
        rests = [rest for rest in rests if is_clear((rest.start + rest.stop) // 2)]
    # One insect takes another's place between two frames, whereas one that turns changes little by little.
    cuts = [
        before.stop + int(likeness[before.stop - 1 : after.start].argmin())
        for before, after in pairwise(rests)
        if unit(looks[before].mean(axis=0)) @ unit(looks[after].mean(axis=0)) < CHANGED_LIKENESS
        and likeness[before.stop - 1 : after.start].min() < STILL_LIKENESS
    ]
    gaps = np.diff([frames[frame].seconds or 0 for frame in track.frames])
    unseen = stirs[gaps[stirs - 1] >= LONG_GAP_SECONDS].tolist()
    cuts = sorted({*cuts, *(at for at in unseen if is_clear(at - 1) and is_clear(at))})
    return [Track(*own) for own in zip(np.split(track.frames, cuts), np.split(track.rows, cuts), strict=True)]
