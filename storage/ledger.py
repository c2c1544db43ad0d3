"""What the sensor has seen of each station's files, and which of them still wait for a run.

It is only a cache. Without it, every file is held against the record once more.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from itertools import takewhile
from pathlib import Path

from pydantic import BaseModel, ValidationError

from mothwatch.pipeline.captures.nights import fingerprint
from mothwatch.storage.files import remove_drafts, write_whole
from mothwatch.storage.home import Home
from mothwatch.storage.sources import Source, SourceFile


class Pending(BaseModel):
    attempts: int = 0
    not_before: float = 0


class Stretch(BaseModel):
    """The files from the key `first` up to the next stretch: about one night's."""

    first: str = ""
    digest: str | None = None
    """Of their keys and versions. None until they have been listed."""
    night: date | None = None
    """That of the last file, where its name tells."""
    changed: float = 0
    settling: bool = False
    """It differed at the last look, so an upload may still be under way."""
    pending: Pending | None = None


class Ledger(BaseModel):
    stretches: list[Stretch] = [Stretch()]
    basis: str = ""
    """A fingerprint of the station's settings and the model."""
    redo: Pending | None = None
    """The stored nights have yet to be held against that basis."""
    nights_stored: int = 0
    closed: date | None = None
    """The last night that the schedule has asked for."""

    def span(self, at: int) -> tuple[str, str | None]:
        following = self.stretches[at + 1 : at + 2]
        return self.stretches[at].first, following[0].first if following else None


def files_in_span(source: Source, folder: str, first: str, end: str | None) -> Iterator[SourceFile]:
    files = source.frames(folder, after=first[:-1])
    if end is None:
        return files
    # Amazon sorts whole keys and others sort folder by folder, so the end must be reached in both orders.
    return takewhile(lambda file: file.key < end or file.key.split("/") < end.split("/"), files)


def read_ledger(home: Home, source: Source, station: str) -> Ledger:
    with suppress(FileNotFoundError, ValidationError):
        return Ledger.model_validate_json(_path(home, source, station).read_bytes())
    return Ledger()


@contextmanager
def editing_ledger(home: Home, source: Source, station: str) -> Iterator[Ledger]:
    path = _path(home, source, station)
    with home.lock(f"ledger-{path.stem}"):
        ledger = read_ledger(home, source, station)
        before = ledger.model_dump_json()
        yield ledger
        if (after := ledger.model_dump_json()) != before:
            remove_drafts(path)
            write_whole(path, after.encode())


def _path(home: Home, source: Source, station: str) -> Path:
    return home.scratch / "ledgers" / f"{fingerprint(source.address, station)}.json"
