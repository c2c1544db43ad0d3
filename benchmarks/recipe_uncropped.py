"""Top-1 on the uncropped scenes of fold 0, with and without a detector. Each scene gets one look.

    python -m benchmarks.recipe_uncropped DATA ON_SCENES ON_CROPS SSD_MODEL

DATA is from `benchmarks.recipe_data`. ON_SCENES and ON_CROPS were trained on its `uncropped` and `cropped`.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import typer

from mothwatch.pipeline.captures.pictures import decode, encode_jpeg
from mothwatch.pipeline.training.evaluation import evaluate_photos
from mothwatch.pipeline.training.photos import Photo
from mothwatch.pipeline.training.progress import unwatched
from mothwatch.pipeline.vision.crops import crops_from
from mothwatch.pipeline.vision.detector import Detector
from mothwatch.pipeline.vision.ssd import WINDOW
from mothwatch.storage.datasets import read_photos
from mothwatch.storage.models import load_model


def best_crop(scene: Photo, detector: Detector, side: int | None) -> bytes:
    """The whole scene where nothing is found."""
    picture = decode(scene.read(), detector.side)
    if not (found := detector.detect(picture, side)):
        return scene.read()
    box = found.boxes[(found.scores * found.kinds[:, 0]).argmax()]
    return encode_jpeg(crops_from(scene.read(), [tuple(box)], picture.width)[0])


def main(data: Path, on_scenes: Path, on_crops: Path, ssd_model: Path) -> None:
    default, of_scenes, of_crops = load_model(), load_model(on_scenes), load_model(on_crops)
    scenes = read_photos(data / "uncropped", default.taxa, folds=[0])

    def cropped_by(detector: Detector, side: int | None) -> list[Photo]:
        return [replace(scene, read=partial(best_crop, scene, detector, side)) for scene in scenes]

    rows = {
        "trained on scenes, no detector": (of_scenes, scenes),
        "trained on crops, no detector": (of_crops, scenes),
        "trained on crops, after SSD300": (of_crops, cropped_by(load_model(ssd_model).detector, WINDOW)),
        "trained on crops, true boxes": (of_crops, read_photos(data / "cropped", default.taxa, folds=[0])),
        "default model, no detector": (default, scenes),
        "default model, after its detector": (default, cropped_by(default.detector, None)),
    }
    for title, (model, photos) in rows.items():
        scores = evaluate_photos(photos, model, unwatched, one_look=True)
        print(f"{title:36}{scores.top1:7.1%} of {scores.photos}", flush=True)


if __name__ == "__main__":
    typer.run(main)
