"""Crops with their parts, and frames with their boxes."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

import numpy as np
import pandas as pd
from markupsafe import Markup

from mothwatch.dashboard import markup, wording
from mothwatch.dashboard.links import link, link_here
from mothwatch.dashboard.results import Results
from mothwatch.dashboard.selection import photographed
from mothwatch.pipeline.captures.pictures import decode_image
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.taxonomy import UNNAMED, Taxon
from mothwatch.storage.browse_counts import Counts
from mothwatch.storage.browse_record import Crop, read_boxes, read_gallery
from mothwatch.storage.frame_pictures import read_frame
from mothwatch.storage.home import Home

FRAME_SIDE = 1600
GALLERY_NIGHTS = 8


@dataclass(frozen=True)
class Shown:
    name: Markup
    link: str | None
    chosen: bool
    picture: str | None = None
    parts: Sequence[str] = ()
    detail: str = ""
    kind: str = ""
    place: str = ""


def individual_name(counts: Counts, kind: str, taxon: str | None) -> Markup:
    name = taxon or UNNAMED
    return called(kind, counts.taxa.get(name) or counts.known.get(name) or Taxon(label="", name=name))


def called(kind: str, taxon: Taxon | None) -> Markup:
    if kind != "moth" or taxon is None or taxon.name == UNNAMED:
        return Markup("<span>{}</span>").format("Unnamed moth" if kind == "moth" else wording.KINDS[kind])
    return markup.taxon_name(taxon, remainder=True)


def gallery(
    results: Results, nights: pd.DataFrame, taxa: Sequence[str], most: int, of_nights: int = GALLERY_NIGHTS
) -> None:
    """Some of the moths of the latest of these nights."""
    crops = read_gallery(results.home, photographed(nights)[:of_nights], taxa, most)
    if not crops:
        return markup.note("There are no pictures of these moths. Only cameras take them.", "empty")
    shown = [
        Shown(
            individual_name(results.counts, crop.kind, crop.taxon),
            link("night", station=crop.station, night=crop.night, individual=crop.individual),
            chosen=False,
            picture=_picture(crop),
            detail=f"{crop.station}, {wording.day(crop.night)}",
        )
        for crop in crops
    ]
    markup.show("gallery", crops=shown)


def night_gallery(counts: Counts, crops: Sequence[Crop], chosen: str | None, with_parts: bool) -> None:
    shown = [
        Shown(
            individual_name(counts, crop.kind, crop.taxon),
            link_here(individual=crop.individual, frame=None),
            crop.individual == chosen,
            _picture(crop),
            [place(*part) for part in crop.parts or () if with_parts],
            _details(crop),
        )
        for crop in crops
    ]
    markup.show("gallery", crops=shown)


def views(crops: Sequence[Crop], frame_numbers: dict[str, int]) -> None:
    """One individual's kept crops, each linked to its frame."""
    shown = [
        Shown(
            Markup(),
            link_here(frame=frame_numbers.get(crop.key or "")),
            False,
            _picture(crop),
            [place(*part) for part in crop.parts or ()],
            f"Frame {frame_numbers.get(crop.key or '', wording.MISSING)}",
        )
        for crop in crops
    ]
    markup.show("gallery", crops=shown)


def frame_with_boxes(
    results: Results, station: str, night: date, frame: pd.Series, chosen: str | None
) -> None:
    # A frame's name, or a banner burnt into it, may give the station's position.
    caption, picture = "Whole frames are not public" if results.public else frame["key"], None
    if pd.notna(frame["problem"]):
        markup.note(f"This frame was not used{'' if results.public else ': ' + frame['problem']}.", "notice")
    if pd.isna(frame["width"]):
        return markup.note(caption)
    try:
        if not results.public:
            picture = _frame_picture(results.home, station, night, frame["key"], frame["digest"])
    except MothwatchError as error:
        markup.note(f"The frame cannot be shown: {error}. Its boxes and crops are kept.", "notice")
    width, height = frame["width"], frame["height"]
    boxes = [
        Shown(
            individual_name(results.counts, one.kind, one.taxon),
            link_here(individual=one.individual, frame=frame.name + 1),
            one.individual == chosen,
            kind=one.kind,
            place=place(*np.divide(one.box, (width, height, width, height))),
        )
        for one in read_boxes(results.home, station, night, frame["key"])
        if one.kind == "moth" or not results.public
    ]
    markup.show("frame", picture=picture, boxes=boxes, ratio=f"{width / height:.4f}", caption=caption)


@lru_cache(maxsize=32)
def _frame_picture(home: Home, station: str, night: date, key: str, digest: str) -> str:
    """`digest` keeps the cache from showing a picture that has since been replaced."""
    if (data := read_frame(home, station, night, key)) is None:
        raise MothwatchError("its file is no longer in the source")
    return for_the_screen(data)


def for_the_screen(data: bytes, side: int = FRAME_SIDE) -> str:
    image, _, _ = decode_image(data, side)
    image.thumbnail((side, side))
    image.save(buffer := io.BytesIO(), "JPEG", quality=82)
    return markup.data_url(buffer.getvalue(), "jpeg")


def _picture(crop: Crop) -> str | None:
    return markup.data_url(crop.jpeg, "jpeg") if crop.jpeg else None


def place(x0: float, y0: float, x1: float, y1: float) -> str:
    return f"left: {x0:.2%}; top: {y0:.2%}; width: {x1 - x0:.2%}; height: {y1 - y0:.2%}"


def _details(crop: Crop) -> str:
    details = [wording.counted(crop.frames, "frame")]
    if crop.first_seen:
        details.insert(0, f"{crop.first_seen:%H:%M}")
    if crop.confidence is not None and crop.taxon != UNNAMED:
        details.append(f"{wording.share(crop.confidence, 1)} sure")
    if crop.reviewed:
        details.append("✓ reviewed")
    return " · ".join(details)
