"""Judging each night of a station against that station's own habits."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from statistics import median

from mothwatch.pipeline.captures.findings import Finding
from mothwatch.pipeline.captures.framing import has_moved
from mothwatch.pipeline.captures.quality import FAULT_TEXTS
from mothwatch.pipeline.captures.stations import Station, Trigger
from mothwatch.pipeline.captures.summary import Summary

# Short enough for the hours to follow the sunset, long enough to outlast a week of flat batteries.
PEER_WINDOW = timedelta(days=21)
ENOUGH = 0.8
"""The share of its usual effort that a complete night has."""
ENOUGH_IN_ANY_SEASON = 0.4
"""The same for a lone night, which can only be held against nights of other months."""
HABIT_NIGHTS = 5
FRAMES_TO_TELL_TRIGGER = 10


@dataclass(frozen=True)
class Judgement:
    findings: tuple[Finding, ...]
    trigger: Trigger | None


def judge(station: Station, summaries: Mapping[date, Summary]) -> dict[date, Judgement]:
    nights = sorted(summaries)
    numbers = {night: station.deployment_number(night) for night in nights}
    judgements = {}
    backdrops: dict[int, bytes | None] = {}
    for night in nights:
        own = summaries[night]
        near = nights[bisect_left(nights, night - PEER_WINDOW) : bisect_right(nights, night + PEER_WINDOW)]
        peers = [summaries[other] for other in near if numbers[other] == numbers[night]]
        trigger = station.deployment(night).trigger or _usual_trigger(own, peers)
        findings = [*_faults(own, peers), *_clock(own, peers)]
        if own.frames:
            findings += [*_featureless(own, peers), *_movement(own, backdrops.get(numbers[night]))]
            backdrops[numbers[night]] = own.backdrop
        # Where only motion fires the camera, few frames mean few moths, not a short night.
        if own.hours is not None and trigger != "motion":
            if len(peers) > 1:
                findings += _effort(own, peers, ENOUGH)
            else:
                alike = [other for other in nights if numbers[other] == numbers[night]]
                nearest = sorted(alike, key=lambda other: abs(other - night))[:HABIT_NIGHTS]
                findings += _effort(own, [summaries[other] for other in nearest], ENOUGH_IN_ANY_SEASON)
        judgements[night] = Judgement(tuple(findings), trigger)
    return judgements


def _usual_trigger(own: Summary, peers: Sequence[Summary]) -> Trigger | None:
    telling = [peer for peer in peers if peer.files >= FRAMES_TO_TELL_TRIGGER] or peers
    votes = Counter(peer.ran.trigger for peer in telling if peer.ran.trigger)
    # On a quiet night, a mixed station's timed frames are all that there is.
    if votes["mixed"] >= max(2, votes.total() / 5):
        return "mixed"
    return max(votes, key=lambda trigger: (votes[trigger], trigger == own.ran.trigger), default=None)


def _lost_share(night: Summary) -> float:
    lost = sum(night.faults.values())
    return lost / max(1, lost + night.frames)


def _faults(own: Summary, peers: Sequence[Summary]) -> Iterator[Finding]:
    """A camera that starts before its lamp loses the same frames every night, which is no fault."""
    shares = sorted(_lost_share(peer) for peer in peers if peer.frames)
    habit = shares[len(shares) // 4] if len(shares) >= HABIT_NIGHTS else 0
    lost, total = _lost_share(own), own.frames + sum(own.faults.values())
    worst = max(own.faults, key=lambda fault: (own.faults[fault], fault), default=None)
    for fault, count in sorted(own.faults.items()):
        message = f"{count} of {total} frames: {FAULT_TEXTS[fault]}"
        if fault == worst and lost > 0.9:
            yield Finding(fault, "unusable", message)
        elif fault == worst and 1 - lost < ENOUGH * (1 - habit):
            yield Finding(fault, "partial", message)
        elif fault == "unreadable" or lost > habit + 0.05:
            yield Finding(fault, "none", message)


def _featureless(own: Summary, peers: Sequence[Summary]) -> Iterator[Finding]:
    """Thick fog looks like a clean, empty sheet, unless this sheet is known to show its weave."""
    usual = median([peer.texture for peer in peers if peer is not own and peer.frames] or [0])
    if own.edge <= 3 and usual >= 0.1 and own.texture < 0.1 * usual:
        yield Finding("fogged", "unusable", "the frames lack the detail that this sheet usually shows")


def _effort(own: Summary, peers: Sequence[Summary], enough: float) -> Iterator[Finding]:
    def usual(values: list[float]) -> float:
        return sorted(values)[len(values) * 2 // 3]

    rhythms = [peer.ran for peer in peers if peer.hours is not None]
    hours, watched = usual([one.hours for one in rhythms]), usual([one.watched_hours for one in rhythms])
    ran = own.ran
    if ran.hours < enough * hours:
        message = f"it ran for {_span(ran.hours)} of its usual {_span(hours)}, until {own.ended_at:%H:%M}"
        yield Finding("short_night", "partial", message)
        return
    if len(rhythms) == 1 and not ran.hours:
        message = "it has one frame, and no other night shows that this station takes only one"
        yield Finding("short_night", "partial", message)
    # With no other night to show a schedule of blocks, a single break is taken for a failure.
    if len(rhythms) == 1 and ran.breaks == 1 and ran.trigger:
        watched, enough = ran.hours, ENOUGH
    if ran.breaks and ran.watched_hours < (enough + 0.1) * watched:
        message = f"frames cover {_span(ran.watched_hours)} of the usual {_span(watched)}"
        yield Finding("gaps", "partial" if ran.watched_hours < enough * watched else "none", message)


def _clock(own: Summary, peers: Sequence[Summary]) -> Iterator[Finding]:
    never_pauses = any(peer.ran.hours > 18 and peer.ran.longest_gap_hours <= 3 for peer in peers)
    if own.daytime_share >= 0.1 and not never_pauses:
        yield Finding(
            "clock_wrong",
            "partial" if own.cut_at_noon else "none",
            f"{own.daytime_share:.0%} of the frames lie in the daytime; if the camera keeps another zone, "
            "such as UTC, give `timezone` and `clock` in stations.csv",
        )
    if own.exif_disagreements:
        message = f"name and EXIF disagree on the time of {own.exif_disagreements} frames; the name was used"
        yield Finding("clock_wrong", "none", message)


def _movement(own: Summary, earlier: bytes | None) -> Iterator[Finding]:
    if own.moved:
        yield Finding("camera_moved", "partial", "the camera moved in the night, so moths may count twice")
    elif has_moved(earlier, own.backdrop):
        message = (
            "the camera has moved; if it sees more or less of the sheet, add a `since` row to stations.csv"
        )
        yield Finding("camera_moved", "none", message)


def _span(hours: float) -> str:
    return f"{hours:.1f} h" if hours >= 1 else f"{hours * 60:.0f} min"
