"""Mends tracks that broke at a short flight, now that many frames show each end's look and not just one."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.vision.boxes import centres
from mothwatch.pipeline.vision.findings import DetectedFrame, Track
from mothwatch.pipeline.vision.head import unit
from mothwatch.pipeline.vision.sameness import Sightings, likeliest_pairs, log_odds

LEAST_ODDS = 2.5
LONGEST_FLIGHT_SECONDS = 15.0


def with_flights_joined(
    frames: Sequence[DetectedFrame], tracks: Sequence[Track], times: NDArray
) -> list[Track]:
    """`tracks` are in order of first appearance, as is the result."""
    starting = defaultdict(list)
    for track in tracks:
        starting[int(track.frames[0])].append(track)
    joined: list[Track] = []
    recent: list[int] = []
    for frame, newcomers in starting.items():
        since = times[frame] - LONGEST_FLIGHT_SECONDS
        recent = [at for at in recent if times[joined[at].frames[-1]] >= since]
        left, landed = [at for at in recent if joined[at].frames[-1] < frame], set()
        if left:
            earlier = _ends(frames, [joined[at] for at in left], times, -1)
            odds = log_odds(earlier, _ends(frames, newcomers, times, 0)) - LEAST_ODDS
            for old, new in likeliest_pairs(odds):
                joined[left[old]] = joined[left[old]].followed_by(newcomers[new])
                landed.add(new)
        others = [track for new, track in enumerate(newcomers) if new not in landed]
        recent += range(len(joined), len(joined) + len(others))
        joined += others
    return joined


def _ends(frames: Sequence[DetectedFrame], tracks: Sequence[Track], times: NDArray, end: int) -> Sightings:
    """Each track's place and time at one end, with its size and look over its whole length."""
    rows = []
    for track in tracks:
        seen = [(frames[frame], row) for frame, row in zip(track.frames, track.rows, strict=True)]
        look = np.mean([frame.detections.looks[row] for frame, row in seen], axis=0, dtype=np.float32)
        size = np.median([frame.detections.sizes[row] / frame.width for frame, row in seen])
        frame, row = seen[end]
        rows.append(
            (centres(frame.detections.boxes[row]) / frame.width, size, look, times[track.frames[end]])
        )
    places, sizes, looks, seconds = map(np.array, zip(*rows, strict=True))
    return Sightings(places, sizes, unit(looks), seconds, np.zeros(len(tracks)))
