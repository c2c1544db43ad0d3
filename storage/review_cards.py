"""Individuals as a reviewer sees them."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache, partial

import pyarrow as pa

from mothwatch.pipeline.vision.findings import Box
from mothwatch.storage.database import Connection, literal, reading, records
from mothwatch.storage.home import Home
from mothwatch.storage.night_reader import open_night
from mothwatch.storage.night_views import StationNight, narrow, narrowed
from mothwatch.storage.record import StationRecord
from mothwatch.storage.verdicts import Ref
from mothwatch.storage.vocabularies import nameable, renames

MOST_VIEWS = 4


@dataclass(frozen=True)
class Scope:
    """No stations means all."""

    stations: tuple[str, ...] = ()
    first: date | None = None
    last: date | None = None

    @property
    def condition(self) -> str:
        """SQL on `station` and `night`."""
        parts = [f"night BETWEEN DATE '{self.first or date.min}' AND DATE '{self.last or date.max}'"]
        if self.stations:
            parts.append(f"station IN ({', '.join(map(literal, self.stations))})")
        return " AND ".join(parts)


EVERYWHERE = Scope()


@dataclass(frozen=True)
class Card:
    ref: Ref
    kind: str
    taxon: str | None
    rank: str | None
    confidence: float | None
    machine_taxon: str | None
    reviewer: str | None
    first_seen: datetime | None
    last_seen: datetime | None
    frames: int
    suggestions: list[tuple[str, float]]
    """The likeliest classes among those that its station can have."""
    views: list[bytes]
    """JPEGs, best first. A piece that was split off may have none."""
    reason: str = ""

    @property
    def name(self) -> str:
        """What confirming it gives."""
        return self.taxon or self.kind


@dataclass(frozen=True)
class Sighting:
    key: str
    captured_at: datetime | None
    box: Box


def read_cards(home: Home, refs: Sequence[Ref]) -> list[Card]:
    """In that order. Those that are gone are left out."""
    with reading(home) as connection:
        return cards_of(connection, home, refs)


def confirmed_examples(home: Home, taxon: str, most: int = 6) -> list[Card]:
    query = f"""SELECT station, night, individual FROM reviewed WHERE reviewer NOT NULL AND taxon = ?
                ORDER BY action DESC, frames DESC, individual LIMIT {most:d}"""
    with reading(home) as connection:
        return cards_of(
            connection, home, [Ref(*row) for row in connection.execute(query, [taxon]).fetchall()]
        )


def reviewed_names(home: Home) -> dict[str, int]:
    """The names that reviewers have given, each with a number that changes when its moths do."""
    query = "SELECT taxon, sum(hash(individual, action)) FROM reviewed WHERE reviewer NOT NULL GROUP BY taxon"
    with reading(home) as connection:
        return dict(connection.execute(query).fetchall())


def naming_actions(home: Home, refs: Sequence[Ref]) -> dict[Ref, int]:
    """The action that named each one last. Those without a verdict are left out."""
    query = """SELECT station, night, individual, action FROM reviewed
               SEMI JOIN wanted USING (station, night, individual) WHERE action NOT NULL"""
    with reading(home) as connection:
        connection.register("wanted", _as_table(refs))
        return {Ref(*row[:3]): row[3] for row in connection.execute(query).fetchall()}


def read_track(home: Home, ref: Ref) -> list[Sighting]:
    query = """SELECT key, captured_at, row(x0, y0, x1, y1) FROM detections JOIN frames USING (key)
               WHERE individual = ? ORDER BY position"""
    with narrowed(home, [(ref.station, ref.night)]) as connection:
        return [Sighting(*row) for row in connection.execute(query, [ref.individual]).fetchall()]


def cards_of(connection: Connection, home: Home, refs: Sequence[Ref]) -> list[Card]:
    if not refs:
        return []
    narrow(connection, home, {(ref.station, ref.night) for ref in refs}, ["individuals"])
    connection.register("wanted", _as_table(refs))
    query = """SELECT i.*, model_fingerprint, coalesce(species_named, true) AS species_named, checklist
               FROM individuals i SEMI JOIN wanted USING (station, night, individual)
               LEFT JOIN nights USING (station, night)"""
    rows = {(r.pop("station"), r.pop("night"), r.pop("individual")): r for r in records(connection, query)}
    views, renamed = kept_views(connection, home, refs, ["jpeg"]), renames(connection)
    possible = cache(partial(nameable, connection))
    cards = []
    for ref in refs:
        if row := dict(rows.get((ref.station, ref.night, ref.individual), {})):
            names = possible(row.pop("model_fingerprint"), row.pop("species_named"), row.pop("checklist"))
            shares: dict[str, float] = defaultdict(float)
            for one in row.pop("candidates") or ():
                new = renamed.get(one["taxon"])
                shares[new.name if new else one["taxon"]] += one["probability"]
            suggestions = [(name, share) for name, share in shares.items() if name in names]
            crops = [view["jpeg"] for view in views[ref][:MOST_VIEWS]]
            cards.append(Card(ref, **row, suggestions=suggestions, views=crops))
    return cards


def kept_views(
    connection: Connection, home: Home, refs: Sequence[Ref], columns: Sequence[str]
) -> dict[Ref, list[dict]]:
    """Those columns of each individual's rows in `views`, best first, from their row groups alone."""
    connection.register("wanted", _as_table(refs))
    query = """SELECT station, night, track, key, individual, view FROM regrouped
               SEMI JOIN wanted USING (station, night, individual) WHERE view NOT NULL"""
    moved: dict[StationNight, dict[tuple[str, str], tuple[str, int]]] = defaultdict(dict)
    for station, night, track, key, individual, view in connection.execute(query).fetchall():
        moved[station, night][track, key] = individual, view
    query = "SELECT DISTINCT station, night, track FROM regrouped SEMI JOIN wanted USING (station, night)"
    regrouped = set(connection.execute(query).fetchall())
    tracks: dict[StationNight, set[str]] = defaultdict(set)
    for ref in refs:
        tracks[ref.station, ref.night].add(ref.individual)
    found = defaultdict(list)
    for (station, night), own in tracks.items():
        own.update(track for track, _ in moved[station, night])
        with suppress(FileNotFoundError), open_night(StationRecord(home, station).path(night)) as file:
            for row in file.views_of(own, ["key", "position", *columns]).to_pylist():
                place = row["individual"], row["position"]
                if (station, night, row["individual"]) in regrouped:
                    place = moved[station, night].get((row["individual"], row["key"]), ("", 0))
                found[station, night, place[0]].append(row | {"position": place[1]})
    return {
        ref: sorted(found[ref.station, ref.night, ref.individual], key=lambda row: row["position"])
        for ref in refs
    }


def _as_table(refs: Sequence[Ref]) -> pa.Table:
    schema = pa.schema({"station": pa.string(), "night": pa.date32(), "individual": pa.string()})
    return pa.table({name: [getattr(ref, name) for ref in refs] for name in schema.names}, schema)
