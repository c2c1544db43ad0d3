"""The stations of a source: which folders they are, and what its sheets say about them."""

import posixpath
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from mothwatch.pipeline.captures.names import is_date_folder, is_frame_name, may_be_station
from mothwatch.pipeline.captures.stations import Station
from mothwatch.pipeline.captures.timestamps import day_in_name, time_in_name
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.sources import Source, SourceFile
from mothwatch.storage.spreadsheets import MAX_MEGABYTES
from mothwatch.storage.station_sheets import matching_name, read_checklist, read_corrections, read_stations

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
    described = _sheet(source, files, "stations.csv", read_stations)
    corrections = _sheet(source, files, "clock-corrections.csv", read_corrections)
    from_here = {name: station for name, station in known.items() if station.source == source.address}
    names = sorted(name for name in names if may_be_station(name))
    loose = [file.key for file in files if is_frame_name(file.key)]
    declared = {*(described or ()), *map(matching_name, from_here)} - {matching_name(source.name)}
    notices = []
    if declared.isdisjoint(map(matching_name, names)) and _is_one_station(names, loose):
        folders = {_station_name(source.name): ""}
    else:
        folders = {_station_name(name): name for name in names}
        if loose:
            notices.append(f"{len(loose)} pictures, such as {loose[0]}, lie in no station's folder: skipped.")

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
    of_one_camera = sum(is_date_folder(name) or name.upper() == "DCIM" for name in folders)
    if of_one_camera and 2 * of_one_camera >= len(folders):
        return True
    return len(loose) > 2 * len(folders) or any(time_in_name(key) or day_in_name(key) for key in loose)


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
