"""The models that were taught in a home, and which model the home uses."""

import shutil
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.review.comparison import Comparison
from mothwatch.storage.files import UNFINISHED, numbers_in, read_stored, write_whole
from mothwatch.storage.home import Home
from mothwatch.storage.models import MANIFEST, SHIPPED, load_model, model_folder

THE_SHIPPED_ONE = Path("shipped")
"""What `--model` takes in place of a folder."""


class Lesson(BaseModel, frozen=True):
    format: Literal[1] = 1
    number: int
    name: str
    fingerprint: str
    base: str
    """The fingerprint of the untaught model. Each lesson starts from it, so an undone verdict is unlearnt."""
    base_is_shipped: bool
    reviewer: str
    at: datetime
    last_action: int
    examples: int
    observations: int
    new_taxa: tuple[str, ...]
    refined_taxa: tuple[str, ...]
    comparison: Comparison
    notes: tuple[str, ...]


class Adoption(BaseModel, frozen=True):
    lesson: int | None
    reviewer: str
    at: datetime


class Adoptions(BaseModel, frozen=True):
    format: Literal[1] = 1
    history: tuple[Adoption, ...] = ()


class AskedModel(BaseModel, frozen=True):
    format: Literal[1] = 1
    folder: str | None = None
    """Relative to the home where it lies inside. None for the shipped model."""


def read_lessons(home: Home) -> list[Lesson]:
    """The newest first."""
    paths = (_lesson_path(home, number) for number in reversed(numbers_in(_folder(home))))
    return [read_stored(path, Lesson) for path in paths if path.exists()]


def read_lesson(home: Home, number: int) -> Lesson:
    if not (path := _lesson_path(home, number)).exists():
        raise MothwatchError(f"{home.path} has no taught model {number}; `mothwatch teach` makes one")
    return read_stored(path, Lesson)


def next_lesson_number(home: Home) -> int:
    return max(numbers_in(_folder(home)), default=0) + 1


def save_lesson(home: Home, lesson: Lesson, base: Path) -> None:
    """Call once its model lies in `lesson_folder`. The home keeps its own copy of the untaught model."""
    if not (kept := base_folder(home, lesson)).exists():
        shutil.copytree(base, draft := kept.with_name(kept.name + UNFINISHED), dirs_exist_ok=True)
        draft.rename(kept)
    write_whole(_lesson_path(home, lesson.number), lesson.model_dump_json(indent=1).encode())


def lesson_folder(home: Home, number: int) -> Path:
    return _folder(home) / str(number) / "model"


def base_folder(home: Home, lesson: Lesson) -> Path:
    return SHIPPED if lesson.base_is_shipped else _folder(home) / f"untaught-{lesson.base}"


def adopted_lesson(home: Home) -> Lesson | None:
    number = _adopted_in_turn(home)[-1]
    return None if number is None else read_lesson(home, number)


def lesson_before(home: Home) -> int | None:
    """Where going back leads. None is the untaught model."""
    return _adopted_in_turn(home)[-2:][0]


def last_adopted_lesson(home: Home) -> Lesson | None:
    """Also after going back from it."""
    numbers = [one.lesson for one in _adoptions(home).history if one.lesson]
    return read_lesson(home, numbers[-1]) if numbers else None


def note_adoption(home: Home, lesson: int | None, reviewer: str) -> None:
    """The caller holds the lock `teaching`."""
    history = (*_adoptions(home).history, Adoption(lesson=lesson, reviewer=reviewer, at=datetime.now(UTC)))
    write_whole(
        _folder(home) / "adoptions.json", Adoptions(history=history).model_dump_json(indent=1).encode()
    )


def asked_folder(asked: Path | None) -> Path:
    return SHIPPED if asked == THE_SHIPPED_ONE else model_folder(asked)


def folder_for_run(home: Home, asked: Path | None) -> Path:
    """A run that asks for none goes on with the home's model, since another would name all nights again."""
    return _or_adopted(home, asked_folder(asked)) if asked else current_model_folder(home)


def current_model_folder(home: Home) -> Path:
    """That of the latest run or adoption. No other stands in for it, since it would give other names."""
    last = _last_asked(home)
    if (last / MANIFEST).exists():
        return _or_adopted(home, last)
    if lesson := adopted_lesson(home):
        return lesson_folder(home, lesson.number)
    raise MothwatchError(
        f"{last}, the model of this home's nights, is gone; "
        f"give --model DIR or --model {THE_SHIPPED_ONE} to the next run"
    )


def lesson_in_use(home: Home) -> Lesson | None:
    """The adopted one, unless a run has asked for another model since."""
    lesson = adopted_lesson(home)
    return lesson if lesson and current_model_folder(home) == lesson_folder(home, lesson.number) else None


def untaught_model_folder(home: Home) -> Path:
    """What the next lesson would start from."""
    return base_folder(home, lesson) if (lesson := lesson_in_use(home)) else current_model_folder(home)


def is_taught_from(home: Home, lesson: Lesson, folder: Path) -> bool:
    return folder == base_folder(home, lesson) or load_model(folder, "cpu").fingerprint == lesson.base


def remember_model(home: Home, asked: Path) -> None:
    folder = asked_folder(asked)
    place = folder.relative_to(home.path).as_posix() if folder.is_relative_to(home.path) else str(folder)
    if folder != _last_asked(home):
        now = AskedModel(folder=None if folder == SHIPPED else place)
        write_whole(_asked_path(home), now.model_dump_json().encode())


def _or_adopted(home: Home, folder: Path) -> Path:
    """The adopted model stands in for the one that it was taught from.

    Otherwise a nightly `run --model DIR` would quietly take back every adoption.
    """
    lesson = adopted_lesson(home)
    return lesson_folder(home, lesson.number) if lesson and is_taught_from(home, lesson, folder) else folder


def _last_asked(home: Home) -> Path:
    path = _asked_path(home)
    folder = read_stored(path, AskedModel).folder if path.exists() else None
    return home.path / folder if folder else SHIPPED


def _adopted_in_turn(home: Home) -> list[int | None]:
    steps: list[int | None] = [None]
    for one in _adoptions(home).history:
        steps = steps[: steps.index(one.lesson) + 1] if one.lesson in steps else [*steps, one.lesson]
    return steps


def _adoptions(home: Home) -> Adoptions:
    path = _folder(home) / "adoptions.json"
    return read_stored(path, Adoptions) if path.exists() else Adoptions()


def _folder(home: Home) -> Path:
    return home.record / "lessons"


def _lesson_path(home: Home, number: int) -> Path:
    return _folder(home) / str(number) / "lesson.json"


def _asked_path(home: Home) -> Path:
    return home.record / "last-model.json"
