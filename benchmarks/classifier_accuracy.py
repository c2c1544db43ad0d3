"""Top-1 on EU-Moths folds, as photographed and degraded, with and without parts.

    python -m benchmarks.classifier_accuracy EU_MOTHS [TWIN]

Fold 0 is scored with the shipped model. The others need TWIN, from `benchmarks.twin_model`: each gets the
encoder that never saw it, and a head fitted on the other three folds. The degrading shares no code with the
training views.
"""

import io
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image, ImageEnhance, ImageFilter

from mothwatch.pipeline.training.classification import Course
from mothwatch.pipeline.training.evaluation import evaluate_photos
from mothwatch.pipeline.training.heads import fit_head
from mothwatch.pipeline.training.photos import Photo
from mothwatch.pipeline.training.progress import unwatched
from mothwatch.pipeline.vision.model import Model
from mothwatch.storage.datasets import read_photos
from mothwatch.storage.models import backend_for, load_model, trained_on

SHIPPED_VIEWS, TWIN_VIEWS = 5, 4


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


def models_without(
    folds: Sequence[int], model: Model, views: int, eu_moths: Path
) -> Iterator[tuple[int, Model]]:
    """For each of `folds`, the model's encoder under a head of all classes from the other folds."""
    course = Course(read_photos(eu_moths), backend_for("auto"), unwatched, views)
    features = course.describe(model.encoder, course.subjects())
    manifest = model.manifest.changed(taxa=course.taxa)
    for fold in folds:
        scored = {photo.name for photo in read_photos(eu_moths, folds=[fold])}
        usable = np.array([photo.name not in scored for photo in course.photos])
        head = fit_head(features[usable[features.subjects]], len(course.taxa))
        yield fold, replace(model, manifest=manifest, head=head)


def top1(title: str, photos: Sequence[Photo], model: Model) -> tuple[float, ...]:
    scores = evaluate_photos(photos, model, unwatched)
    return shown(title, scores.top1, scores.top1_without_parts, scores.top1_parts_alone)


def shown(title: str, *shares: float) -> tuple[float, ...]:
    print(f"{title:18}", *(f"{share:12.2%}" for share in shares), flush=True)
    return shares


def refuse_seen(folder: Path | None, photos: Sequence[Photo]) -> None:
    if trained_on(folder) & {photo.digest() for photo in photos}:
        raise typer.BadParameter(f"{folder or 'the shipped model'} was trained on photos that it is to score")


def main(eu_moths: Path, twin: Annotated[Path | None, typer.Argument()] = None) -> None:
    print(" " * 18, *(f"{title:>12}" for title in ("top-1", "whole alone", "parts alone")))
    shipped, clean = load_model(), read_photos(eu_moths, folds=[0])
    refuse_seen(None, clean)
    top1("fold 0, degraded", [replace(photo, read=partial(degraded, photo)) for photo in clean], shipped)
    rows = [top1("fold 0", clean, shipped)]
    if twin:
        refuse_seen(twin, read_photos(eu_moths, folds=[2, 3]))
        others = chain(
            models_without([1], shipped, SHIPPED_VIEWS, eu_moths),
            models_without([2, 3], load_model(twin), TWIN_VIEWS, eu_moths),
        )
        rows += [top1(f"fold {fold}", read_photos(eu_moths, folds=[fold]), model) for fold, model in others]
        shown("mean", *np.mean(rows, axis=0))


if __name__ == "__main__":
    typer.run(main)
