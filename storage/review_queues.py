"""What waits for a reviewer. The tables choose the nights, so only a page's worth of files is opened."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime
from itertools import dropwhile, islice
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from mothwatch.pipeline.review.seasonality import WEEKS, out_of_season
from mothwatch.storage.audit_draws import draw
from mothwatch.storage.database import Connection, literal, reading
from mothwatch.storage.home import Home
from mothwatch.storage.imported_counts import show_imports
from mothwatch.storage.night_views import narrow
from mothwatch.storage.review_cards import EVERYWHERE, Card, Scope, cards_of
from mothwatch.storage.verdicts import Ref

Queue = Literal["doubtful", "first_records", "out_of_season", "audit"]
QUEUES: dict[Queue, str] = {
    "doubtful": "Moths that got no species' name, or got it with little confidence.",
    "first_records": "The first night of each species at a station.",
    "out_of_season": "Species seen in weeks when they hardly ever fly.",
    "audit": "A random sample of each name, which measures how wrong the counts are.",
}
SURE = 0.9
FIRST_NIGHTS_OPENED, MOST_NIGHTS_OPENED = 4, 128
OF_SPECIES = "rank IN ('species', 'complex')"
WEEK = f"least((dayofyear(night) - 1) // 7, {WEEKS - 1})"


class Place(NamedTuple):
    """Where an individual comes in browsing: the latest night first, and each night as it passed."""

    ref: Ref
    first_seen: datetime

    @property
    def order(self) -> tuple[int, str, datetime, str]:
        return -self.ref.night.toordinal(), self.ref.station, self.first_seen, self.ref.individual


def read_queue(
    home: Home, queue: Queue, scope: Scope = EVERYWHERE, most: int = 24, skip: int = 0
) -> list[Card]:
    """The newest nights first. The audit takes no notice of `scope` and `skip`, or it would not be random."""
    with reading(home) as connection:
        if queue == "audit":
            reasons = dict.fromkeys(draw(connection, home, most), "Drawn at random")
        else:
            waiting = {"doubtful": _doubtful, "first_records": _first, "out_of_season": _unseasonal}[queue]
            reasons = dict(islice(waiting(connection, home, scope), skip, skip + most))
        cards = cards_of(connection, home, list(reasons))
    return [replace(card, reason=reasons[card.ref]) for card in cards]


def read_unreviewed(home: Home, scope: Scope, most: int) -> list[Card]:
    """All moths without a verdict, the newest nights first."""
    query = """SELECT station, night, individual FROM individuals WHERE kind = 'moth' AND reviewer IS NULL
               ORDER BY night DESC, station, taxon, individual"""
    with reading(home) as connection:
        rows = waiting_in(connection, home, newest_first(connection, "FROM abundance", scope), query)
        return cards_of(connection, home, [Ref(*row) for row in islice(rows, most)])


def read_named(
    home: Home, kind: str, taxa: Collection[str], scope: Scope, after: Place | None, most: int
) -> list[Place]:
    """The next individuals of this kind and, if they are moths, with these names, reviewed or not."""
    named = "taxon IN (FROM chosen)"
    # No table tells which nights had other insects, so all are searched until there are enough.
    nights, wanted = (f"FROM abundance WHERE {named}", named) if kind == "moth" else ("FROM nights", "true")
    query = f"""SELECT station, night, individual, coalesce(first_seen, night) AS seen FROM individuals
                WHERE kind = {literal(kind)} AND {wanted} ORDER BY night DESC, station, seen, individual"""
    if after:
        scope = replace(scope, last=after.ref.night)
    with reading(home) as connection:
        connection.execute("CREATE TEMP TABLE chosen AS SELECT unnest(?::VARCHAR[])", [list(taxa)])
        rows = waiting_in(connection, home, newest_first(connection, nights, scope), query)
        places = (Place(Ref(*row[:3]), row[3]) for row in rows)
        return list(islice(dropwhile(lambda place: after and place.order <= after.order, places), most))


def waiting_in(
    connection: Connection, home: Home, nights: Sequence[tuple[str, date]], query: str
) -> Iterator[tuple]:
    """The rows of a query on `individuals`, over a few more of the nights each time that it runs dry."""
    start, step = 0, FIRST_NIGHTS_OPENED
    while start < len(nights):
        narrow(connection, home, nights[start : start + step], ["individuals"])
        yield from connection.execute(query).fetchall()
        start, step = start + step, min(2 * step, MOST_NIGHTS_OPENED)


def newest_first(connection: Connection, rows: str, scope: Scope) -> list[tuple[str, date]]:
    query = (
        f"SELECT DISTINCT station, night FROM ({rows}) WHERE {scope.condition} ORDER BY night DESC, station"
    )
    return connection.execute(query).fetchall()


def _doubtful(connection: Connection, home: Home, scope: Scope) -> Iterator[tuple[Ref, str]]:
    nights = newest_first(connection, "FROM nights WHERE status <> 'unusable'", scope)
    # A doubtful species is a record that may be false, which matters more than one that is missing.
    query = f"""
        SELECT station, night, individual,
               if({OF_SPECIES}, 'Named with little confidence', 'Named only to its ' || rank)
        FROM individuals
        WHERE kind = 'moth' AND reviewer IS NULL AND (NOT {OF_SPECIES} OR confidence < {SURE})
        ORDER BY night DESC, station, NOT {OF_SPECIES}, candidates[1].taxon, confidence, individual"""
    for station, night, individual, reason in waiting_in(connection, home, nights, query):
        yield Ref(station, night, individual), reason


def _first(connection: Connection, home: Home, scope: Scope) -> Iterator[tuple[Ref, str]]:
    """One confirmed moth settles a first record. Where all are renamed, the next night's are first."""
    rows = f"""SELECT station, min(night) AS night, taxon FROM abundance WHERE {OF_SPECIES} GROUP BY ALL
               EXCEPT SELECT station, night, taxon FROM reviewed WHERE reviewer NOT NULL"""
    return _of_records(connection, home, scope, rows, "The first night of this species at the station")


def _unseasonal(connection: Connection, home: Home, scope: Scope) -> Iterator[tuple[Ref, str]]:
    """Seasons come from all cameras and imported counts in the station's hemisphere."""
    show_imports(connection, home)
    south = "coalesce(latitude < 0, false)"
    connection.execute(
        f"""CREATE TEMP TABLE sampled AS
            SELECT station, night, bool_or({south}) AS south, {WEEK} AS week FROM (
                SELECT station, night, latitude FROM nights LEFT JOIN stations USING (station)
                WHERE status <> 'unusable'
                UNION ALL SELECT station, night, coalesce(i.latitude, s.latitude)
                FROM imported_nights i LEFT JOIN stations s USING (station)) GROUP BY ALL"""
    )
    weeks = []
    for (side,) in connection.execute("SELECT DISTINCT south FROM sampled").fetchall():
        query = f"""SELECT taxon, week, count(*) FROM (
                        SELECT station, night, taxon, rank FROM abundance
                        UNION ALL SELECT station, night, taxon, rank FROM imported_counts)
                    JOIN sampled USING (station, night) WHERE {OF_SPECIES} AND south = {side} GROUP BY ALL"""
        names, week, nights = connection.sql(query).fetchnumpy().values()
        taxa, rows = np.unique(np.asarray(names, str), return_inverse=True)
        caught = np.zeros((len(taxa), WEEKS))
        caught[rows, week] = nights
        effort = connection.sql(f"SELECT week FROM sampled WHERE south = {side}").fetchnumpy()["week"]
        odd = np.argwhere(out_of_season(caught, np.bincount(effort, minlength=WEEKS))).tolist()
        weeks += [{"taxon": str(taxa[row]), "week": column, "south": side} for row, column in odd]
    if not weeks:
        return iter(())
    connection.register("odd_weeks", pa.Table.from_pylist(weeks))
    odd_records = """SELECT station, night, taxon FROM abundance JOIN sampled USING (station, night)
               SEMI JOIN odd_weeks USING (taxon, week, south)"""
    return _of_records(connection, home, scope, odd_records, "Hardly ever seen at this time of year")


def _of_records(
    connection: Connection, home: Home, scope: Scope, rows: str, reason: str
) -> Iterator[tuple[Ref, str]]:
    """The unreviewed moths behind rows of `station, night, taxon`."""
    connection.execute(f"CREATE TEMP TABLE picked AS {rows}")
    query = """SELECT station, night, individual FROM individuals
               SEMI JOIN picked USING (station, night, taxon)
               WHERE reviewer IS NULL ORDER BY night DESC, station, taxon, confidence DESC, individual"""
    for row in waiting_in(connection, home, newest_first(connection, "FROM picked", scope), query):
        yield Ref(*row), reason
