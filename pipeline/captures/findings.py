"""The problems that a station can have. Light to import, for `status` and the dashboard."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from statistics import median
from typing import Literal

Effect = Literal["none", "partial", "unusable"]
Status = Literal["complete", "partial", "unusable"]

PROBLEMS = {
    "silent": "No frames have come for longer than this station usually pauses.",
    "short_night": "The camera ran for much less time than on the nights around.",
    "gaps": "Frames are missing from the middle of the night.",
    "lamp_off": "Frames are dark.",
    "burnt_out": "Frames are overexposed.",
    "fogged": "Frames are fogged or out of focus.",
    "no_sheet": "Frames show no sheet.",
    "unreadable": "Files are empty, damaged or too large.",
    "camera_moved": "The picture has shifted.",
    "clock_wrong": "Frames lie in the daytime, have no believable time, or disagree with their EXIF.",
}


@dataclass(frozen=True)
class Finding:
    problem: str
    """One of `PROBLEMS`."""
    effect: Effect
    message: str


def status_of(findings: Iterable[Finding]) -> Status:
    effects = {finding.effect for finding in findings}
    return "unusable" if "unusable" in effects else "partial" if "partial" in effects else "complete"


def silence(nights: Sequence[date], last_ended: date) -> Finding | None:
    """`nights` are a station's latest, in order. One missing night may be no more than a slow upload."""
    if not nights:
        return None
    # A station that runs at weekends pauses for five days, however short its usual step.
    pauses = sorted((later - earlier).days for earlier, later in pairwise(nights))
    allowed = max(median(pauses or [1]), pauses[-2] if len(pauses) >= 6 else 0)
    if (last_ended - nights[-1]).days <= allowed:
        return None
    return Finding("silent", "none", f"no frames since the night of {nights[-1]}")
