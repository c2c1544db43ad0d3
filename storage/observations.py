"""Photos that people have kept from the Identify page. No count or trend reads them."""

import hashlib
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.findings import Box
from mothwatch.pipeline.vision.taxonomy import Taxon
from mothwatch.storage.files import Stored, numbers_in, read_stored, write_whole
from mothwatch.storage.home import Home, create_home

RECORD, PHOTO, CROP, EMBEDDING = ".json", ".photo.jpg", ".crop.jpg", ".embedding"


class Stamped(BaseModel, frozen=True):
    format: Literal[1] = 1
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))


class Observation(Stamped, frozen=True):
    observer: str
    """Who consented to its being kept, which they did `at`."""
    day: date
    latitude: float | None = Field(ge=-90, le=90)
    longitude: float | None = Field(ge=-180, le=180)
    box: Box
    """The moth, in pixels of the stored photo."""
    taxon: Taxon
    """As the model named it."""
    suggestions: tuple[tuple[str, float], ...]
    model: str
    encoder: str


class Review(Stamped, frozen=True):
    """One act of a reviewer. It is never changed; a later one overrules or undoes it."""

    reviewer: str
    names: dict[str, Taxon | None] = {}
    """By the observation's id. None for what is no moth."""
    undoes: int | None = None


@dataclass(frozen=True)
class Observed:
    """An observation with its reviews applied."""

    id: str
    saved: Observation
    taxon: Taxon | None
    """None for what is no moth."""
    review: Review | None

    @property
    def reviewer(self) -> str | None:
        return self.review.reviewer if self.review else None


def save_observation(
    home: Home, observation: Observation, photo: bytes, crop: bytes, embedding: NDArray[np.float16]
) -> str:
    """Returns its id, which derives from the photo and the box, so that a moth is kept once."""
    name = "o" + hashlib.sha256(photo + str(observation.box).encode()).hexdigest()[:15]
    with create_home(home.path).lock("observations"):
        if _file(home, name, RECORD).exists():
            raise MothwatchError("this moth of this photo is an observation already")
        parts = {PHOTO: photo, CROP: crop, EMBEDDING: embedding.astype("<f2").tobytes()}
        # The record comes last, and makes the others count.
        for ending, data in (parts | {RECORD: observation.model_dump_json().encode()}).items():
            write_whole(_file(home, name, ending), data)
    return name


def remove_observation(home: Home, name: str) -> None:
    """For a consent that is taken back: the photo, its place and its date are deleted."""
    with home.lock("observations"):
        for ending in (RECORD, PHOTO, CROP, EMBEDDING):
            _file(home, name, ending).unlink(missing_ok=True)


def review_observations(home: Home, names: dict[str, Taxon | None], reviewer: str) -> None:
    with home.lock("observations"):
        if not all(_file(home, name, RECORD).exists() for name in names):
            raise MothwatchError("one of these observations has been deleted, so none was named")
        _append(home, Review(reviewer=reviewer, names=names))


def undo_observation_review(home: Home, reviewer: str) -> None:
    """Takes back this reviewer's latest review that still stands."""
    with home.lock("observations"):
        own = [number for number, review in _standing(home).items() if review.reviewer == reviewer]
        if not own:
            raise MothwatchError("you have no review of an observation to undo")
        _append(home, Review(reviewer=reviewer, undoes=own[-1]))


def read_observations(home: Home) -> list[Observed]:
    """The newest first."""
    verdicts = {
        name: (taxon, review) for review in _standing(home).values() for name, taxon in review.names.items()
    }
    observed = []
    for path in _folder(home).glob(f"o*{RECORD}"):
        with suppress(FileNotFoundError):
            saved = _read(Observation, path)
            observed.append(Observed(path.stem, saved, *verdicts.get(path.stem, (saved.taxon, None))))
    return sorted(observed, key=lambda one: one.saved.at, reverse=True)


def read_embedding(home: Home, name: str) -> NDArray[np.float16]:
    return np.frombuffer(_file(home, name, EMBEDDING).read_bytes(), "<f2")


def read_picture(home: Home, name: str, ending: str) -> bytes:
    return _file(home, name, ending).read_bytes()


def observations_version(home: Home) -> Hashable:
    """Changes with each observation and review, and opens no file."""
    if not _folder(home).exists():
        return None
    return _folder(home).stat().st_mtime_ns, len(_review_numbers(home))


def _standing(home: Home) -> dict[int, Review]:
    reviews = {number: _read(Review, _review_file(home, number)) for number in _review_numbers(home)}
    undone = {review.undoes for review in reviews.values()}
    return {number: one for number, one in reviews.items() if one.names and number not in undone}


def _append(home: Home, review: Review) -> None:
    number = 1 + max(_review_numbers(home), default=0)
    write_whole(_review_file(home, number), review.model_dump_json().encode())


def _review_numbers(home: Home) -> list[int]:
    return numbers_in(_folder(home) / "reviews")


def _review_file(home: Home, number: int) -> Path:
    return _folder(home) / "reviews" / f"{number:08}{RECORD}"


def _read(kind: type[Stored], path: Path) -> Stored:
    return _read_once(kind, path, path.stat().st_mtime_ns)


@lru_cache(maxsize=100_000)
def _read_once(kind: type[BaseModel], path: Path, written: int) -> Any:
    return read_stored(path, kind)


def _file(home: Home, name: str, ending: str) -> Path:
    return _folder(home) / f"{name}{ending}"


def _folder(home: Home) -> Path:
    return home.record / "observations"
