"""When a station's night has ended: at noon in its time zone, or in this machine's where it names none."""

from datetime import date, datetime, time, timedelta, tzinfo

from mothwatch.pipeline.captures.clock import night_of
from mothwatch.pipeline.captures.stations import Station
from mothwatch.pipeline.captures.zones import zone


def last_ended_night(station: Station, now: datetime) -> date:
    return night_of(now.astimezone(_zone(station, now.date())).replace(tzinfo=None)) - timedelta(days=1)


def end_of_night(station: Station, night: date) -> float:
    return datetime.combine(night + timedelta(days=1), time(12), _zone(station, night)).timestamp()


def _zone(station: Station, night: date) -> tzinfo | None:
    name = station.deployment(night).timezone
    return zone(name) if name else None
