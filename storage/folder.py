"""A folder as a source of frames."""

import os
from collections.abc import Iterator
from pathlib import Path

from mothwatch.pipeline.captures.names import base_name, is_frame_name, may_hold_frames
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.sources import SourceFile, SourceUnavailable


class Folder:
    requests_in_flight = 1

    def __init__(self, address: str) -> None:
        self.root = Path(address).expanduser().resolve()
        self.address = str(self.root)
        self.name = self.root.name or "station"

    def entries(self, folder: str = "") -> tuple[list[str], list[SourceFile]]:
        self._check_root()
        folders, files = [], []
        try:
            with os.scandir(self.root / folder) as found:
                for entry in found:
                    if entry.is_dir():
                        folders.append(_in_utf8(entry.name, entry.path))
                    elif entry.is_file() and (file := _described(entry, folder)):
                        files.append(file)
        except FileNotFoundError:
            self._check_root()
        except OSError as error:
            raise MothwatchError(f"cannot list {self.root / folder}: {error.strerror}") from error
        return folders, files

    def frames(self, folder: str = "") -> Iterator[SourceFile]:
        waiting, visited = [folder], set()
        while waiting:
            current = waiting.pop()
            # Links to other disks are followed, but only once, since they may form a loop.
            if (real := (self.root / current).resolve()) in visited:
                continue
            visited.add(real)
            folders, files = self.entries(current)
            waiting += [_joined(current, name) for name in sorted(folders)[::-1] if may_hold_frames(name)]
            for file in files:
                if is_frame_name(name := base_name(file.key)) and _in_utf8(name, f"{self.root}/{file.key}"):
                    yield file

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
    return SourceFile(_joined(folder, entry.name), status.st_size, str(status.st_mtime_ns))


def _in_utf8(name: str, path: str) -> str:
    try:
        name.encode()
    except UnicodeEncodeError:
        raise MothwatchError(f"{path!a}: the name is not UTF-8; rename it") from None
    return name
