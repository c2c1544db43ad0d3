"""What `mothwatch evaluate` does, for photos and for boxed frames."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.training.box_scores import BoxScores, CountedMoths, score_boxes
from mothwatch.pipeline.training.evaluation import Evaluation, evaluate_photos
from mothwatch.pipeline.training.progress import Progress
from mothwatch.storage.datasets import read_photos
from mothwatch.storage.identifying import identify
from mothwatch.storage.labelled_boxes import read_boxed_frames
from mothwatch.storage.models import load_model, trained_on


def evaluate_dataset(
    dataset: Path,
    folder: Path | None,
    device: str,
    taxonomy: Path | None,
    folds: Collection[int],
    one_look: bool,
    progress: Progress,
) -> Evaluation:
    """Photos that the model was trained on are left out, unless there are no others."""
    model, learnt = load_model(folder, device), trained_on(folder)
    photos = read_photos(dataset, model.taxa, taxonomy, folds)
    names = {taxon.name for taxon in model.taxa}
    if not any(photo.taxon.name in names for photo in photos):
        raise MothwatchError(f"{dataset}: the model {model.name} knows none of its classes")
    notes = []
    unseen = [photo for photo in photos if photo.digest() not in learnt]
    if not any(photo.taxon.name in names for photo in unseen):
        notes.append("The model was trained on these photos, so the figures say nothing about new ones.")
    elif len(unseen) < len(photos):
        notes.append(f"Left out {len(photos) - len(unseen)} photos that the model was trained on.")
        photos = unseen
    if outside := sorted({photo.taxon.name for photo in photos} - names):
        notes.append(f"Unknown to the model, and scored only for false names: {', '.join(outside)}.")
    return evaluate_photos(photos, model, progress, one_look).model_copy(update={"notes": notes})


def evaluate_boxes(
    labels: Path, images: Path | None, folder: Path | None, device: str, progress: Progress
) -> BoxScores:
    frames, pairs = read_boxed_frames(labels, images), []
    for frame in progress(frames, "Searching frames", len(frames)):
        found = identify(frame.name, folder, device, portrait=False)
        moths = [finding for finding in found.findings if finding.name]
        boxes, scores = (
            np.reshape([moth.box for moth in moths], (-1, 4)),
            np.array([moth.score for moth in moths]),
        )
        pairs.append(
            (frame, CountedMoths(boxes, scores, [moth.name for moth in moths if moth.name], found.width))
        )
    return score_boxes(pairs)
