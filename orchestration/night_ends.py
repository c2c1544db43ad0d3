"""When a station's night is processed: at 08:00 in its time zone, or in this machine's where it names none.

A night reaches until noon. Frames that come in those last hours are added like any late upload.
"""

from datetime import date, datetime, time, timedelta, tzinfo

from mothwatch.pipeline.captures.clock import night_of
from mothwatch.pipeline.captures.stations import Station
from mothwatch.pipeline.captures.zones import zone

BEFORE_NOON = timedelta(hours=4)


def last_ended_night(station: Station, now: datetime) -> date:
    local = now.astimezone(_zone(station, now.date())).replace(tzinfo=None)
    return night_of(local + BEFORE_NOON) - timedelta(days=1)


def end_of_night(station: Station, night: date) -> float:
    noon = datetime.combine(night + timedelta(days=1), time(12), _zone(station, night))
    return (noon - BEFORE_NOON).timestamp()


def _zone(station: Station, night: date) -> tzinfo | None:
    name = station.deployment(night).timezone
    return zone(name) if name else None
