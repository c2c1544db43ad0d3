"""The state of the network, for `mothwatch status`, the checks, the webhook and the dashboard."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from mothwatch.pipeline.captures.findings import Finding, Status, silence
from mothwatch.pipeline.captures.zones import zone
from mothwatch.storage.database import Connection, literal


@dataclass(frozen=True)
class Problem:
    station: str
    night: date | None
    finding: Finding

    def __str__(self) -> str:
        where = f"{self.station} {self.night}" if self.night else self.station
        effect = "" if self.finding.effect == "none" else f" ({self.finding.effect})"
        return f"{where}: {self.finding.problem.replace('_', ' ')}{effect}: {self.finding.message}"


@dataclass(frozen=True)
class NightResult:
    station: str
    night: date
    status: Status
    frames: int
    files: int
    hours: float | None
    model: str
    moths: int | None
    """None on an unusable night, which is missing rather than zero."""
    taxa: int
    unnamed: int


@dataclass(frozen=True)
class StationState:
    station: str
    nights: int
    last: NightResult | None
    silent: Finding | None
    last_ended: date
    """The latest night that is over where the station stands."""


def night_results(
    connection: Connection, station: str | None = None, last_only: bool = False
) -> list[NightResult]:
    query = f"""
        SELECT station, night, status, frames, files, hours, model,
               if(status = 'unusable', NULL, coalesce(sum(individuals), 0)),
               count(*) FILTER (taxon <> 'Lepidoptera'),
               coalesce(sum(individuals) FILTER (taxon = 'Lepidoptera'), 0)
        FROM (FROM nights WHERE {_of_station(station)}
              QUALIFY {not last_only} OR night = max(night) OVER (PARTITION BY station))
        LEFT JOIN abundance USING (station, night)
        GROUP BY station, night, status, frames, files, hours, model ORDER BY station, night"""
    return [NightResult(*row) for row in connection.execute(query).fetchall()]


def station_states(connection: Connection, now: datetime | None = None) -> list[StationState]:
    """Silence depends on the date, so it is judged here and never stored."""
    last = {result.station: result for result in night_results(connection, last_only=True)}
    query = """SELECT station, timezone, until, count(night), max(night, 15)
               FROM stations LEFT JOIN nights USING (station) GROUP BY ALL ORDER BY station"""
    states = []
    for station, timezone, until, nights, latest in connection.execute(query).fetchall():
        local = (now or datetime.now(UTC)).astimezone(zone(timezone) if timezone else UTC)
        ended = (local - timedelta(hours=36)).date()
        silent = silence(sorted(latest or ()), min(ended, until or ended))
        states.append(StationState(station, nights, last.get(station), silent, ended))
    return states


def problems(
    connection: Connection, station: str | None = None, last_nights: int | None = None
) -> list[Problem]:
    """`last_nights` keeps each station's latest nights only. Frames set aside are always included."""
    recent = "true" if last_nights is None else f"coalesce(age <= {last_nights:d}, true)"
    query = f"""
        SELECT station, night, finding, effect, message FROM health
        LEFT JOIN (SELECT station, night, rank() OVER (PARTITION BY station ORDER BY night DESC) AS age
                   FROM nights) USING (station, night)
        WHERE {_of_station(station)} AND {recent} ORDER BY ALL"""
    return [
        Problem(name, night, Finding(*found)) for name, night, *found in connection.execute(query).fetchall()
    ]


def current_problems(connection: Connection, now: datetime | None = None) -> list[Problem]:
    """What needs attention: silent stations, and the problems of each station's last three nights."""
    states = station_states(connection, now)
    silent = [Problem(state.station, None, state.silent) for state in states if state.silent]
    ended = {state.station: state.last_ended for state in states}
    # A night that is still going on is not short yet.
    recent = [
        one
        for one in problems(connection, last_nights=3)
        if not (
            one.finding.problem in ("short_night", "gaps") and one.night and one.night > ended[one.station]
        )
    ]
    return sorted(silent + recent, key=lambda problem: problem.station)


def lost_verdicts(connection: Connection) -> int:
    return connection.execute("SELECT count(DISTINCT individual) FROM lost_verdicts").fetchall()[0][0]


def unused_frames(connection: Connection, station: str, night: date | None) -> list[tuple[str, str]]:
    """The key and the reason of each frame of that night that does not count."""
    query = f"""SELECT key, problem FROM frames WHERE {_of_station(station)} AND problem NOT NULL
                AND night {f"= DATE '{night}'" if night else "IS NULL"} ORDER BY position"""
    return connection.execute(query).fetchall()


def _of_station(station: str | None) -> str:
    """Not a parameter, because binding one imports pandas, which would double the time of `status`."""
    return "true" if station is None else f"station = {literal(station)}"
