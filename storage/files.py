"""Files that appear whole or not at all."""

import os
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from mothwatch.pipeline.errors import MothwatchError

UNFINISHED = ".unfinished"
# Windows replaces no file while somebody is reading it.
SECONDS_FOR_READERS = 60 if os.name == "nt" else 0

Stored = TypeVar("Stored", bound=BaseModel)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a fresh name to write to. Unless the block fails, that file then takes the place of `path`."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}{UNFINISHED}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        # Without this, a power cut could leave the new name on an empty file.
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        _swap_in(draft, path)
    except OSError as error:
        raise MothwatchError(f"could not write {path}: {error.strerror or error}") from error
    finally:
        if draft.exists():
            draft.unlink()


def _swap_in(draft: Path, path: Path) -> Path:
    deadline = time.monotonic() + SECONDS_FOR_READERS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return draft.replace(path)
        time.sleep(0.05)
    return draft.replace(path)


def write_whole(path: Path, data: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(data)


def remove_drafts(path: Path) -> None:
    """Remove what killed writers of `path` left behind. The caller holds the lock that they held."""
    for draft in path.parent.glob(f".{path.name}.*{UNFINISHED}*"):
        draft.unlink()


def file_name(text: str) -> str:
    """Any text as one harmless path component, which URL-decodes to the text."""
    return re.sub(r"[^\w-]", lambda match: quote(match[0], safe="").replace(".", "%2E"), text)


def numbers_in(folder: Path) -> list[int]:
    """Of the files or folders that are named by a number, in order. A copy such as `3.json.bak` adds none."""
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208
    return sorted({int(stem) for name in names if (stem := name.partition(".")[0]).isdecimal()})


def read_stored(path: Path, kind: type[Stored]) -> Stored:
    """A JSON file of the record, whose field `format` admits the versions that this release reads."""
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("format",):
            raise MothwatchError(f"{path} was written by a newer Mothwatch; upgrade to use it") from error
        raise MothwatchError(f"{path} is damaged; restore it from a backup") from error
