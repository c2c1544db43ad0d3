"""Models, simulations and backups get folders of their own, so that they replace or mix with nothing."""

from pathlib import Path

from mothwatch.pipeline.errors import MothwatchError


def refuse_occupied(folder: Path) -> None:
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise MothwatchError(f"{folder} is not empty; name a new folder")
