"""Listing one stretch of a station's files, and noting in its ledger what has changed."""

import posixpath
import re
from bisect import bisect_left
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import islice

import xxhash

from mothwatch.orchestration.night_ends import last_ended_night
from mothwatch.pipeline.captures.clock import place
from mothwatch.pipeline.captures.stations import Station
from mothwatch.pipeline.captures.timestamps import time_in_name
from mothwatch.storage.ledger import Ledger, Pending, Stretch, files_in_span
from mothwatch.storage.sources import Source, SourceFile

FEWEST_FILES = 2_000
MOST_FILES = 20_000
RECENT = timedelta(days=4)
DAY_IN_KEY = re.compile(r"(?<!\d)20\d\d([-_./]?)[01]\d\1[0-3]\d")


def growing(ledger: Ledger) -> set[int]:
    """Where new frames are to be expected: at the end, after the newest, and where the last ones came."""
    stretches = list(enumerate(ledger.stretches))
    newest = sorted((one.night, at) for at, one in stretches if one.night)[-2:]
    changed = sorted((one.changed, at) for at, one in stretches if one.changed)[-1:]
    return {len(stretches) - 1, *(at for _, at in newest), *(at for _, at in changed)}


@dataclass(frozen=True)
class StationFiles:
    source: Source
    folder: str
    station: Station
    now: datetime

    def look(self, ledger: Ledger, at: int) -> int:
        """Bring one stretch up to date, and return how many listed stretches now stand in its place."""
        old = ledger.stretches[at]
        files = list(islice(files_in_span(self.source, self.folder, *ledger.span(at)), MOST_FILES + 1))
        if not files and 0 < at < len(ledger.stretches) - 1:
            del ledger.stretches[at]
            return 0
        pieces, unlisted = self._split(files), []
        if len(files) > MOST_FILES:
            rest = pieces.pop() if len(pieces) > 1 else [pieces[0].pop()]
            unlisted = [Stretch(first=rest[0].key)]
            if len(ledger.stretches) == 1 and (recent := self._recent_key(files[0].key)) > rest[0].key:
                unlisted.append(Stretch(first=recent))
        firsts = [old.first, *(piece[0].key for piece in pieces[1:])]
        listed = [self._compared(old, first, piece) for first, piece in zip(firsts, pieces, strict=True)]
        ledger.stretches[at : at + 1] = listed + unlisted
        return len(listed)

    def _split(self, files: list[SourceFile]) -> list[list[SourceFile]]:
        """Cuts fall between nights, so that a run does not take half of one."""
        pieces = []
        while len(files) > FEWEST_FILES and (cut := self._end_of_group(files, FEWEST_FILES - 1)) < len(files):
            pieces.append(files[:cut])
            files = files[cut:]
        return [*pieces, files]

    def _end_of_group(self, files: list[SourceFile], at: int) -> int:
        def group(file: SourceFile) -> date | str:
            return self._night(file) or posixpath.dirname(file.key)

        own = group(files[at])
        return bisect_left(files, True, at, key=lambda file: group(file) != own)

    def _compared(self, old: Stretch, first: str, files: list[SourceFile]) -> Stretch:
        night = self._night(files[-1]) if files else None
        # The night under way would otherwise start a run with each frame.
        ended = last_ended_night(self.station, self.now)
        while files and (self._night(files[-1]) or ended) > ended:
            files.pop()
        digest = xxhash.xxh3_64_hexdigest("\n".join([f"{k} {size} {tag}" for k, size, tag in files]).encode())
        if digest == old.digest:
            return old.model_copy(update={"first": first, "night": night, "settling": False})
        seen_before = old.digest is not None
        return Stretch(
            first=first,
            digest=digest,
            night=night,
            changed=self.now.timestamp() if seen_before else 0,
            settling=seen_before,
            pending=Pending() if files else None,
        )

    def _night(self, file: SourceFile) -> date | None:
        return place(time_in_name(file.key), self.station, self.now.date()).night

    def _recent_key(self, example: str) -> str:
        """Where the last nights should lie, so that they need not wait until all the years are listed."""
        if not (match := DAY_IN_KEY.search(example, len(self.folder))):
            return ""
        return f"{example[: match.start()]}{self.now - RECENT:{match[1].join(('%Y', '%m', '%d'))}}!"
