"""The folder that holds all results: the record, and the DuckDB file derived from it."""

import os
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock
from pydantic import BaseModel, ValidationError

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.files import write_whole

FORMAT = 1
HOME_VARIABLE = "MOTHWATCH_HOME"


class Marker(BaseModel):
    format: int
    simulated: bool = False


@dataclass(frozen=True)
class Home:
    """Get one from `open_home` or `create_home`, which check its format."""

    path: Path
    simulated: bool = False

    @property
    def database(self) -> Path:
        return self.path / "mothwatch.duckdb"

    @property
    def marker(self) -> Path:
        return self.path / "mothwatch.json"

    @property
    def record(self) -> Path:
        """All that a backup needs, besides the marker."""
        return self.path / "record"

    @property
    def scratch(self) -> Path:
        """Locks and caches: safe to delete while nothing runs."""
        return self.path / "scratch"

    def require_results(self) -> None:
        if not self.marker.exists():
            raise MothwatchError(f"{self.path} holds no results")

    def lock(self, name: str) -> BaseFileLock:
        """A lock between processes and threads, which a killed holder gives up."""
        return FileLock(self.scratch / "locks" / f"{name}.lock")


def open_home(path: Path | None = None) -> Home:
    """The home at `path`, or else at MOTHWATCH_HOME. It need not exist, and nothing is written."""
    home = Home(Path(path or os.environ.get(HOME_VARIABLE) or "mothwatch-data").expanduser().resolve())
    if home.path.is_file():
        raise MothwatchError(f"{home.path} is a file; {HOME_VARIABLE} must name a folder")
    if not home.marker.exists():
        return home
    try:
        marker = Marker.model_validate_json(home.marker.read_bytes())
    except ValidationError as error:
        raise MothwatchError(f"{home.marker} is damaged; restore it from a backup") from error
    refuse_newer(marker.format, home.path)
    return Home(home.path, marker.simulated)


def create_home(path: Path | None = None, simulated: bool = False) -> Home:
    """Like `open_home`, for those who will write. `simulated` marks a new home, and refuses a real one."""
    home = open_home(path)
    if not home.marker.exists():
        write_whole(home.marker, Marker(format=FORMAT, simulated=simulated).model_dump_json().encode())
        return Home(home.path, simulated)
    if simulated and not home.simulated:
        raise MothwatchError(f"{home.path} holds real results, which must not be mixed with simulated ones")
    return home


def refuse_newer(found: int, where: Path) -> None:
    if found > FORMAT:
        raise MothwatchError(
            f"{where} was written by a newer Mothwatch, in format {found}, and this one reads up to "
            f"format {FORMAT}. Upgrade Mothwatch; nothing was changed."
        )
