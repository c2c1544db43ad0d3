"""Top-1 on EU-Moths folds, as photographed and degraded, with and without parts.

    python -m benchmarks.classifier_accuracy EU_MOTHS [MODEL_1 MODEL_2 MODEL_3]

Fold 0 is scored with the shipped model. MODEL_n must have been trained without fold n. The degrading shares
no code with the training views.
"""

import io
import random
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from PIL import Image, ImageEnhance, ImageFilter

from mothwatch.pipeline.training.evaluation import evaluate_photos
from mothwatch.pipeline.training.photos import Photo
from mothwatch.pipeline.training.progress import unwatched
from mothwatch.storage.datasets import read_photos
from mothwatch.storage.models import load_model, trained_on


def degraded(photo: Photo) -> bytes:
    """Turned by any angle, shrunk to 70-260 px, blurred and recoloured."""
    chance, image = random.Random(photo.digest()), Image.open(io.BytesIO(photo.read())).convert("RGB")
    image = image.rotate(chance.uniform(0, 360), Image.Resampling.BICUBIC, fillcolor=image.getpixel((2, 2)))
    image.thumbnail((chance.randint(70, 260),) * 2)
    image = image.filter(ImageFilter.GaussianBlur(chance.uniform(0.3, 1.2)))
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = enhancer(image).enhance(chance.uniform(0.7, 1.3))
    red, green, blue = (chance.uniform(0.88, 1.12) for _ in range(3))
    buffer = io.BytesIO()
    image.convert("RGB", (red, 0, 0, 0, 0, green, 0, 0, 0, 0, blue, 0)).save(buffer, "JPEG", quality=80)
    return buffer.getvalue()


def main(eu_moths: Path, models: Annotated[list[Path] | None, typer.Argument()] = None) -> None:
    print("fold  photos     top-1  whole alone  parts alone")
    for fold, folder in enumerate([None, *(models or ())]):
        clean = read_photos(eu_moths, folds=[fold])
        if trained_on(folder) & {photo.digest() for photo in clean}:
            raise typer.BadParameter(f"{folder or 'the shipped model'} was trained on fold {fold}")
        worn = [replace(photo, read=partial(degraded, photo)) for photo in clean]
        for title, photos in (("clean", clean), ("degraded", worn)):
            scores = evaluate_photos(photos, load_model(folder), unwatched)
            shares = f"{scores.top1:7.2%} {scores.top1_without_parts:12.2%} {scores.top1_parts_alone:12.2%}"
            print(f"{fold:4}  {title:8} {shares}", flush=True)


if __name__ == "__main__":
    typer.run(main)
