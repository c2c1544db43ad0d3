"""Trains a twin of the shipped classifier on what that one's encoder never saw: EU-Moths folds 0 and 1.

    python -m benchmarks.twin_model EU_MOTHS OTHER_INSECTS OUT

It lets folds 2 and 3 be scored, and it lacks 50 classes, which can then be taught. It takes about 40
minutes on one core, and has a fifth of the shipped encoder's training. Calibration is the shipped model's.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from mothwatch.orchestration.model_options import with_progress_bar
from mothwatch.pipeline.training.cards import model_card
from mothwatch.pipeline.training.classification import Course, adapt_and_fit, loaded, new_encoder
from mothwatch.pipeline.vision.crops import LARGEST_CROP
from mothwatch.storage.datasets import read_photos, read_pictures
from mothwatch.storage.models import backend_for, load_model, save_model

FOLDS, CLASSES, EPOCHS, VIEWS = (0, 1), 150, 8, 4


def main(eu_moths: Path, other_insects: Path, out: Path) -> None:
    shipped = load_model()
    kept = np.random.default_rng(0).permutation(sorted(taxon.label for taxon in shipped.taxa))[:CLASSES]
    photos = [photo for photo in read_photos(eu_moths, folds=FOLDS) if photo.taxon.label in kept]
    course = Course(photos, backend_for("auto"), with_progress_bar, VIEWS)
    start = new_encoder(course, shipped.manifest.encoder.backbone, None)
    others = read_pictures(other_insects, LARGEST_CROP)
    encoder, head = adapt_and_fit(course, start, loaded(course.subjects()), others, EPOCHS)
    manifest = shipped.manifest.changed(name=out.name, taxa=course.taxa)
    twin = replace(shipped, manifest=manifest, encoder=encoder, head=head)
    card = model_card(twin, [f"Adapted on EU-Moths folds 0 and 1 of {CLASSES} classes."], [])
    save_model(twin, out, card, frozenset(photo.digest() for photo in photos))


if __name__ == "__main__":
    typer.run(main)
