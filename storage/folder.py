"""A folder as a source of frames."""

import os
from collections.abc import Iterator
from pathlib import Path

from mothwatch.pipeline.captures.names import is_frame_name, may_hold_frames
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.sources import SourceFile, SourceUnavailable


class Folder:
    requests_in_flight = 1

    def __init__(self, address: str) -> None:
        self.root = Path(address).expanduser().resolve()
        self.address = str(self.root)
        self.name = self.root.name or "station"

    def entries(self, folder: str = "") -> tuple[list[str], list[SourceFile]]:
        found = self._scan(folder)
        files = (_described(entry, folder) for entry in found if entry.is_file())
        folders = [_in_utf8(entry.name, entry.path) for entry in found if entry.is_dir()]
        return folders, list(filter(None, files))

    def frames(self, folder: str = "", after: str = "") -> Iterator[SourceFile]:
        return self._walk(folder, after.removeprefix(f"{folder}/").split("/"), set())

    def _walk(self, folder: str, after: list[str], visited: set[Path]) -> Iterator[SourceFile]:
        # Links to other disks are followed, but only once, since they may form a loop.
        if (real := (self.root / folder).resolve()) in visited:
            return
        visited.add(real)
        start = after[0] if after else ""
        for entry in self._scan(folder, start):
            if entry.is_dir():
                if may_hold_frames(name := _in_utf8(entry.name, entry.path)):
                    yield from self._walk(_joined(folder, name), after[1:] if name == start else [], visited)
            elif entry.name > start and is_frame_name(entry.name) and entry.is_file():
                _in_utf8(entry.name, entry.path)
                if file := _described(entry, folder):
                    yield file

    def _scan(self, folder: str, start: str = "") -> list[os.DirEntry[str]]:
        self._check_root()
        try:
            with os.scandir(self.root / folder) as found:
                return sorted((entry for entry in found if entry.name >= start), key=lambda entry: entry.name)
        except FileNotFoundError:
            self._check_root()
            return []
        except OSError as error:
            raise MothwatchError(f"cannot list {self.root / folder}: {error.strerror}") from error

    def read(self, key: str, limit: int | None = None) -> bytes | None:
        try:
            with (self.root / key).open("rb") as file:
                return file.read(limit or -1)
        except (FileNotFoundError, NotADirectoryError):
            self._check_root()
            return None
        except OSError as error:
            raise MothwatchError(f"cannot read {self.root / key}: {error.strerror}") from error

    def _check_root(self) -> None:
        if not self.root.is_dir():
            cause = "is a file, not a folder of frames" if self.root.exists() else "does not exist"
            raise SourceUnavailable(f"{self.root} {cause}")


def _joined(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def _described(entry: os.DirEntry[str], folder: str) -> SourceFile | None:
    try:
        status = entry.stat()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise MothwatchError(f"cannot read {entry.path}: {error.strerror}") from error
    return SourceFile(_joined(folder, entry.name), status.st_size, str(status.st_mtime_ns))


def _in_utf8(name: str, path: str) -> str:
    try:
        name.encode()
    except UnicodeEncodeError:
        raise MothwatchError(f"{path!a}: the name is not UTF-8; rename it") from None
    return name
