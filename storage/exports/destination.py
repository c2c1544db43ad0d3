"""Where an export may go."""

from pathlib import Path

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.home import Home
from mothwatch.storage.trend_file import trend_file

SUFFIXES = {"csv": ".csv", "parquet": ".parquet", "darwin-core": ".zip"}
TELLING_SUFFIXES = {*SUFFIXES.values(), ".xlsx", ".xls", ".ods"}


def checked_destination(home: Home, out: Path, kind: str) -> Path:
    is_folder = kind not in SUFFIXES
    out = out.expanduser().resolve()
    if out.is_relative_to(home.record) or out in (home.database, home.marker, trend_file(home)):
        raise MothwatchError(f"{out} belongs to Mothwatch's own results; choose another place")
    if out.exists() and not (out.is_dir() if is_folder else out.is_file()):
        wanted = "folder" if is_folder else "file"
        raise MothwatchError(
            f"this format is written as a {wanted}, which {out} is not; give a {wanted}'s name"
        )
    if not is_folder and out.suffix.lower() in TELLING_SUFFIXES - {SUFFIXES[kind]}:
        raise MothwatchError(
            f"{kind} would not open under the name {out.name}; call it {out.stem}{SUFFIXES[kind]}"
        )
    return out
