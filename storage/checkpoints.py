"""A training's notes, kept beside the model's folder until that is written."""

import glob
import shutil
from pathlib import Path

from mothwatch.pipeline.training.journal import Journal
from mothwatch.storage.files import file_name, remove_drafts, write_whole

# Raise this when a training can no longer go on from the notes of an earlier release.
FORMAT = 2


class Checkpoints(Journal):
    def __init__(self, out: Path, fingerprint: str) -> None:
        """Only a training with the same `fingerprint`, of its settings and data, finds these notes again."""
        super().__init__()
        self._out = out.resolve()
        self.folder = self._out.with_name(f"{self._out.name}.unfinished-{FORMAT}-{fingerprint}")

    def of_any_training(self) -> list[Path]:
        return sorted(self._out.parent.glob(f"{glob.escape(self._out.name)}.unfinished-?-{'?' * 16}"))

    def recall(self, name: str) -> bytes | None:
        path = self.folder / file_name(name)
        return path.read_bytes() if path.exists() else None

    def keep(self, name: str, note: bytes) -> None:
        path = self.folder / file_name(name)
        remove_drafts(path)
        write_whole(path, note)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
