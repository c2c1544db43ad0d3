"""What a night's own frames say about the station, small enough to compare thousands of nights."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from statistics import median

from astral import Observer, sun
from pydantic import BaseModel, ConfigDict

from mothwatch.pipeline.captures.clock import Placement
from mothwatch.pipeline.captures.frames import COPY_OF, Frame, used
from mothwatch.pipeline.captures.framing import FIT_WITHIN_NIGHT, backdrop, has_moved
from mothwatch.pipeline.captures.names import base_name, exposure_of
from mothwatch.pipeline.captures.quality import Fault
from mothwatch.pipeline.captures.rhythm import Rhythm, rhythm_of
from mothwatch.pipeline.captures.stations import Deployment

EXIF_TOLERANCE = timedelta(minutes=5)
DAYTIME_SAMPLE = 48


class Summary(BaseModel, frozen=True):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    files: int
    frames: int
    """How many are used."""
    faults: dict[Fault, int]
    started_at: datetime | None
    ended_at: datetime | None
    started_utc: datetime | None
    ended_utc: datetime | None
    ran: Rhythm
    """Of all frames: when the camera ran, whatever it saw."""
    hours: float | None
    """From the first used frame to the last."""
    daytime_share: float
    cut_at_noon: bool
    exif_disagreements: int
    edge: float
    texture: float
    backdrop: bytes | None
    moved: bool


def summarise(frames: Sequence[Frame], night: date, deployment: Deployment) -> Summary:
    """`frames` are as `arrange` gives them."""
    good = used(frames)
    # A frozen camera goes on saving its last picture, and has in truth stopped.
    timed = [f for f in frames if f.placement.local and not (f.problem or "").startswith(COPY_OF)]
    good_times = [frame.placement for frame in used(timed)]
    first, last = (good_times[0], good_times[-1]) if good_times else (Placement(night),) * 2
    qualities = [frame.content.quality for frame in good if frame.content and frame.content.quality]
    thumbnails = [frame.content.thumbnail for frame in good if frame.content and frame.content.thumbnail]
    third = len(thumbnails) // 3
    sample = timed[:: 1 + len(timed) // DAYTIME_SAMPLE]
    faulty = {_capture(f): f.content.fault for f in frames if f.content and f.content.fault}
    captured = {_capture(frame) for frame in good}
    noon = datetime(night.year, night.month, night.day, 12)
    return Summary(
        files=len(frames),
        frames=len(good),
        faults=Counter(fault for capture, fault in faulty.items() if capture not in captured),
        started_at=first.local,
        ended_at=last.local,
        started_utc=first.utc,
        ended_utc=last.utc,
        ran=rhythm_of([frame.placement.seconds or 0 for frame in timed]),
        hours=((last.seconds or 0) - (first.seconds or 0)) / 3600 if good_times else None,
        daytime_share=sum(_in_daytime(frame, deployment) for frame in sample) / max(1, len(sample)),
        cut_at_noon=any(
            not 1 < (time.local - noon) / timedelta(hours=1) < 23 for time in (first, last) if time.local
        ),
        exif_disagreements=sum(map(_exif_disagrees, timed)),
        edge=median([quality.edge for quality in qualities] or [0]),
        texture=median([quality.texture for quality in qualities] or [0]),
        backdrop=backdrop(thumbnails),
        moved=third >= 2
        and has_moved(backdrop(thumbnails[:third]), backdrop(thumbnails[-third:]), FIT_WITHIN_NIGHT),
    )


def _capture(frame: Frame) -> str:
    """A bracket's burnt-out exposure, or a broken copy of a good frame, is no fault of the night."""
    exposure = exposure_of(frame.key)
    return exposure[0] if exposure else base_name(frame.key)


def _in_daytime(frame: Frame, deployment: Deployment) -> bool:
    local, utc = frame.placement.local, frame.placement.utc
    if local is None:
        return False
    if deployment.latitude is None or deployment.longitude is None:
        return 8 <= local.hour < 16
    observer = Observer(deployment.latitude, deployment.longitude)
    if utc:
        return sun.elevation(observer, utc.replace(tzinfo=UTC)) > 10
    # Civil time runs up to about two hours ahead of the sun's, so both readings must be in daylight.
    solar = (local - timedelta(hours=deployment.longitude / 15)).replace(tzinfo=UTC)
    return min(sun.elevation(observer, solar - timedelta(hours=ahead)) for ahead in (0, 2)) > 10


def _exif_disagrees(frame: Frame) -> bool:
    exif, stamp = frame.content.exif_time if frame.content else None, frame.stamp
    return isinstance(stamp, datetime) and exif is not None and abs(exif - stamp) > EXIF_TOLERANCE
