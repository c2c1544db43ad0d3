"""Chooses the frames that show each insect best, and cuts its crops from them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from threading import Semaphore

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.captures.pictures import UnreadablePicture, encode_jpeg
from mothwatch.pipeline.vision.crops import crops_from
from mothwatch.pipeline.vision.findings import Box, DetectedFrame, Track, View
from mothwatch.pipeline.vision.tracking import obstructions

VIEWS = 2
NEARLY_BEST = 0.85
# Readers mostly wait for the bucket. Each decoder holds a whole frame.
READERS, DECODERS = 8, 2

Spot = tuple[str, Box]


def best_views(
    frames: Sequence[DetectedFrame],
    tracks: Sequence[Track],
    read: Callable[[str], bytes | None],
    stored: Iterable[View],
) -> list[list[View]]:
    """Each track's views, best first. Stored ones are reused, and stand in for frames that have vanished."""
    views = {(view.key, view.box): view for view in stored}
    clarity = [_clarity(frame) for frame in frames]
    sides = {frame.key: max(frame.width, frame.height) for frame in frames}
    vanished: set[str] = set()
    decoding = Semaphore(DECODERS)

    def cut(key: str, boxes: list[Box]) -> None:
        data = read(key) or b""
        try:
            with decoding:
                crops = crops_from(data, boxes, sides[key])
        except UnreadablePicture:
            vanished.add(key)
            return
        for box, crop in zip(boxes, crops, strict=True):
            views[key, box] = View(key, box, encode_jpeg(crop, 92), "", None, ())

    def choose(track: Track) -> list[Spot]:
        spots = (_spot(frames[frame], row) for frame, row in _ranked(track, clarity))
        usable = (spot for spot in spots if spot in views or spot[0] not in vanished)
        return list(islice(usable, VIEWS))

    chosen: list[list[Spot]] = [[] for _ in tracks]
    waiting = list(range(len(tracks)))
    with ThreadPoolExecutor(READERS) as pool:
        while waiting:
            wanted = defaultdict(list)
            for index in waiting:
                chosen[index] = choose(tracks[index])
                for key, box in chosen[index]:
                    if (key, box) not in views:
                        wanted[key].append(box)
            list(pool.map(cut, wanted, wanted.values()))
            waiting = [index for index in waiting if any(spot not in views for spot in chosen[index])]
    return [[views[spot] for spot in spots] for spots in chosen]


def _spot(frame: DetectedFrame, row: int) -> Spot:
    x0, y0, x1, y1 = frame.detections.boxes[row].tolist()
    return frame.key, (x0, y0, x1, y1)


def _clarity(frame: DetectedFrame) -> NDArray:
    """High for a box that the detector is sure of, that no other covers and that the edge does not cut."""
    covered, cut = obstructions(frame)
    return frame.detections.scores * (1 - 0.8 * covered) * np.where(cut, 0.6, 1)


def _ranked(track: Track, clarity: Sequence[NDArray]) -> Iterable[tuple[int, int]]:
    """Among a track's clear boxes, round frame numbers go first: tracks then share the frames read again."""
    own = np.array([clarity[frame][row] for frame, row in zip(track.frames, track.rows, strict=True)])
    roundness = (track.frames + 1) & -(track.frames + 1)
    order = np.lexsort((-own, -roundness * (own >= NEARLY_BEST * own.max())))
    return zip(track.frames[order].tolist(), track.rows[order].tolist(), strict=True)
