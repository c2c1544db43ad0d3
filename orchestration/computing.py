"""Computing one night: values in, a `Night` out. It needs the source and the model, and never the home."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import TypedDict

from joblib import cpu_count

from mothwatch.pipeline.captures.clock import clock_rules, reading_span
from mothwatch.pipeline.captures.frames import Content, Frame, arrange, detected, used
from mothwatch.pipeline.captures.nights import Header, Night, digest, fingerprint
from mothwatch.pipeline.captures.pictures import UnreadablePicture, decode
from mothwatch.pipeline.captures.quality import measure
from mothwatch.pipeline.captures.stations import Station
from mothwatch.pipeline.captures.summary import summarise
from mothwatch.pipeline.captures.timestamps import time_in_exif
from mothwatch.pipeline.vision.findings import Individual, View
from mothwatch.pipeline.vision.individuals import find_individuals
from mothwatch.pipeline.vision.model import Model
from mothwatch.storage.sources import Source

RULES = 3
"""Raise this when a night is computed differently, and every night is tracked and named again."""
MAX_FILE_MEGABYTES = 300
CORES = cpu_count()

Advance = Callable[[], None]


@dataclass(frozen=True)
class NightTask:
    station: Station
    night: date | None
    new: Sequence[Frame]
    """Files that are new or changed, as yet unread."""
    stored: Sequence[Frame]
    """The frames that the record already has for this night, whether or not their files still exist."""
    views: Sequence[View]


def recipe(station: Station, night: date | None, model: Model) -> str:
    if night is None:
        return ""
    place = station.deployment(night)
    return fingerprint(RULES, model.fingerprint, place.latitude, place.longitude, station.checklist)


class Provenance(TypedDict):
    """The fields of a `Header` that say what named the night."""

    model: str
    model_fingerprint: str
    earlier_detector: bool
    species_named: bool
    checklist: str | None


def earlier_detectors(detectors: Iterable[str | None], model: Model) -> list[str]:
    return sorted(map(str, set(detectors) - {model.detector.fingerprint}))


def provenance(station: Station, night: date | None, model: Model, earlier: Sequence[str]) -> Provenance:
    return Provenance(
        model=f"{model.name}, with an earlier detector" if earlier else model.name,
        model_fingerprint=fingerprint(model.fingerprint, *earlier) if earlier else model.fingerprint,
        earlier_detector=bool(earlier),
        species_named=not (night and model.region and model.region.excludes(station.locality(night))),
        checklist=(station.checklist and fingerprint(*station.checklist)) or None,
    )


def compute_night(
    task: NightTask, source: Source, model: Model, advance: Advance = lambda: None, cores: int = CORES
) -> Night:
    """`advance` is called from any thread, once for each file that is read for detection."""
    stored = {frame.key: frame for frame in task.stored}
    if task.night is None:
        frames = arrange((stored | {frame.key: frame for frame in task.new}).values())
        return _night(task, frames, [], task.views, model)

    examiner = _Examiner(source, model, task.stored, advance, cores)
    fresh = {frame.key: frame for frame in examiner.read_all(task.new) if frame}
    kept = [frame for key, frame in stored.items() if key not in fresh]
    fresh |= {frame.key: frame for frame in _brought_up_to_date(kept, examiner, model)}
    frames = arrange(fresh.values())

    digests = {frame.key: frame.content.digest for frame in frames if frame.content}
    unchanged = {key for key, old in stored.items() if old.content and old.content.digest == digests.get(key)}

    def read(key: str) -> bytes | None:
        data = source.read(key)
        return data if data is not None and digest(data) == digests[key] else None

    views = [view for view in task.views if view.key in unchanged]
    found = detected(frames)
    individuals = (
        find_individuals(found, read, model, task.station.locality(task.night), views) if found else []
    )
    return _night(task, frames, individuals, (), model)


class _Examiner:
    """Reads, measures and detects. Reading waits in more threads than there are cores to decode."""

    def __init__(self, source: Source, model: Model, stored: Iterable[Frame], advance: Advance, cores: int):
        self._source, self._detector, self._advance = source, model.detector, advance
        self._threads = cores + source.requests_in_flight
        self._cores = threading.Semaphore(cores)
        contents = (frame.content for frame in stored if frame.content)
        self._known = {c.digest: c for c in contents if c.detector in (None, model.detector.fingerprint)}

    def read_all(self, frames: Sequence[Frame]) -> list[Frame | None]:
        """None stands for a file that is gone. Only the files being worked on are in memory."""
        with ThreadPoolExecutor(self._threads, "frames") as pool:
            try:
                return list(pool.map(self._read, frames))
            finally:
                pool.shutdown(cancel_futures=True)

    def _read(self, frame: Frame) -> Frame | None:
        if int(frame.version.partition("-")[0]) > MAX_FILE_MEGABYTES * 10**6:
            cause = f"the file is larger than {MAX_FILE_MEGABYTES} MB"
            content: Content | None = Content(digest(frame.key.encode()), "unreadable", cause)
        elif (data := self._source.read(frame.key)) is None:
            content = None
        else:
            with self._cores:
                content = self._known.get(identity := digest(data)) or self._examine(data, identity)
        self._advance()
        return replace(frame, content=content, source=self._source.address) if content else None

    def _examine(self, data: bytes, identity: str) -> Content:
        try:
            picture = decode(data, self._detector.side)
        except UnreadablePicture as error:
            return Content(identity, "unreadable", str(error))
        exif_time = None
        with suppress(OSError):
            exif_time = time_in_exif(data)
        quality, thumbnail = measure(picture.pixels)
        content = Content(identity, quality.fault, None, picture.width, picture.height, exif_time, quality)
        if quality.fault:
            return content
        found = self._detector.detect(picture)
        return replace(content, thumbnail=thumbnail, detector=self._detector.fingerprint, detections=found)


def _brought_up_to_date(frames: list[Frame], examiner: _Examiner, model: Model) -> list[Frame]:
    """Detect again with a new detector, unless a picture is gone: two detectors' boxes make poor tracks."""
    current = (None, model.detector.fingerprint)
    outdated = [frame for frame in frames if not frame.content or frame.content.detector not in current]
    redone = {
        new.key: new
        for old, new in zip(outdated, examiner.read_all(outdated), strict=True)
        if new and new.content and (not old.content or old.content.digest == new.content.digest)
    }
    if any(frame.content and frame.problem is None and frame.key not in redone for frame in outdated):
        redone = {
            frame.key: redone[frame.key] for frame in outdated if not frame.content and frame.key in redone
        }
    return [redone.get(frame.key, frame) for frame in frames]


def _night(
    task: NightTask, frames: list[Frame], individuals: list[Individual], carried: Sequence[View], model: Model
) -> Night:
    station, night = task.station, task.night
    earlier = earlier_detectors((frame.content.detector for frame in used(frames) if frame.content), model)
    span = reading_span([frame.stamp for frame in frames if frame.stamp])
    made_with = recipe(station, night, model)
    seen = ((f.key, f.content and f.content.digest, f.placement.local, f.placement.utc) for f in frames)
    header = Header(
        station=station.name,
        night=night,
        source=max((frame.source for frame in frames), key=station.source.__eq__, default=station.source),
        revision=fingerprint(made_with, earlier, *seen),
        recipe=made_with,
        reading_span=span,
        clock_rules=clock_rules(station, span),
        summary=summarise(frames, night, station.deployment(night)) if night else None,
        **provenance(station, night, model, earlier),
    )
    return Night(header, frames, individuals, carried, model.taxa, station.checklist)
