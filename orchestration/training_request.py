"""What `mothwatch train` is asked for, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mothwatch.orchestration.model_options import Recipe
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.locality import Region
from mothwatch.pipeline.vision.model import Model


@dataclass(frozen=True)
class TrainingRequest:
    dataset: Path
    out: Path
    recipe: Recipe = "parts"
    base: Path | None = None
    backbone: str | None = None
    epochs: int | None = None
    last_layer: bool = False
    no_parts: bool = False
    seed: int = 0
    taxonomy: Path | None = None
    folds: tuple[int, ...] = ()
    least_photos: int | None = None
    most_photos: int = 400
    region: Region | None = None
    others: Path | None = None
    sheets: Path | None = None
    images: Path | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        if (self.last_layer or self.no_parts) and self.recipe != "inception-parts":
            raise MothwatchError("--last-layer and --no-parts go only with --recipe inception-parts")
        if self.backbone and self.recipe == "add-species":
            raise MothwatchError("--backbone does not go with add-species, which keeps the model's backbone")
        if self.dataset.is_file() and self.recipe not in ("parts", "detector", "ssd300"):
            raise MothwatchError(
                f"{self.dataset}: {self.recipe} needs a folder of photos, not a file of boxes"
            )

    @property
    def trains_detector(self) -> bool:
        return self.recipe in ("detector", "ssd300") or self.dataset.is_file()

    def backbone_or(self, default: str) -> tuple[str, Path | None]:
        """Its name, and its folder where it was given as one."""
        from mothwatch.pipeline.vision.backbones import backbone_name

        if self.backbone and (folder := Path(self.backbone).resolve()).is_dir():
            return backbone_name(folder), folder
        return (self.backbone or default).removeprefix("timm/"), None


@dataclass(frozen=True)
class Trained:
    model: Model
    summary: list[str]
    photo_digests: frozenset[str]
    left_out: Sequence[str] = ()
