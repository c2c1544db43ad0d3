"""The record: where each station's nights and settings lie, and how they are saved."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pyarrow as pa
from filelock import BaseFileLock
from pydantic import BaseModel, TypeAdapter, ValidationError

from mothwatch.pipeline.captures.nights import Header, Night, fingerprint
from mothwatch.pipeline.captures.stations import Station
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.taxonomy import Taxon
from mothwatch.storage.files import file_name, read_stored, remove_drafts, write_whole
from mothwatch.storage.home import Home
from mothwatch.storage.night_reader import open_night
from mothwatch.storage.night_writer import parts_of, write_parts

SET_ASIDE = "set-aside"
LONGEST_FOLDER_NAME = 240
NAMES = TypeAdapter(tuple[str, ...])


class ModelTaxa(BaseModel, frozen=True):
    model: str
    taxa: tuple[Taxon, ...]


@dataclass(frozen=True)
class StationRecord:
    """One station's part of the record. The night None stands for its frames that are set aside."""

    home: Home
    name: str

    @property
    def folder(self) -> Path:
        if len(escaped := file_name(self.name).encode()) > LONGEST_FOLDER_NAME:
            raise MothwatchError(f"the station name {self.name} is too long; shorten it to 60 characters")
        return self.home.record / "nights" / escaped.decode()

    def path(self, night: date | None) -> Path:
        return self.folder / f"{night or SET_ASIDE}.parquet"

    def nights(self) -> list[date | None]:
        paths = sorted(self.folder.glob("*.parquet"))
        return [None if path.stem == SET_ASIDE else _night_of(path) for path in paths]

    def headers(self) -> dict[date | None, Header]:
        headers = {}
        for night in self.nights():
            with suppress(FileNotFoundError), open_night(self.path(night)) as file:
                headers[night] = file.header
        return headers

    def versions(self, night: date | None) -> dict[str, str]:
        with suppress(FileNotFoundError), open_night(self.path(night)) as file:
            return file.versions()
        return {}

    def state(self) -> str:
        """A fingerprint of the station's files that changes whenever one is saved, and opens none."""
        stamps = []
        for path in sorted((*self.folder.glob("*.parquet"), *self.folder.glob("*.json"))):
            with suppress(FileNotFoundError):
                status = path.stat()
                stamps.append((path.name, status.st_size, status.st_mtime_ns, status.st_ino))
        return fingerprint(*stamps)

    def lock(self, night: date | None) -> BaseFileLock:
        """Held from reading a night until it is saved. Nights share locks, to keep their number small."""
        return self.home.lock(f"night-{fingerprint(self.name)}-{night.day if night else 0}")

    def settings(self) -> Station | None:
        path = self.folder / "station.json"
        station = _read_settings(path) if path.exists() else None
        if station and station.name != self.name:
            raise MothwatchError(f"this disk cannot tell the stations {station.name} and {self.name} apart")
        return station

    def save_settings(self, station: Station) -> None:
        if self.settings() != station:
            write_whole(self.folder / "station.json", station.model_dump_json(indent=1).encode())

    def save(self, night: Night) -> None:
        """The caller holds the night's lock. A night that has lost all its frames to others disappears."""
        if night.frames:
            self.save_parts(night.header, parts_of(night), night.taxa, night.checklist)
        else:
            remove_drafts(path := self.path(night.header.night))
            path.unlink(missing_ok=True)

    def save_parts(
        self,
        header: Header,
        parts: Mapping[str, pa.Table],
        taxa: tuple[Taxon, ...],
        checklist: tuple[str, ...] | None,
    ) -> None:
        remove_drafts(self.path(header.night))
        if not (path := _model_path(self.home, header.model_fingerprint)).exists():
            write_whole(path, ModelTaxa(model=header.model, taxa=taxa).model_dump_json().encode())
        if header.checklist and not (path := _checklist_path(self.home, header.checklist)).exists():
            write_whole(path, NAMES.dump_json(checklist or ()))
        write_parts(self.path(header.night), header, parts)


def known_stations(home: Home) -> dict[str, Station]:
    stations = map(_read_settings, sorted(home.record.glob("nights/*/station.json")))
    return {station.name: station for station in stations}


def earliest_night(home: Home) -> date | None:
    return min(map(_night_of, home.record.glob("nights/*/[0-9]*.parquet")), default=None)


def read_model_taxa(home: Home, model_fingerprint: str) -> ModelTaxa:
    return read_stored(_model_path(home, model_fingerprint), ModelTaxa)


def read_checklist(home: Home, checklist: str) -> tuple[str, ...]:
    return NAMES.validate_json(_checklist_path(home, checklist).read_bytes())


def _night_of(path: Path) -> date:
    try:
        return date.fromisoformat(path.stem)
    except ValueError:
        raise MothwatchError(f"{path} is not one of Mothwatch's nights; move it out of the record") from None


def _read_settings(path: Path) -> Station:
    try:
        return Station.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise MothwatchError(f"{path} is damaged; delete it, and the next run writes it again") from error


def _model_path(home: Home, model_fingerprint: str) -> Path:
    return home.record / "models" / f"{file_name(model_fingerprint)}.json"


def _checklist_path(home: Home, checklist: str) -> Path:
    return home.record / "checklists" / f"{checklist}.json"
