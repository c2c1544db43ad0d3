"""The stations of a source: which folders they are, and what its sheets say about them."""

import posixpath
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TypeVar

from mothwatch.pipeline.captures.names import is_frame_name, is_of_one_camera, may_be_station
from mothwatch.pipeline.captures.stations import Station
from mothwatch.pipeline.captures.timestamps import day_in_name, time_in_name
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.sources import Source, SourceFile
from mothwatch.storage.spreadsheets import MAX_MEGABYTES
from mothwatch.storage.station_sheets import matching_name, read_checklist, read_corrections, read_stations

STATIONS, CORRECTIONS = "stations.csv", "clock-corrections.csv"

Parsed = TypeVar("Parsed")


@dataclass(frozen=True)
class Network:
    stations: dict[str, Station]
    folders: dict[str, str]
    """Each station's folder in the source. Missing where all its frames are gone."""
    notices: list[str]


def read_network(source: Source, known: Mapping[str, Station]) -> Network:
    """`known` are the stations of the home. They keep their settings where a sheet is absent, since a
    bucket's expiry rule deletes stations.csv along with the old frames."""
    names, files = source.entries()
    described = _sheet(source, files, STATIONS, read_stations)
    corrections = _sheet(source, files, CORRECTIONS, read_corrections)
    from_here = {name: station for name, station in known.items() if station.source == source.address}
    names = sorted(name for name in names if may_be_station(name))
    loose = [file.key for file in files if is_frame_name(file.key)]
    declared = {*(described or ()), *map(matching_name, from_here)} - {matching_name(source.name)}
    notices = [*_unread_sheets(files)]
    if declared.isdisjoint(map(matching_name, names)) and _is_one_station(names, loose):
        folders = {_station_name(source.name): ""}
    elif source.name.upper() == "DCIM" and names and not (described or from_here):
        raise MothwatchError(
            f"{source.address} is one camera's card; copy it into a folder named after its station"
        )
    else:
        folders = {_station_name(name): name for name in names}
        if loose:
            notices.append(f"{len(loose)} pictures, such as {loose[0]}, lie in no station's folder: skipped.")
    _refuse_counting_twice(source, folders, known)

    stations = {}
    checklists: dict[str, tuple[str, ...]] = {}
    for name in sorted({*folders, *from_here}):
        station = known.get(name, Station(name=name)).model_copy(update={"source": source.address})
        if description := (described or {}).get(matching_name(name)):
            if (file := description.checklist_file) and file not in checklists:
                checklists[file] = _checklist(source, file)
            station = Station(
                name=name,
                source=source.address,
                deployments=description.deployments,
                corrections=station.corrections,
                checklist=checklists[file] if file else None,
                until=description.until,
            )
        if corrections is not None and (name in from_here or matching_name(name) in corrections):
            station = station.model_copy(update={"corrections": corrections.get(matching_name(name), ())})
        stations[name] = station

    unmatched = {*(described or ()), *(corrections or ())} - set(map(matching_name, stations))
    if unmatched:
        notices.append(
            f"{source.address} has no folder for these described stations: {', '.join(sorted(unmatched))}."
        )
    return Network(stations, folders, notices)


def _station_name(folder: str) -> str:
    """macOS and Linux spell an accent differently."""
    return unicodedata.normalize("NFC", folder)


def _is_one_station(folders: list[str], loose: list[str]) -> bool:
    """A map or a logo beside the stations' folders must not melt them into one."""
    of_one_camera = sum(map(is_of_one_camera, folders))
    if of_one_camera and 2 * of_one_camera >= len(folders):
        return True
    return len(loose) > 2 * len(folders) or any(time_in_name(key) or day_in_name(key) for key in loose)


def _refuse_counting_twice(source: Source, folders: Mapping[str, str], known: Mapping[str, Station]) -> None:
    """Reading a folder above or below an earlier source can give a station's frames to a second one."""
    places = {name: _place(source.address, folder) for name, folder in folders.items() if name not in known}
    for station in known.values():
        if not station.source or station.source == source.address:
            continue
        is_whole_source = _place(station.source).name == station.name
        own = _place(station.source, "" if is_whole_source else station.name)
        for name, place in places.items():
            if place.is_relative_to(own) or own.is_relative_to(place):
                raise MothwatchError(
                    f"{source.address} would make a new station {name} of frames that this home reads as "
                    f"{station.name}, and count their moths twice. Give {station.source} as the source, "
                    "which reads only what is new, or use another home"
                )


def _place(address: str, folder: str = "") -> PurePosixPath:
    return PurePosixPath(_station_name(address.replace("\\", "/")), _station_name(folder))


def _unread_sheets(files: list[SourceFile]) -> Iterator[str]:
    names = {file.key.lower(): file.key for file in files}
    for sheet in (STATIONS, CORRECTIONS):
        alike = [key for name, key in names.items() if name.startswith(sheet.removesuffix("csv"))]
        if sheet not in names and (alike := [key for key in alike if not is_frame_name(key)]):
            yield f"{alike[0]} is not read; save it as {sheet}."


def _sheet(
    source: Source, files: list[SourceFile], name: str, parse: Callable[[bytes, str], Parsed]
) -> Parsed | None:
    file = next((file for file in files if file.key.lower() == name), None)
    if file and file.size > MAX_MEGABYTES * 10**6:
        raise MothwatchError(f"{source.address}/{file.key}: it is larger than {MAX_MEGABYTES} MB")
    if file is None or (data := source.read(file.key)) is None:
        return None
    return parse(data, f"{source.address}/{file.key}")


def _checklist(source: Source, file: str) -> tuple[str, ...]:
    key = posixpath.normpath(file.replace("\\", "/"))
    outside = key.startswith(("/", "../")) or ":" in key
    if outside or (data := source.read(key)) is None:
        raise MothwatchError(
            f"{source.address}/stations.csv: the checklist {file} is not in {source.address}"
        )
    return read_checklist(data, f"{source.address}/{key}")
