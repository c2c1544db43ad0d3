"""Frames that a changed clock setting sends to another night.

Their files may be long gone, so the record holds their only boxes. A night that gives frames away is first
copied to the station's `moving` folder, and the copy stays until every frame has arrived.
"""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from mothwatch.pipeline.captures.clock import clock_rules, place
from mothwatch.pipeline.captures.nights import Header
from mothwatch.pipeline.captures.stations import Station
from mothwatch.storage.files import replacing
from mothwatch.storage.night_reader import open_night
from mothwatch.storage.record import StationRecord


@dataclass(frozen=True)
class Move:
    origin: Path
    copy: Path
    waiting: frozenset[date | None]
    """The nights that have yet to take in their frames."""


def is_misplaced(header: Header, station: Station) -> bool:
    return header.clock_rules != clock_rules(station, header.reading_span)


def find_moves(record: StationRecord, station: Station, headers: Mapping[date | None, Header]) -> list[Move]:
    """Those that are due, and those that an earlier run left unfinished. Nothing is written."""
    origins = {copy: copy for copy in sorted((record.folder / "moving").glob("*.parquet"))}
    for night, header in headers.items():
        if is_misplaced(header, station):
            origins[_copy_path(record, header)] = record.path(night)
    return [Move(origin, copy, _waiting(record, station, origin)) for copy, origin in origins.items()]


def keep_copy(record: StationRecord, station: Station, night: date | None) -> None:
    """Call before replacing a night, with its lock held."""
    with suppress(FileNotFoundError):
        with open_night(record.path(night)) as file:
            header = file.header
        if is_misplaced(header, station):
            with replacing(_copy_path(record, header)) as draft:
                shutil.copyfile(record.path(night), draft)


def drop_finished(record: StationRecord, station: Station) -> None:
    for move in find_moves(record, station, {}):
        if not move.waiting:
            move.copy.unlink(missing_ok=True)


def _copy_path(record: StationRecord, header: Header) -> Path:
    return record.folder / "moving" / f"{record.path(header.night).stem}-{header.revision}.parquet"


def _waiting(record: StationRecord, station: Station, origin: Path) -> frozenset[date | None]:
    arrivals: dict[date | None, set[str]] = {}
    with suppress(FileNotFoundError), open_night(origin) as file:
        for frame in file.frames(with_detections=False):
            arrivals.setdefault(place(frame.stamp, station, frame.noticed).night, set()).add(frame.key)
    return frozenset(night for night, keys in arrivals.items() if not keys <= record.versions(night).keys())
