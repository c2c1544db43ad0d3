"""Finds tracks that are only the head, a leg or a wing tip of a larger insect."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.vision.boxes import areas, shares_inside
from mothwatch.pipeline.vision.findings import DetectedFrame, Track

LEAST_INSIDE = 0.25
STIR = 0.06
# Between slower frames, too many real newcomers land while a neighbour stirs.
LONGEST_INTERVAL = 60.0


def without_fragments(
    frames: Sequence[DetectedFrame], tracks: Sequence[Track], times: NDArray
) -> list[Track]:
    """A fragment appears just as its insect lands or stirs, and is never seen apart from it.

    `tracks` are in order of first appearance.
    """
    whole: list[Track] = []
    present: list[Track] = []
    for first, group in groupby(tracks, lambda track: int(track.frames[0])):
        newcomers = list(group)
        present = [track for track in present if track.frames[-1] >= first] + newcomers
        in_quick_frames = first > 0 and times[first] - times[first - 1] <= LONGEST_INTERVAL
        hosts = [track for track in present if in_quick_frames and _stirs(frames, track, first)]
        whole += [track for track in newcomers if not any(_clings_to(frames, track, host) for host in hosts)]
    return whole


def _clings_to(frames: Sequence[DetectedFrame], track: Track, host: Track) -> bool:
    if host.frames[-1] < track.frames[-1]:
        return False
    latest = np.searchsorted(host.frames, track.frames, side="right") - 1
    for own, other in enumerate(latest.tolist()):
        box, hosts_box = _box(frames, track, own), _box(frames, host, other)
        if shares_inside(box, hosts_box) < LEAST_INSIDE or (own == 0 and areas(box) >= areas(hosts_box)):
            return False
    return True


def _stirs(frames: Sequence[DetectedFrame], track: Track, frame: int) -> bool:
    at = int(np.searchsorted(track.frames, frame, side="right")) - 1
    if at == 0:
        return bool(track.frames[0] > 0)
    before, after = _box(frames, track, max(at - 2, 0)), _box(frames, track, at)
    return bool(np.abs(after - before).mean() > STIR * np.sqrt(areas(after)))


def _box(frames: Sequence[DetectedFrame], track: Track, at: int) -> NDArray:
    return frames[track.frames[at]].detections.boxes[None, track.rows[at]]
