"""A frame as it is stored, and which of a night's frames count."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime

import numpy as np

from mothwatch.pipeline.captures.clock import Placement
from mothwatch.pipeline.captures.names import counter_order, exposure_of
from mothwatch.pipeline.captures.quality import FAULT_TEXTS, Fault, Quality
from mothwatch.pipeline.captures.timestamps import Stamp
from mothwatch.pipeline.vision.findings import DetectedFrame, Detections

KEPT_THUMBNAILS = 36
COPY_OF = "the same picture as"


@dataclass(frozen=True, slots=True)
class Content:
    """All that is learned from a file's bytes. It outlives the file."""

    digest: str
    fault: Fault | None
    cause: str | None = None
    """Why it is unreadable."""
    width: int | None = None
    height: int | None = None
    exif_time: datetime | None = None
    quality: Quality | None = None
    thumbnail: bytes | None = None
    detector: str | None = None
    """The fingerprint of the detector behind `detections`. A frame with a fault has neither."""
    detections: Detections | None = None


@dataclass(frozen=True, slots=True)
class Frame:
    key: str
    version: str
    """Changes when the file does, and sometimes when it does not."""
    source: str
    noticed: date
    stamp: Stamp | None
    placement: Placement
    content: Content | None = None
    """None until the file has been read."""
    problem: str | None = None


def arrange(frames: Iterable[Frame]) -> list[Frame]:
    """A night's frames in order, each with the reason why it does not count, if there is one."""
    ordered = sorted(frames, key=_order)
    problems = {frame.key: _own_problem(frame) for frame in ordered}

    def sound() -> list[Frame]:
        return [frame for frame in ordered if problems[frame.key] is None]

    # A copy tends to have a longer path than its original, and often no time in its name.
    originals: dict[str, str] = {}
    for frame in sorted(sound(), key=lambda frame: (_order(frame)[:2], len(frame.key))):
        if frame.content and (first := originals.setdefault(frame.content.digest, frame.key)) != frame.key:
            problems[frame.key] = f"{COPY_OF} {first}"

    captures: dict[str, str] = {}
    for (capture, _), key in sorted((found, f.key) for f in sound() if (found := exposure_of(f.key))):
        if (first := captures.setdefault(capture, key)) != key:
            problems[key] = f"another exposure of {first}"

    untimed = [frame for frame in sound() if frame.placement.local is None]
    if 2 * len(untimed) <= len(sound()):
        problems.update(
            dict.fromkeys((f.key for f in untimed), "no time of day, unlike the night's other frames")
        )
    return _thinned([replace(frame, problem=problems[frame.key]) for frame in ordered])


def used(frames: Iterable[Frame]) -> list[Frame]:
    return [frame for frame in frames if frame.problem is None]


def detected(frames: Iterable[Frame]) -> list[DetectedFrame]:
    """The frames that count, as the vision stages take them."""
    counted = used(frames)
    timed = all(frame.placement.local for frame in counted)
    boxed = [
        (frame, c, c.detections) for frame in counted if (c := frame.content) and c.detections is not None
    ]
    length = max((found.looks.shape[1] for _, _, found in boxed), default=0)
    return [
        DetectedFrame(
            frame.key,
            frame.placement.seconds if timed else None,
            content.width or 0,
            content.height or 0,
            _padded(found, length),
        )
        for frame, content, found in boxed
    ]


def _padded(found: Detections, length: int) -> Detections:
    """A stored frame without boxes, or one that an earlier detector saw, has shorter `looks`."""
    missing = length - found.looks.shape[1]
    return replace(found, looks=np.pad(found.looks, ((0, 0), (0, missing)))) if missing else found


def _order(frame: Frame) -> tuple[bool, float, list[str | int], str]:
    seconds = frame.placement.seconds
    return seconds is None, seconds or 0, counter_order(frame.key), frame.key


def _own_problem(frame: Frame) -> str | None:
    if frame.placement.problem or not (frame.content and frame.content.fault):
        return frame.placement.problem
    return ": ".join(filter(None, (FAULT_TEXTS[frame.content.fault], frame.content.cause)))


def _thinned(frames: list[Frame]) -> list[Frame]:
    """Keep a sample of thumbnails. Chosen by hash, it is the same however the frames arrived."""
    digests = sorted({frame.content.digest for frame in frames if frame.content and frame.content.thumbnail})
    kept = set(digests[:KEPT_THUMBNAILS])
    return [
        replace(frame, content=replace(frame.content, thumbnail=None))
        if frame.content and frame.content.thumbnail and frame.content.digest not in kept
        else frame
        for frame in frames
    ]
