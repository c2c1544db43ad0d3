"""What the camera's clock read when it took a frame: from the file name, or else from EXIF."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime

from PIL import ExifTags, Image

from mothwatch.pipeline.captures.names import base_name
from mothwatch.pipeline.errors import PILLOW_ERRORS

Stamp = datetime | date
"""A date alone names the night, and leaves the time unknown."""

_DAY = r"(?P<year>(?:19|20|21)\d\d)(?P<mark>[-_.]?)(?P<month>\d\d)(?P=mark)(?P<day>\d\d)"
_SECONDS = r"(?P<hour>\d\d)(?P<colon>[-_.:]?)(?P<minute>\d\d)(?P=colon)(?P<second>\d\d)"
_SHORT_DAY = r"(?P<year>\d\d)(?P<month>\d\d)(?P<day>\d\d)"

# Tried in this order. Each is a lookahead, so that a serial number cannot swallow the start of the date.
TIME_PATTERNS = tuple(
    re.compile(rf"(?<!\d)(?={pattern}(?!\d))")
    for pattern in (
        rf"{_DAY}(?:[-_ T]{{0,3}}| at ){_SECONDS}(?:\d{{3}}|\d{{6}})?",
        # Four digits after a date are a counter, unless a T or a mark between them makes them a time.
        rf"{_DAY}(?:[-_ ]?T[-_ ]?|[-_ ]+(?=\d\d[-_.:h]\d\d))(?P<hour>\d\d)[-_.:h]?(?P<minute>\d\d)",
        rf"{_SHORT_DAY}[-_T]?(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)",
        # Twelve digits that start with 2013 or later cannot be read the way above, which has no month 13.
        r"(?P<year>20\d\d)(?P<month>0\d|1[0-2])(?P<day>\d\d)(?P<hour>\d\d)(?P<minute>\d\d)",
    )
)
DAY_PATTERN = re.compile(rf"(?<!\d)(?={_DAY}(?!\d))")


def time_in_name(key: str) -> datetime | None:
    name = base_name(key)
    return next((time for pattern in TIME_PATTERNS for time in _readings(pattern, name)), None)


def day_in_name(key: str) -> date | None:
    return next((time.date() for time in _readings(DAY_PATTERN, base_name(key))), None)


def time_in_exif(data: bytes) -> datetime | None:
    """Raises OSError where `data` does not hold a picture's whole header."""
    try:
        with Image.open(io.BytesIO(data), formats=("JPEG", "PNG")) as image:
            # Asked for EXIF that its header lacks, a PNG would decode itself in search of it.
            if "exif" not in image.info:
                return None
            exif = image.getexif()
            original = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
            changed = exif.get(ExifTags.Base.DateTime)
    except PILLOW_ERRORS as error:
        raise OSError(error) from error
    for text in (original, changed):
        with suppress(ValueError):
            year, month, day, hour, minute, second = map(int, re.findall(r"\d{1,4}", str(text))[:6])
            if 1900 <= year < 2200:
                return datetime(year, month, day, hour, minute, second)
    return None


def _readings(pattern: re.Pattern[str], name: str) -> Iterator[datetime]:
    for match in pattern.finditer(name):
        fields = match.groupdict()
        year = int(fields["year"])
        if year < 100:
            year += 1900 if year >= 70 else 2000
        hour, minute, second = (int(fields.get(unit, 0)) for unit in ("hour", "minute", "second"))
        with suppress(ValueError):
            yield datetime(year, int(fields["month"]), int(fields["day"]), hour, minute, second)
