"""Bytes to upright pixels, at no larger a size than the next step needs."""

import io
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from mothwatch.pipeline.errors import PILLOW_ERRORS, MothwatchError

Pixels = NDArray[np.uint8]

MAX_MEGAPIXELS = 200
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png")
SIDEWAYS_ORIENTATIONS = (5, 6, 7, 8)

# `decode` applies the stated limit itself; Pillow's own would warn about real 100-megapixel cameras.
Image.MAX_IMAGE_PIXELS = None


class UnreadablePicture(MothwatchError):
    """The message gives the cause; the caller knows the file."""


@dataclass(frozen=True)
class Picture:
    pixels: Pixels
    """Upright RGB, perhaps reduced."""
    width: int
    """Of the upright picture at full size, as is `height`."""
    height: int


def decode(data: bytes, longer_side: int | None = None) -> Picture:
    """Decode a picture. A JPEG is halved inside the decoder for as long as it keeps `longer_side` pixels."""
    image, width, height = decode_image(data, longer_side)
    return Picture(np.asarray(image), width, height)


def decode_image(data: bytes, longer_side: int | None = None) -> tuple[Image.Image, int, int]:
    """As `decode`, but left in Pillow, which spares two copies where only small regions are wanted."""
    if not data:
        raise UnreadablePicture("the file is empty")
    try:
        with Image.open(io.BytesIO(data), formats=("JPEG", "PNG")) as image:
            width, height = image.size
            if width * height > MAX_MEGAPIXELS * 1e6:
                raise UnreadablePicture(
                    f"it claims {width}×{height} pixels, over {MAX_MEGAPIXELS} megapixels"
                )
            if longer_side:
                share = longer_side / max(width, height)
                image.draft("RGB", (max(1, int(width * share)), max(1, int(height * share))))
            if image.getexif().get(ExifTags.Base.Orientation) in SIDEWAYS_ORIENTATIONS:
                width, height = height, width
            ImageOps.exif_transpose(image, in_place=True)
            return _rgb(image), width, height
    except UnidentifiedImageError as error:
        raise UnreadablePicture("it is not a JPEG or PNG picture") from error
    except PILLOW_ERRORS as error:
        raise UnreadablePicture(f"it is damaged: {error}") from error


def _rgb(image: Image.Image) -> Image.Image:
    image.load()
    if image.mode == "I;16":
        # Pillow clips 16-bit grey to white instead of scaling it.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image if image.mode == "RGB" else image.convert("RGB")


def resized(pixels: NDArray, width: int, height: int) -> NDArray:
    shrinking = width < 0.75 * pixels.shape[1]
    return cv2.resize(
        pixels, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    )


def fitted(pixels: NDArray, longer_side: int) -> NDArray:
    """The same picture with its longer side at the given length."""
    share = longer_side / max(pixels.shape[:2])
    return resized(pixels, max(1, round(pixels.shape[1] * share)), max(1, round(pixels.shape[0] * share)))


def encode_jpeg(pixels: Pixels, quality: int = 90) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()
