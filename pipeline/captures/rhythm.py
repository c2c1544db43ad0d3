"""The schedule that a night's frames reveal."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from mothwatch.pipeline.captures.stations import Trigger

SNAPSHOT_PERIODS = (60, 120, 300, 600, 900, 1200, 1800, 3600)
SNAPSHOT_SLACK = 5
MOST_BREAKS = 12


class Rhythm(BaseModel, frozen=True):
    hours: float = 0
    """From the first frame to the last."""
    watched_hours: float = 0
    """The same without the breaks."""
    breaks: int = 0
    longest_gap_hours: float = 0
    interval: float | None = None
    trigger: Trigger | None = None


def rhythm_of(seconds: Sequence[float]) -> Rhythm:
    """Frames within one second count as one capture."""
    times = np.unique(seconds)
    if len(times) < 2:
        return Rhythm()
    gaps = np.diff(times)
    interval = float(np.quantile(gaps, 0.5, method="lower"))
    trigger: Trigger | None = None
    if len(gaps) >= 3:
        trigger = "timed" if _is_timed(gaps, interval) else "motion"
    if trigger == "motion" and (period := _snapshot_period(times)):
        trigger, interval = "mixed", period
    breaks = gaps > 2.5 * interval + 2
    return Rhythm(
        hours=gaps.sum() / 3600,
        watched_hours=np.where(breaks, interval, gaps).sum() / 3600,
        breaks=int(breaks.sum()),
        longest_gap_hours=gaps.max() / 3600,
        interval=interval,
        trigger=trigger,
    )


def _is_timed(gaps: NDArray, interval: float) -> bool:
    beats = np.maximum(1, np.round(gaps / interval))
    on_beat = np.abs(gaps - beats * interval) <= max(1, 0.2 * interval)
    if np.mean(on_beat & (beats <= 2)) < 0.6:
        return False
    # A motion camera also fires steadily while something moves, but then rests often and at random.
    rests = gaps[gaps > 5 * interval + 2]
    alike = len(rests) and np.mean(np.abs(rests / np.median(rests) - 1) < 0.1) > 0.7
    return bool(len(rests) <= MOST_BREAKS or alike or rests.sum() < 0.25 * gaps.sum())


def _snapshot_period(times: NDArray) -> float | None:
    """The period of timed frames hidden among motion frames."""
    for period in SNAPSHOT_PERIODS:
        slots = np.ptp(times) / period
        if slots < 5:
            return None
        # With half a period added as well, a beat that straddles the wrap-around is still found.
        for shifted in (times, times + period / 2 + SNAPSHOT_SLACK / 2):
            occupied = np.unique(shifted // SNAPSHOT_SLACK).astype(np.int64)
            filled = np.bincount(occupied % (period // SNAPSHOT_SLACK), minlength=period // SNAPSHOT_SLACK)
            if filled.max() >= 0.85 * slots and np.median(filled) <= 0.5 * slots:
                return float(period)
    return None
