"""An uploaded photo: where and when it says it was taken, and a copy that says nothing."""

import io
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from PIL import ExifTags, Image

from mothwatch.pipeline.captures.pictures import UnreadablePicture, decode, encode_jpeg, fitted
from mothwatch.pipeline.captures.timestamps import time_in_exif
from mothwatch.pipeline.errors import PILLOW_ERRORS

MOST_MEGAPIXELS = 110
LONGEST_SIDE = 4096


@dataclass(frozen=True)
class Photo:
    jpeg: bytes
    """Upright, and made from the pixels alone, so it has no EXIF, XMP or comment."""
    day: date | None
    place: tuple[float, float] | None
    """Latitude and longitude."""


def read_photo(data: bytes) -> Photo:
    """Raises UnreadablePicture. Damaged EXIF only leaves the day or the place unknown."""
    day, width, height = None, 0, 0
    with suppress(*PILLOW_ERRORS), Image.open(io.BytesIO(data), formats=("JPEG", "PNG")) as image:
        width, height = image.size
    if width * height > MOST_MEGAPIXELS * 1e6:
        raise UnreadablePicture(f"it has {width}×{height} pixels, over {MOST_MEGAPIXELS} megapixels")
    with suppress(OSError):
        day = time.date() if (time := time_in_exif(data)) else None
    pixels = decode(data, LONGEST_SIDE).pixels
    if max(pixels.shape) > LONGEST_SIDE:
        pixels = fitted(pixels, LONGEST_SIDE)
    return Photo(encode_jpeg(pixels, 95), day, place_in_exif(data))


def place_in_exif(data: bytes) -> tuple[float, float] | None:
    """Latitude and longitude, where the picture has a believable position. No pixel is decoded."""
    with suppress(*PILLOW_ERRORS), Image.open(io.BytesIO(data), formats=("JPEG", "PNG")) as image:
        return _place(image) if "exif" in image.info else None
    return None


def _place(image: Image.Image) -> tuple[float, float] | None:
    gps, tags = image.getexif().get_ifd(ExifTags.IFD.GPSInfo), ExifTags.GPS

    def degrees(amount: int, side: int, signs: dict[str, int]) -> float:
        size = sum(float(part) / 60**power for power, part in enumerate(gps[amount]))
        return round(signs[gps[side].strip("\0 ").upper()] * size, 6)

    latitude = degrees(tags.GPSLatitude, tags.GPSLatitudeRef, {"N": 1, "S": -1})
    longitude = degrees(tags.GPSLongitude, tags.GPSLongitudeRef, {"E": 1, "W": -1})
    # Cameras without a fix write zeros.
    is_a_place = abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude)
    return (latitude, longitude) if is_a_place else None
