"""Model folders: a manifest, safetensors for the detector, encoder and head, and a card."""

import os
import shutil
import tempfile
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.vision.manifest import Manifest, Weights
from mothwatch.pipeline.vision.taxonomy import Taxon
from mothwatch.storage.new_folders import refuse_occupied

if TYPE_CHECKING:
    from mothwatch.pipeline.vision.model import Model
    from mothwatch.pipeline.vision.runtime import Backend

SHIPPED = Path(__file__).parent / "shipped_model"
MANIFEST = "model.json"
CARD = "README.md"
CURVES = "curves.html"
BACKBONE = "backbone"
TRAINED_ON = "trained_on.txt"
CACHE_VARIABLE = "MOTHWATCH_CACHE"


def model_folder(folder: Path | None = None) -> Path:
    return Path(folder).expanduser().resolve() if folder else SHIPPED


def read_manifest(folder: Path | None = None) -> Manifest:
    path = model_folder(folder) / MANIFEST
    if not path.is_file():
        raise MothwatchError(f"{path.parent} is not a model folder: it has no {MANIFEST}")
    try:
        return Manifest.model_validate_json(path.read_bytes())
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format",):
            raise MothwatchError(f"{path} was written by a newer Mothwatch; upgrade to use it") from error
        raise MothwatchError(f"{path}: {'.'.join(map(str, first['loc']))} {first['msg']}") from error


def model_taxa(folder: Path | None = None) -> tuple[Taxon, ...]:
    return read_manifest(folder).taxa


def trained_on(folder: Path | None = None) -> frozenset[str]:
    """The digests of the photos that the model learnt from."""
    path = model_folder(folder) / TRAINED_ON
    return frozenset(path.read_text("ascii").split()) if path.exists() else frozenset()


def backend_for(device: str) -> "Backend":
    from mothwatch.pipeline.vision.runtime import Backend, chosen_device

    return Backend(
        chosen_device(device), Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("mothwatch"))
    )


def load_model(folder: Path | None = None, device: str = "auto") -> "Model":
    """The model in `folder`, or the shipped one. Its networks load on first use and stay loaded."""
    manifest = read_manifest(folder)
    folder = model_folder(folder)
    versions = tuple(path.stat().st_mtime_ns for path in sorted(folder.glob("*.safetensors")))
    return _load(folder, manifest, backend_for(device), versions)


@lru_cache(maxsize=2)
def _load(folder: Path, manifest: Manifest, backend: "Backend", versions: tuple[int, ...]) -> "Model":
    from mothwatch.pipeline.vision.detector import DetectorBlueprint
    from mothwatch.pipeline.vision.encoder import EncoderBlueprint
    from mothwatch.pipeline.vision.head import Head
    from mothwatch.pipeline.vision.model import Model, detector_for, encoder_for

    head = Head.of(_weights(folder, "head"))
    if len(head.whole.means) != len(manifest.taxa):
        raise MothwatchError(
            f"{folder}: {MANIFEST} lists {len(manifest.taxa)} classes, unlike head.safetensors"
        )
    backbone = folder / BACKBONE if (folder / BACKBONE).is_dir() else None
    detector = detector_for(DetectorBlueprint(manifest.detector, _weights(folder, "detector")), backend)
    encoder = encoder_for(EncoderBlueprint(manifest.encoder, _weights(folder, "encoder"), backbone), backend)
    return Model(manifest, detector, encoder, head)


def _weights(folder: Path, part: str) -> Weights:
    path = folder / f"{part}.safetensors"
    try:
        return load_file(path)
    except (OSError, SafetensorError) as error:
        raise MothwatchError(f"{path} is missing or damaged: {error}") from error


def save_model(
    model: "Model", folder: Path, card: str, photo_digests: frozenset[str], curves_page: str | None = None
) -> None:
    """Write the folder whole or not at all."""
    refuse_occupied(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    parts = {
        "detector": model.detector.blueprint.weights,
        "encoder": model.encoder.blueprint.weights,
        "head": model.head.weights(),
    }
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "model")
        draft.mkdir()
        for part, weights in parts.items():
            (draft / f"{part}.safetensors").write_bytes(save(weights))
        (draft / MANIFEST).write_text(model.manifest.model_dump_json(indent=1) + "\n", "utf-8")
        (draft / CARD).write_text(card, "utf-8")
        (draft / TRAINED_ON).write_text("".join(f"{digest}\n" for digest in sorted(photo_digests)), "ascii")
        if curves_page:
            (draft / CURVES).write_text(curves_page, "utf-8")
        if backbone := model.encoder.blueprint.backbone_folder:
            shutil.copytree(backbone, draft / BACKBONE, ignore=shutil.ignore_patterns(".*"))
        if folder.exists():
            folder.rmdir()
        draft.rename(folder)
