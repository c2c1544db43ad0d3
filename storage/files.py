"""Files that appear whole or not at all."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from mothwatch.pipeline.errors import MothwatchError

UNFINISHED = ".unfinished"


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
        draft.replace(path)
    except OSError as error:
        raise MothwatchError(f"could not write {path}: {error.strerror or error}") from error
    finally:
        if draft.exists():
            draft.unlink()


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
