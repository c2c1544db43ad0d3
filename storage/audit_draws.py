"""Drawing the random audit.

Every moth that the machine counted holds a ticket: a hash of its model, night, name and place among the
night's moths of that name. Each stratum gives up its lowest tickets first, whatever other queues have done.
A moth that the auditor passes over thus stays at the top, and new nights get their share by themselves.
"""

from collections import defaultdict
from contextlib import suppress
from datetime import date

import pyarrow as pa

from mothwatch.pipeline.population.audit import next_strata
from mothwatch.storage.database import Connection
from mothwatch.storage.home import Home
from mothwatch.storage.night_reader import open_night
from mothwatch.storage.record import StationRecord
from mothwatch.storage.reviewed_nights import slots, tracks_as_counted
from mothwatch.storage.verdicts import Ref, audit_ticket

# A name means something else from another model, or at a station where most names are barred.
STRATIFIED = """
CREATE OR REPLACE TEMP VIEW usable AS
    SELECT station, night, model_fingerprint,
           concat_ws(' ', model_fingerprint, species_named, checklist) AS naming
    FROM nights WHERE status <> 'unusable' AND {condition};
CREATE OR REPLACE TEMP VIEW counted AS FROM machine_abundance JOIN usable USING (station, night);
CREATE OR REPLACE TEMP VIEW looked_at AS FROM reviewed JOIN usable USING (station, night)"""
STRATA = """
SELECT naming, taxon, moths - coalesce(merged, 0), coalesce(audited, 0)
FROM (SELECT naming, taxon, sum(individuals) AS moths FROM counted GROUP BY ALL)
LEFT JOIN (SELECT naming, machine_taxon AS taxon, count_if(individual IS NULL) AS merged,
                  count_if(audited) AS audited
           FROM looked_at WHERE slot NOT NULL GROUP BY ALL) USING (naming, taxon)
ORDER BY ALL"""
LOWEST_TICKETS = """
SELECT naming, taxon,
       min_by(row(station, night, slot, model_fingerprint), hash(xor(of_night, slot::UBIGINT)), {most})
FROM (SELECT *, unnest(range(individuals)) AS slot
      FROM (SELECT *, md5_number_lower(concat_ws(' ', naming, station, night, taxon)) AS of_night
            FROM counted SEMI JOIN due USING (naming, taxon)))
ANTI JOIN (SELECT station, night, machine_taxon AS taxon, slot FROM looked_at
           WHERE audited OR individual IS NULL)
    USING (station, night, taxon, slot)
GROUP BY ALL"""


def draw(connection: Connection, home: Home, most: int) -> list[Ref]:
    connection.execute(STRATIFIED.format(condition="true"))
    strata = connection.execute(STRATA).fetchall()
    turns = [
        strata[at][:2] for at in next_strata([row[2] for row in strata], [row[3] for row in strata], most)
    ]
    if not turns:
        return []
    connection.register("due", pa.Table.from_pylist([{"naming": n, "taxon": t} for n, t in set(turns)]))
    rows = connection.execute(LOWEST_TICKETS.format(most=max(map(turns.count, set(turns))))).fetchall()
    lowest = {(naming, taxon): iter(tickets) for naming, taxon, tickets in rows}
    drawn = [(*ticket, taxon) for naming, taxon in turns if (ticket := next(lowest[naming, taxon], None))]
    nights = defaultdict(set)
    for station, night, *_ in drawn:
        nights[station].add(night)
    ids = {name: _ids(connection, StationRecord(home, name), own) for name, own in nights.items()}
    return [
        Ref(station, night, individual, audit_ticket(model, individual))
        for station, night, slot, model, taxon in drawn
        if (individual := ids[station].get((night, taxon, slot)))
    ]


def _ids(
    connection: Connection, record: StationRecord, nights: set[date]
) -> dict[tuple[date, str, int], str]:
    ids: dict[tuple[date, str, int], str] = {}
    as_counted = tracks_as_counted(connection, record, nights)
    for night in nights:
        with suppress(FileNotFoundError), open_night(record.path(night)) as file:
            tracks = as_counted(night, file.machine_tracks())
            places = slots(tracks)
            ids |= {(night, one.taxon, places[one.id]): one.id for one in tracks if one.taxon}
    query = """SELECT night, machine_taxon, slot, individual FROM reviewed
               WHERE station = ? AND slot NOT NULL AND individual <> track"""
    return ids | {row[:3]: row[3] for row in connection.execute(query, [record.name]).fetchall()}
