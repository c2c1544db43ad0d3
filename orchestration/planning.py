"""What there is to do for a station: its files, held against its record. Nothing is written."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cache, partial
from pathlib import Path

from mothwatch.orchestration.computing import recipe
from mothwatch.pipeline.captures.clock import place
from mothwatch.pipeline.captures.frames import Frame
from mothwatch.pipeline.captures.stations import Station
from mothwatch.pipeline.captures.timestamps import Stamp, day_in_name, time_in_exif, time_in_name
from mothwatch.pipeline.vision.model import Model
from mothwatch.storage.moves import find_moves, is_misplaced
from mothwatch.storage.record import StationRecord
from mothwatch.storage.sources import Source, SourceFile

HEADER_BYTES = (1 << 17, 1 << 23)
"""Enough for the header of nearly every picture, and then of any."""


@dataclass(frozen=True)
class Selection:
    """Which nights to process. No stations means all."""

    stations: tuple[str, ...] = ()
    first: date | None = None
    last: date | None = None

    def has(self, night: date | None) -> bool:
        if night is None:
            return self.first is None and self.last is None
        return (self.first or night) <= night <= (self.last or night)


@dataclass(frozen=True)
class NightJob:
    night: date | None
    new: Sequence[Frame]
    donors: Sequence[Path]
    """Copies of other nights that hold frames of this one."""
    superseded: frozenset[str]
    """Keys set aside earlier whose files have since been mended."""
    files_to_read: int


@dataclass(frozen=True)
class StationPlan:
    station: Station
    jobs: Sequence[NightJob]
    misplaced: Sequence[date | None]
    """Nights that were stored under other clock settings."""
    up_to_date: int


def plan_station(
    record: StationRecord,
    station: Station,
    files: Iterable[SourceFile],
    source: Source,
    model: Model,
    selection: Selection,
) -> StationPlan:
    """`files` may be any part of the station's files, since one that is missing is never taken as deleted."""
    headers = record.headers()
    versions = cache(record.versions)
    set_aside = versions(None)
    today = datetime.now(UTC).date()
    new: dict[date | None, list[Frame]] = defaultdict(list)
    listed: set[str] = set()
    untimed = []

    def consider(file: SourceFile, stamp: Stamp | None) -> None:
        placement = place(stamp, station, today)
        if selection.has(placement.night) and versions(placement.night).get(file.key) != file.version:
            new[placement.night].append(
                Frame(file.key, file.version, source.address, today, stamp, placement)
            )

    for file in files:
        listed.add(file.key)
        if set_aside.get(file.key) == file.version:
            continue
        if stamp := time_in_name(file.key):
            consider(file, stamp)
        else:
            untimed.append(file)
    if untimed:
        stored = {pair for night in headers for pair in versions(night).items()}
        unknown = [file for file in untimed if (file.key, file.version) not in stored]
        with ThreadPoolExecutor(source.requests_in_flight) as pool:
            for file, found in zip(unknown, pool.map(partial(_stamp_within, source), unknown), strict=True):
                consider(file, found)

    superseded = {f.key for night, frames in new.items() if night for f in frames} & set_aside.keys()
    moves = find_moves(record, station, headers)
    misplaced = [night for night, header in headers.items() if is_misplaced(header, station)]
    outdated = {
        night
        for night, header in headers.items()
        if selection.has(night)
        and (
            header.recipe != recipe(station, night, model)
            or (header.earlier_detector and listed >= versions(night).keys())
        )
    }
    # Moves ignore the selection: half a move would leave frames in two nights, or in none.
    due = {*new, *outdated, *misplaced, *(night for move in moves for night in move.waiting)}
    if superseded:
        due.add(None)
    jobs = [
        NightJob(
            night,
            new.get(night, []),
            [move.copy for move in moves if night in move.waiting],
            frozenset(() if night else superseded),
            _files_to_read(night, new.get(night, []), versions(night) if night in outdated else {}),
        )
        for night in sorted(due, key=lambda night: night or date.min)
    ]
    up_to_date = sum(selection.has(night) for night in headers.keys() - due if night)
    return StationPlan(station, jobs, misplaced, up_to_date)


def _files_to_read(night: date | None, new: Sequence[Frame], outdated: Iterable[str]) -> int:
    return len({*outdated, *(frame.key for frame in new)}) if night else 0


def _stamp_within(source: Source, file: SourceFile) -> Stamp | None:
    for limit in HEADER_BYTES:
        with suppress(OSError):
            return time_in_exif(source.read(file.key, limit) or b"") or day_in_name(file.key)
        if file.size <= limit:
            break
    return day_in_name(file.key)
