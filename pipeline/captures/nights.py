"""Everything that is known about one night of one station."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

import xxhash
from pydantic import BaseModel

from mothwatch.pipeline.captures.frames import Frame
from mothwatch.pipeline.captures.summary import Summary
from mothwatch.pipeline.vision.findings import Individual, View
from mothwatch.pipeline.vision.taxonomy import Taxon


class Header(BaseModel, frozen=True):
    station: str
    night: date | None
    """None for the frames that are set aside, which have nothing but a place in this file."""
    source: str
    revision: str
    """A fingerprint of the frames and the recipe."""
    recipe: str
    """A fingerprint of the model and of the settings that were applied."""
    reading_span: tuple[datetime, datetime] | None
    clock_rules: str
    model: str
    model_fingerprint: str
    earlier_detector: bool
    """Whether boxes of an earlier model had to be kept, because frames have vanished."""
    species_named: bool
    checklist: str | None
    summary: Summary | None


@dataclass(frozen=True)
class Night:
    header: Header
    frames: Sequence[Frame]
    individuals: Sequence[Individual]
    """Their tracks number the used frames only."""
    carried_views: Sequence[View]
    """Views of frames that are set aside, kept for the day when a correction brings those back."""
    taxa: tuple[Taxon, ...]
    checklist: tuple[str, ...] | None


def fingerprint(*parts: object) -> str:
    return xxhash.xxh3_64_hexdigest("\n".join(map(str, parts)).encode())


def digest(data: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data)
