"""Trains the shipped recipe with another fold of EU-Moths held out, for `benchmarks.classifier_accuracy`.

    python -m benchmarks.train_fold EU_MOTHS OTHER_INSECTS FOLD OUT

It skips the calibrating rehearsal, which does not bear on top-1, and borrows the shipped calibration.
"""

from dataclasses import replace
from pathlib import Path

import typer

from mothwatch.orchestration.model_options import with_progress_bar
from mothwatch.orchestration.training import ADAPTING_EPOCHS
from mothwatch.pipeline.training.classification import Course, adapt_and_fit, loaded, new_encoder
from mothwatch.pipeline.vision.crops import LARGEST_CROP
from mothwatch.pipeline.vision.manifest import EncoderSettings
from mothwatch.storage.datasets import read_photos, read_pictures
from mothwatch.storage.models import backend_for, load_model, save_model


def main(eu_moths: Path, other_insects: Path, fold: int, out: Path) -> None:
    shipped = load_model()
    photos = read_photos(eu_moths, folds={0, 1, 2, 3} - {fold})
    course = Course(photos, backend_for("auto"), with_progress_bar)
    start = new_encoder(course, EncoderSettings().backbone, None)
    others = read_pictures(other_insects, LARGEST_CROP)
    encoder, head = adapt_and_fit(course, start, loaded(course.subjects()), others, ADAPTING_EPOCHS)
    manifest = shipped.manifest.model_copy(update={"taxa": course.taxa, "encoder": start.settings})
    model = replace(shipped, manifest=manifest, encoder=encoder, head=head)
    save_model(model, out, f"Fold {fold} held out.\n", frozenset(photo.digest() for photo in photos))


if __name__ == "__main__":
    typer.run(main)
