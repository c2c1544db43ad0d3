"""Applying the standing verdicts to nights, within `writing`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from mothwatch.pipeline.captures.nights import fingerprint
from mothwatch.pipeline.population.abundance import Moth, count
from mothwatch.pipeline.review.actions import FIXTURE, OTHER_INSECT, Verdict
from mothwatch.pipeline.review.resolving import Insect, MachineTrack, Standing, Tracks, resolve, views_of
from mothwatch.pipeline.vision.taxonomy import Taxon
from mothwatch.storage.database import Connection, insert, records
from mothwatch.storage.home import Home
from mothwatch.storage.night_reader import open_night
from mothwatch.storage.record import StationRecord
from mothwatch.storage.verdict_log import last_action, take_in_entries
from mothwatch.storage.vocabularies import TAXON_FIELDS, add_what_nights_refer_to, renames, taxa_from

TABLES = ("abundance", "before_review", "reviewed", "lost_verdicts", "regrouped", "reviewed_nights")
NIGHTS_AT_ONCE = 100
OF_NIGHTS = "station = $station AND night IN (SELECT unnest($nights::DATE[]))"
ON_THESE_FRAMES = """
WITH anchored AS (SELECT action, position, unnest(anchors) AS anchor FROM verdicts WHERE station = $station),
hits AS (SELECT night, action, position FROM anchored JOIN shown ON anchor.digest = digest
         UNION SELECT night, action, position FROM anchored JOIN shown ON anchor.key = key)
SELECT hits.night AS found_on, what, verdicts.*
FROM hits JOIN verdicts USING (action, position) JOIN actions USING (action)
WHERE NOT undone AND station = $station ORDER BY action, position"""

Rows = dict[str, list[dict[str, Any]]]


@dataclass(frozen=True)
class ResolvedNight:
    night: date
    tracks: Tracks
    """With fixtures that stayed put and renamed taxa as such."""
    standing: Sequence[Standing]
    insects: Sequence[Insect]


def catch_up(connection: Connection, home: Home) -> None:
    """Take in the actions that the tables lack, and count the nights again that they bear on."""
    known, before = last_action(connection), renames(connection)
    take_in_entries(connection, home)
    if last_action(connection) == known:
        return
    after = renames(connection)
    changed = [(old, new.name) for old, new in before.items() ^ after.items()]
    if changed:
        connection.execute("DELETE FROM model_taxa; DELETE FROM taught_taxa")
        add_what_nights_refer_to(connection, home)
    touched = """
        SELECT station, list(night) FROM (
            SELECT station, night FROM verdicts WHERE action > $known
            UNION SELECT station, night FROM reviewed_nights
                WHERE list_has_any(actions, (SELECT list(undoes) FROM actions WHERE action > $known))
            UNION SELECT station, night
                FROM (FROM abundance UNION ALL FROM before_review UNION ALL BY NAME FROM reviewed)
                WHERE len($names::VARCHAR[]) > 0 AND list_contains($names, taxon))
        GROUP BY station"""
    values = {"known": known, "names": [name for pair in changed for name in pair]}
    for station, nights in connection.execute(touched, values).fetchall():
        review_nights(connection, StationRecord(home, station), nights)


def reviewed_nights(connection: Connection, station: str) -> set[date]:
    rows = connection.execute("SELECT night FROM reviewed_nights WHERE station = ?", [station]).fetchall()
    return {night for (night,) in rows}


def review_nights(connection: Connection, record: StationRecord, nights: Collection[date]) -> None:
    """Nights that no verdict bears on, or bore on before, keep the rows that they have."""
    if not last_action(connection):
        return
    query = """SELECT night FROM abundance WHERE station = ? AND taxon IN (SELECT old_name FROM renamed)"""
    due = reviewed_nights(connection, record.name)
    due.update(night for (night,) in connection.execute(query, [record.name]).fetchall())
    query = "SELECT night FROM nights WHERE station = ? AND status <> 'unusable'"
    usable = {night for (night,) in connection.execute(query, [record.name]).fetchall()}
    taxa = {one.name: one for one in taxa_from(connection, f"SELECT {TAXON_FIELDS} FROM taxa")}
    taxa |= (renamed := renames(connection))
    for batch in _batches(nights):
        standing = _standing(connection, record, batch)
        redone = [night for night in batch if night in due or night in standing]
        rows: Rows = defaultdict(list)
        for one in _resolved(connection, record, redone, standing):
            for table, own in _rows(one, taxa, renamed, one.night in usable).items():
                rows[table] += [{"station": record.name, "night": one.night, **row} for row in own]
        for table in TABLES if redone else ():
            values = {"station": record.name, "nights": redone}
            connection.execute(f"DELETE FROM {table} WHERE {OF_NIGHTS}", values)
            insert(connection, table, pa.Table.from_pylist(rows[table]))


def resolved_nights(
    connection: Connection, record: StationRecord, nights: Collection[date]
) -> Iterator[ResolvedNight]:
    """From the files as they are now. A night without one is left out."""
    for batch in _batches(nights):
        yield from _resolved(connection, record, batch, _standing(connection, record, batch))


def tracks_as_counted(
    connection: Connection, record: StationRecord, nights: Collection[date]
) -> Callable[[date, Sequence[MachineTrack]], list[MachineTrack]]:
    """What turns one of these nights' stored tracks into those of `machine_abundance`."""
    query, renamed = f"SELECT night, individual FROM stayed_put WHERE {OF_NIGHTS}", renames(connection)
    put = set(connection.execute(query, {"station": record.name, "nights": list(nights)}).fetchall())

    def as_counted(night: date, track: MachineTrack) -> MachineTrack:
        if (night, track.id) in put:
            return MachineTrack(track.id, FIXTURE, None, None)
        new = renamed.get(track.taxon or "")
        return replace(track, taxon=new.name, rank=new.rank) if new else track

    return lambda night, tracks: [as_counted(night, track) for track in tracks]


def slots(tracks: Sequence[MachineTrack]) -> dict[str, int]:
    """Each moth's place among those of its name, by which the audit draws it without opening its night."""
    places, taken = {}, Counter[str]()
    for track in sorted(tracks, key=lambda track: track.id):
        if track.taxon:
            places[track.id] = taken[track.taxon]
            taken[track.taxon] += 1
    return places


def _batches(nights: Collection[date]) -> list[list[date]]:
    ordered = sorted(nights)
    return [ordered[start : start + NIGHTS_AT_ONCE] for start in range(0, len(ordered), NIGHTS_AT_ONCE)]


def _standing(
    connection: Connection, record: StationRecord, nights: Sequence[date]
) -> dict[date, list[Standing]]:
    """Verdicts go by their frames, which a clock correction may have moved to another night."""
    standing: dict[date, list[Standing]] = {}
    if not connection.execute("SELECT 1 FROM verdicts WHERE station = ? LIMIT 1", [record.name]).fetchall():
        return standing
    shown = []
    for night in nights:
        with suppress(FileNotFoundError), open_night(record.path(night)) as file:
            frames = file.read("frames", ["key", "digest"])
            shown.append(frames.append_column("night", pa.repeat(night, len(frames))))
    if shown:
        connection.register("shown", pa.concat_tables(shown))
        for row in records(connection, ON_THESE_FRAMES, {"station": record.name}):
            standing.setdefault(row["found_on"], []).append(
                Standing(row["action"], row["what"], Verdict(**row))
            )
        connection.unregister("shown")
    return standing


def _resolved(
    connection: Connection,
    record: StationRecord,
    nights: Sequence[date],
    standing: Mapping[date, Sequence[Standing]],
) -> Iterator[ResolvedNight]:
    if not nights:
        return
    as_counted = tracks_as_counted(connection, record, nights)
    for night in nights:
        try:
            status = (path := record.path(night)).stat()
            stored = _tracks(path, (status.st_size, status.st_mtime_ns, status.st_ino))
        except FileNotFoundError:
            continue
        tracks = replace(stored, tracks=as_counted(night, stored.tracks))
        own = standing.get(night, [])
        yield ResolvedNight(night, tracks, own, resolve(tracks, own))


@lru_cache(maxsize=8)
def _tracks(path: Path, version: object) -> Tracks:
    with open_night(path) as file:
        return file.tracks()


def _rows(one: ResolvedNight, taxa: Mapping[str, Taxon], renamed: Mapping[str, Taxon], usable: bool) -> Rows:
    night, rows = one.tracks, Rows({table: [] for table in TABLES})
    moths = []
    for insect in one.insects:
        now = _named(night.tracks[insect.origin], insect, taxa)
        if now.taxon and now.rank:
            moths.append(Moth(insect.id, now.taxon, now.rank, night.frames[insect.rows]))
        if insect.named or not insect.is_whole_track:
            rows["reviewed"].append(_reviewed_row(night, insect, now))
        if not insect.is_whole_track:
            rows["regrouped"] += _regrouped_rows(night, insect)
    placed = {id(verdict) for insect in one.insects for verdict in insect.named}
    rows["lost_verdicts"] = [
        {"action": lost.action, "individual": lost.verdict.individual}
        for lost in one.standing
        if lost.what == "name" and id(lost) not in placed
    ]
    origins = {insect.origin for insect in one.insects}
    rows["reviewed"] += [
        dict.fromkeys(rows["reviewed"][0])
        | {"track": track.id, "machine_taxon": track.taxon, "audited": False}
        for at, track in enumerate(night.tracks)
        if at not in origins
    ]
    # Of a track's pieces, one stands for it in the audit: that which was drawn, or else the first.
    places = slots(night.tracks)
    for row in sorted(
        rows["reviewed"], key=lambda row: (not row["audited"], row["individual"] != row["track"])
    ):
        row["slot"] = places.pop(row["track"], None)
    if usable:
        rows["abundance"] = [asdict(row) for row in count(moths)]
    if one.standing or {track.taxon for track in night.tracks} & {new.name for new in renamed.values()}:
        actions = sorted({verdict.action for verdict in one.standing})
        rows["reviewed_nights"] = [{"actions": actions, "basis": fingerprint(*rows["abundance"])}]
        if usable:
            rows["before_review"] = [asdict(row) for row in count(_machine_moths(night))]
    return rows


def _machine_moths(night: Tracks) -> Iterator[Moth]:
    for insect in resolve(night, []):
        track = night.tracks[insect.origin]
        if track.taxon and track.rank:
            yield Moth(track.id, track.taxon, track.rank, night.frames[insect.rows])


def _named(track: MachineTrack, insect: Insect, taxa: Mapping[str, Taxon]) -> MachineTrack:
    if not insect.named:
        return track
    name = insect.named[-1].verdict.name
    if name in (OTHER_INSECT, FIXTURE):
        return MachineTrack(track.id, FIXTURE if name == FIXTURE else OTHER_INSECT, None, None)
    taxon = taxa[name or ""]
    return MachineTrack(track.id, "moth", taxon.name, taxon.rank)


def _reviewed_row(night: Tracks, insect: Insect, now: MachineTrack) -> dict[str, object]:
    frames, last = night.frames[insect.rows], insect.named[-1] if insect.named else None
    return {
        "track": now.id,
        "individual": insect.id,
        "kind": now.kind,
        "taxon": now.taxon,
        "rank": now.rank,
        "first_seen": night.times[frames[0]],
        "last_seen": night.times[frames[-1]],
        "frames": len(set(frames.tolist())),
        "reviewer": last and last.verdict.reviewer,
        "action": last and last.action,
        "machine_taxon": night.tracks[insect.origin].taxon,
        "audited": any(one.verdict.audit_of == night.model_fingerprint for one in insect.named),
    }


def _regrouped_rows(night: Tracks, insect: Insect) -> Iterator[dict[str, object]]:
    views = {row: at for at, row in enumerate(views_of(night, insect.rows, insect.origin))}
    for row in insect.rows.tolist():
        yield {
            "track": night.tracks[night.owners[row]].id,
            "key": night.keys[night.frames[row]],
            "individual": insect.id,
            "view": views.get(row),
        }
