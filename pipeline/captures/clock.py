"""From a reading of the camera's clock to a local time and a night."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from mothwatch.pipeline.captures.stations import Station
from mothwatch.pipeline.captures.timestamps import Stamp
from mothwatch.pipeline.captures.zones import zone

# A clock that has lost its battery starts again in 1970, 1980 or 2000.
FIRST_NIGHT = date(2005, 1, 1)
HALF_A_DAY = timedelta(hours=12)
EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True, slots=True)
class Placement:
    night: date | None
    """None sets the frame aside, and `problem` then says why."""
    local: datetime | None = None
    utc: datetime | None = None
    problem: str | None = None

    @property
    def seconds(self) -> float | None:
        """Differences between these are true durations, across a clock change too if the zone is known."""
        moment = self.utc or self.local
        return (moment - EPOCH).total_seconds() if moment else None


def night_of(local: datetime) -> date:
    return (local - HALF_A_DAY).date()


def place(stamp: Stamp | None, station: Station, noticed: date) -> Placement:
    """`noticed` is when the file was first seen. A time that lay in the future then is never believed."""
    if stamp is None:
        return Placement(None, problem="no capture time in its name or its EXIF")
    reading = _reading(stamp)
    shift = next((one.seconds for one in station.corrections if one.start <= reading < one.end), 0)
    corrected = reading + timedelta(seconds=shift) if shift else reading
    if corrected.date() <= FIRST_NIGHT:
        return Placement(None, problem=f"its clock reads {corrected:%Y-%m-%d}, so it has been reset")
    if corrected.date() > noticed + timedelta(days=1):
        return Placement(None, problem=f"its clock reads {corrected:%Y-%m-%d}, which lay in the future")
    deployment = station.deployment(night_of(corrected))
    if not isinstance(stamp, datetime):
        return Placement(night_of(corrected))
    if deployment.timezone is None:
        return Placement(night_of(corrected), corrected)
    utc = corrected.replace(tzinfo=zone(deployment.clock or deployment.timezone)).astimezone(UTC)
    local = utc.astimezone(zone(deployment.timezone)).replace(tzinfo=None, fold=0)
    return Placement(night_of(local), local, utc.replace(tzinfo=None))


def reading_span(stamps: list[Stamp]) -> tuple[datetime, datetime] | None:
    readings = [_reading(stamp) for stamp in stamps]
    return (min(readings), max(readings)) if readings else None


def clock_rules(station: Station, span: tuple[datetime, datetime] | None) -> str:
    """The settings that place readings within `span`. While this text stays, so do those frames."""
    if span is None:
        return ""
    corrections = [one for one in station.corrections if one.start <= span[1] and span[0] < one.end]
    rules = [one.model_dump_json() for one in corrections]
    shifts = [timedelta(0), *(timedelta(seconds=one.seconds) for one in corrections)]
    for reading in (end + shift for end in span for shift in shifts):
        deployment = station.deployment(night_of(max(reading, EPOCH)))
        rules.append(f"{deployment.timezone} {deployment.clock}")
    return "; ".join(dict.fromkeys(rules))


def _reading(stamp: Stamp) -> datetime:
    return stamp if isinstance(stamp, datetime) else datetime.combine(stamp, time.max.replace(microsecond=0))
