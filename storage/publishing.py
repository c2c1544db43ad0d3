"""From a station's record to its rows in mothwatch.duckdb, with the judgements that span nights."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import date
from functools import lru_cache
from typing import Any

import pyarrow as pa

from mothwatch.pipeline.captures.findings import Finding, status_of
from mothwatch.pipeline.captures.fixtures import nights_compared, stayed_put
from mothwatch.pipeline.captures.health import Judgement, judge
from mothwatch.pipeline.captures.nights import Header, fingerprint
from mothwatch.pipeline.captures.stations import Station
from mothwatch.pipeline.population.abundance import count
from mothwatch.storage.database import Connection, insert, reading, writing
from mothwatch.storage.home import Home
from mothwatch.storage.night_reader import Census, open_night
from mothwatch.storage.record import StationRecord, known_stations
from mothwatch.storage.reviewed_nights import catch_up, review_nights, reviewed_nights
from mothwatch.storage.verdict_log import is_behind, take_in_entries
from mothwatch.storage.vocabularies import add_what_nights_refer_to

RULES = 2
"""Raise this when health, fixtures or counts are judged differently, and every station is judged again."""
STATION_TABLES = ("stations", "deployments", "nights", "health", "published")
NIGHT_TABLES = ("abundance", "stayed_put")


@dataclass
class _Update:
    station: str
    unchanged: list[date] = field(default_factory=list)
    """The nights whose rows in `NIGHT_TABLES` stay."""
    rows: dict[str, list[dict[str, Any]]] = field(default_factory=lambda: defaultdict(list))

    def add(self, table: str, **row: object) -> None:
        self.rows[table].append({"station": self.station, **row})


def publish(home: Home, stations: Iterable[str]) -> None:
    """Bring these stations' rows up to date. Where they are, nothing is written."""
    # Two runs must not publish in the opposite order to that in which they read the record.
    with home.lock("publishing"):
        with reading(home) as connection:
            updates = [_update(connection, StationRecord(home, name)) for name in stations]
            behind = is_behind(connection, home)
        if behind or any(updates):
            with writing(home) as connection:
                catch_up(connection, home)
                for update in filter(None, updates):
                    _apply(connection, home, update)


def restore_stations(connection: Connection, home: Home) -> None:
    take_in_entries(connection, home)
    for name in known_stations(home):
        if update := _update(connection, StationRecord(home, name)):
            _apply(connection, home, update)


def _update(connection: Connection, record: StationRecord) -> _Update | None:
    state = fingerprint(RULES, record.state())
    query = "SELECT night, basis FROM published WHERE station = ?"
    published = dict(connection.execute(query, [record.name]).fetchall())
    if published.get(None) == state or (station := record.settings()) is None:
        return None
    update = _Update(station.name)
    update.add("published", night=None, basis=state)
    _describe_station(update, station)
    headers = record.headers()
    if None in headers:
        update.add("health", night=None, **_health_row(_set_aside(record)))
    nights = {night: header for night, header in headers.items() if night}
    judgements = judge(station, {night: h.summary for night, h in nights.items() if h.summary})
    for night, judgement in judgements.items():
        _describe_night(update, station, night, nights[night], judgement)
    usable = [night for night, one in judgements.items() if status_of(one.findings) != "unusable"]
    _count_nights(update, record, {night: nights[night].revision for night in usable}, published)
    return update


def _describe_station(update: _Update, station: Station) -> None:
    place = station.deployments[-1].model_dump(include={"latitude", "longitude", "timezone"})
    update.add("stations", **place, source=station.source, until=station.until)
    for number, deployment in enumerate(station.deployments, 1):
        update.add("deployments", deployment=number, **deployment.model_dump(exclude={"clock", "trigger"}))


def _describe_night(
    update: _Update, station: Station, night: date, header: Header, judged: Judgement
) -> None:
    assert header.summary
    from_summary = {"frames", "files", "hours", "started_at", "ended_at", "started_utc", "ended_utc"}
    from_header = {"model", "model_fingerprint", "species_named", "checklist", "source", "revision"}
    update.add(
        "nights",
        night=night,
        status=status_of(judged.findings),
        deployment=station.deployment_number(night),
        interval_seconds=header.summary.ran.interval,
        trigger=judged.trigger,
        **header.summary.model_dump(include=from_summary),
        **header.model_dump(include=from_header),
    )
    for finding in judged.findings:
        update.add("health", night=night, **_health_row(finding))


def _health_row(finding: Finding) -> dict[str, str]:
    return {"finding": finding.problem, "effect": finding.effect, "message": finding.message}


def _set_aside(record: StationRecord) -> Finding:
    with open_night(record.path(None)) as file:
        frames = file.frames(with_detections=False)
    message = f"{len(frames)} frames are set aside, such as {frames[0].key}: {frames[0].problem}"
    return Finding("clock_wrong", "none", message)


def _count_nights(
    update: _Update, record: StationRecord, revisions: Mapping[date, str], published: Mapping[date, str]
) -> None:
    """Only nights that have changed, or whose neighbours have, are counted again."""

    @lru_cache(maxsize=8)
    def census(night: date) -> Census:
        with suppress(FileNotFoundError), open_night(record.path(night)) as file:
            return file.census()
        return Census([], [])

    usable = list(revisions)
    for night in usable:
        before, after = nights_compared(night, usable)
        basis = fingerprint(RULES, *(revisions[one] for one in (*before, night, *after)))
        update.add("published", night=night, basis=basis)
        if published.get(night) == basis:
            update.unchanged.append(night)
            continue
        earlier, later = ([census(other).sitters for other in side] for side in (before, after))
        fixtures = stayed_put(census(night).sitters, earlier, later)
        for individual in sorted(fixtures):
            update.add("stayed_put", night=night, individual=individual)
        for row in count(moth for moth in census(night).moths if moth.individual not in fixtures):
            update.add("abundance", night=night, **asdict(row))


def _apply(connection: Connection, home: Home, update: _Update) -> None:
    for table in STATION_TABLES:
        connection.execute(f"DELETE FROM {table} WHERE station = ?", [update.station])
    for table in NIGHT_TABLES:
        stale = f"DELETE FROM {table} WHERE station = ? AND night NOT IN (SELECT unnest(?::DATE[]))"
        connection.execute(stale, [update.station, update.unchanged])
    for table, rows in update.rows.items():
        insert(connection, table, pa.Table.from_pylist(rows))
    add_what_nights_refer_to(connection, home)
    # Here, under the writers' lock, so that no verdict can come between reading and writing.
    nights = {row["night"] for row in update.rows["nights"]}.union(
        reviewed_nights(connection, update.station)
    )
    review_nights(connection, StationRecord(home, update.station), nights.difference(update.unchanged))
