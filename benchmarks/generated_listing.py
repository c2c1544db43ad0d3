"""A source of any size whose listing is generated as it is read."""

import heapq
from collections.abc import Iterator
from datetime import date, timedelta

from mothwatch.storage.sources import SourceFile

FRAMES_A_NIGHT = 2880
TIMES = [
    (hour, f"{hour:02}{m:02}{s:02}")
    for hour in (20, 21, 22, 23, 0, 1, 2, 3)
    for m in range(60)
    for s in range(0, 60, 10)
]


class GeneratedListing:
    address, name, requests_in_flight = "s3://generated", "generated", 1

    def __init__(self, stations: int, nights: int, last_night: date) -> None:
        self.stations = [f"simulated-{number:03}" for number in range(stations)]
        self.nights = [last_night - timedelta(days=back) for back in reversed(range(nights))]
        self.uploads: list[SourceFile] = []
        self.listed = 0

    def upload(self, station: str, night: date) -> str:
        key = f"{station}/{night}/{night:%Y%m%d}221505.jpg"
        self.uploads = sorted([*self.uploads, SourceFile(key, 1, "late")])
        return key

    def entries(self, folder: str = "") -> tuple[list[str], list[SourceFile]]:
        return self.stations, []

    def frames(self, folder: str = "", after: str = "") -> Iterator[SourceFile]:
        files = self._regular(folder, after)
        if uploads := [file for file in self.uploads if file.key.startswith(f"{folder}/")]:
            files = heapq.merge(files, uploads)
        for file in files:
            if file.key > after:
                self.listed += 1
                yield file

    def read(self, key: str, limit: int | None = None) -> bytes:
        return b"no picture"

    def _regular(self, station: str, after: str) -> Iterator[SourceFile]:
        for night in self.nights:
            if f"{(folder := f'{station}/{night}')}/~" > after:
                evening, morning = (f"{folder}/{night + timedelta(days=days):%Y%m%d}" for days in (0, 1))
                for hour, time in TIMES:
                    yield SourceFile(f"{evening if hour >= 12 else morning}{time}.jpg", 900_000, "etag")
