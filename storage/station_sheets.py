"""stations.csv, clock-corrections.csv and checklists, as their operators write them."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, time, timedelta
from difflib import get_close_matches
from functools import cache
from itertools import pairwise
from typing import get_args
from zoneinfo import available_timezones

from mothwatch.pipeline.captures.stations import Correction, Deployment, Trigger
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.spreadsheets import (
    COORDINATE_ALIASES,
    STATION_ALIASES,
    TAXON_ALIASES,
    NoHeader,
    Sheet,
    first_cells,
    parse_sheet,
)

NAME_ALIASES = {**STATION_ALIASES, "name": "station", "station id": "station"}
ALIASES = {**NAME_ALIASES, **COORDINATE_ALIASES, "tz": "timezone", "zone": "timezone"}
BINOMIAL = re.compile(r"[A-Za-z]+ [A-Za-z]")
LONGEST_CORRECTION = timedelta(days=100 * 366)


@dataclass(frozen=True)
class Description:
    name: str
    deployments: tuple[Deployment, ...]
    until: date | None
    checklist_file: str | None


def matching_name(station: str) -> str:
    return unicodedata.normalize("NFC", " ".join(station.split())).casefold()


def read_stations(data: bytes, name: str) -> dict[str, Description]:
    """By `matching_name`. An empty cell in a later row keeps the value of the row before."""
    optional = [*Deployment.model_fields, "until", "checklist"]
    sheet = parse_sheet(data, name, ["station"], optional, ALIASES)
    for heading in sheet.other_columns:
        if meant := get_close_matches(heading.lower(), set(optional) - sheet.columns.keys(), 1, 0.85):
            raise MothwatchError(f'{name}: the column "{heading}" would be ignored; call it {meant[0]}')
    columns: dict[str, list] = {
        "since": sheet.dates("since"),
        "latitude": sheet.latitudes(),
        "longitude": sheet.longitudes(),
        "timezone": sheet.values("timezone", _zone_name),
        "clock": sheet.values("clock", _zone_name),
        "trigger": sheet.values("trigger", _trigger),
        **{column: sheet.values(column, str) for column in ("lamp", "camera", "schedule")},
    }
    names, until, checklists = sheet.texts("station"), sheet.dates("until"), sheet.values("checklist", str)
    described = {}
    for station, rows in _rows_by_station(sheet).items():
        rows.sort(key=lambda row: columns["since"][row] or date.min)
        deployments: list[Deployment] = []
        for row in rows:
            given = {column: cells[row] for column, cells in columns.items() if cells[row] is not None}
            deployment = (deployments[-1] if deployments else Deployment()).model_copy(update=given)
            if deployments and deployment == deployments[-1]:
                continue
            if deployments and deployment.since == deployments[-1].since:
                raise sheet.error(row, f"{names[row]} is described twice; give the later row its own `since`")
            if (deployment.latitude is None) != (deployment.longitude is None):
                raise sheet.error(row, "give both latitude and longitude, or neither")
            if deployment.clock and not deployment.timezone:
                raise sheet.error(row, "`clock` needs the station's own `timezone` beside it")
            deployments.append(deployment)
        if deployments[0].since:
            unknown = dict.fromkeys(("since", "lamp", "camera", "schedule", "trigger"))
            deployments.insert(0, deployments[0].model_copy(update=unknown))
        checklist = next((checklists[row] for row in reversed(rows) if checklists[row]), None)
        described[station] = Description(names[rows[0]], tuple(deployments), until[rows[-1]], checklist)
    return described


def read_corrections(data: bytes, name: str) -> dict[str, tuple[Correction, ...]]:
    """By `matching_name`."""
    amounts = ["add_hours", "camera_time", "true_time"]
    sheet = parse_sheet(data, name, ["station", "from", "to"], amounts, NAME_ALIASES)
    starts, ends, hours = sheet.moments("from"), sheet.moments("to"), sheet.numbers("add_hours")
    shown, true = sheet.moments("camera_time"), sheet.moments("true_time")
    written_ends = sheet.texts("to")

    def correction(row: int) -> Correction:
        start, end, added, camera_time, true_time = starts[row], ends[row], hours[row], shown[row], true[row]
        if start is None or end is None or end < start:
            raise sheet.error(row, "`from` and `to` must give the period as the camera's clock saw it")
        if camera_time and true_time and added is None:
            seconds = (true_time - camera_time).total_seconds()
        elif added is not None and not (camera_time or true_time):
            seconds = added * 3600
        else:
            raise sheet.error(row, "give either `add_hours`, or both `camera_time` and `true_time`")
        if abs(seconds) > LONGEST_CORRECTION.total_seconds():
            raise sheet.error(row, "the correction is over a hundred years")
        # Dates alone name whole nights. Cutting at midnight would tear the first and last in two.
        if end.time() == start.time() == time() and ":" not in written_ends[row]:
            return Correction(
                start=start + timedelta(hours=12), end=end + timedelta(hours=36), seconds=seconds
            )
        return Correction(start=start, end=end + timedelta(seconds=1), seconds=seconds)

    corrections = {}
    for station, rows in _rows_by_station(sheet).items():
        ordered = sorted(((correction(row), row) for row in rows), key=lambda pair: pair[0].start)
        for (earlier, _), (later, row) in pairwise(ordered):
            if later.start < earlier.end:
                raise sheet.error(row, "its period overlaps another of the same station")
        corrections[station] = tuple(one for one, _ in ordered)
    return corrections


def read_checklist(data: bytes, name: str) -> tuple[str, ...]:
    """Names under a heading such as `taxon`, or a bare list with one name a line."""
    try:
        names = parse_sheet(data, name, ["taxon"], aliases={**TAXON_ALIASES, "name": "taxon"}).texts("taxon")
    except NoHeader:
        names = first_cells(data, name)
        if 2 * sum(bool(BINOMIAL.match(one)) for one in names) <= len(names):
            raise
    if not any(names):
        raise MothwatchError(f"{name}: the checklist has no names")
    return tuple(sorted(set(filter(None, names))))


def _rows_by_station(sheet: Sheet) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, station in enumerate(sheet.texts("station")):
        if not station:
            raise sheet.error(row, "the station's name is missing")
        rows[matching_name(station)].append(row)
    return rows


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime"}}


def _zone_name(cell: str) -> str:
    if offset := re.fullmatch(r"(?:UTC|GMT)? ?([-+]) ?(1[0-4]|0?\d)(?::?([0-5]\d))?", cell.upper()):
        return f"UTC{offset[1]}{int(offset[2]):02}:{offset[3] or '00'}"
    if known := _zone_names().get(cell.lower().replace(" ", "_")):
        return known
    raise ValueError("is no time zone; write it like Europe/Berlin, UTC or UTC+02:00")


def _trigger(cell: str) -> str:
    if cell.lower() not in get_args(Trigger):
        raise ValueError("is not timed, motion or mixed")
    return cell.lower()
