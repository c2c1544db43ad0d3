"""Backups. A backup is a home of its own, so restoring one is copying it back."""

import shutil
from pathlib import Path

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.files import UNFINISHED, replacing
from mothwatch.storage.home import Home, create_home
from mothwatch.storage.new_folders import refuse_occupied
from mothwatch.storage.rebuild import rebuild


def back_up(home: Home, destination: Path) -> int:
    """Copy the record to an empty folder, and return the number of files. Runs may go on meanwhile."""
    destination = destination.expanduser().resolve()
    home.require_results()
    if destination.is_relative_to(home.path):
        raise MothwatchError(f"{destination} lies inside {home.path}; choose a folder elsewhere")
    refuse_occupied(destination)
    # Until it is whole, the copy has a name that nobody takes for a backup.
    draft = create_home(destination.with_name(destination.name + UNFINISHED), home.simulated)
    shutil.rmtree(draft.record, ignore_errors=True)
    copied: set[Path] = set()
    # A second look finds what appeared meanwhile, such as the model that a newly saved night refers to.
    while fresh := {path for path in home.record.rglob("*") if _is_finished(path)} - copied:
        for path in sorted(fresh):
            _copy(path, draft.record / path.relative_to(home.record))
        copied |= fresh
    rebuild(draft)
    if destination.exists():
        destination.rmdir()
    draft.path.rename(destination)
    return len(copied)


def _is_finished(path: Path) -> bool:
    return path.is_file() and UNFINISHED not in path.name


def _copy(path: Path, target: Path) -> None:
    try:
        original = path.open("rb")
    except FileNotFoundError:
        return
    with original, replacing(target) as draft, draft.open("wb") as copy:
        shutil.copyfileobj(original, copy)
