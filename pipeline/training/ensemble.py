"""Five networks trained on stratified folds, whose probabilities are averaged."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch

from mothwatch.pipeline.training.classification import Classifier, Course
from mothwatch.pipeline.training.layer_heads import HeldOut
from mothwatch.pipeline.training.members import Crops, Method, Split, dealt, train_member
from mothwatch.pipeline.vision.encoder import EncoderBlueprint
from mothwatch.pipeline.vision.manifest import MemberSettings
from mothwatch.pipeline.vision.members import EnsembleEncoder, members_weights

BACKBONE, SMALL_BACKBONE = "tf_efficientnet_b6.aa_in1k", "efficientnet_b0.ra_in1k"
MEMBERS = 5
EPOCHS = 15


def doubling_cosines(epochs: int, step: int, steps: int) -> float:
    """Periods of 1, 2, 4 and so on epochs, as many as fit, stretched so that the last one ends in time."""
    periods = int(np.log2(epochs + 1))
    since_start = 1 + (2**periods - 1) * step / steps
    phase = since_start / 2 ** np.floor(np.log2(since_start)) - 1
    return float((1 + np.cos(np.pi * phase)) / 2)


def method_for(epochs: int) -> Method:
    return Method(epochs, 16, 5e-3, partial(torch.optim.SGD, momentum=0.9), partial(doubling_cosines, epochs))


def ensemble_splits(course: Course) -> tuple[Split, list[Split]]:
    """The third that is held out from all, and each member's share of the rest."""
    labels = course.labels
    places = dealt(labels, len(labels), course.seed)
    order = np.lexsort((places, labels))
    in_third = places[order] % 3 == 1
    rest = order[~in_third]
    folds = np.arange(len(rest)) % MEMBERS
    members = [Split(rest[folds != fold], rest[folds == fold]) for fold in range(MEMBERS)]
    return Split(rest, order[in_third]), members


def train_ensemble(course: Course, start: EncoderBlueprint, epochs: int) -> Classifier:
    (split, folds), crops = ensemble_splits(course), Crops(course.photos, start.settings.side)
    members = [
        train_member(
            replace(course, seed=course.seed * MEMBERS + number),
            start,
            crops,
            fold,
            method_for(epochs),
            f"Training member {number + 1} of {MEMBERS}",
        )
        for number, fold in enumerate(folds)
    ]
    weights = members_weights([member.weights for member in members])
    blueprint = replace(start, settings=MemberSettings.over(start.settings, parts=0), weights=weights)
    held_out = HeldOut.described(course, EnsembleEncoder(blueprint, course.backend), split.held_out)
    head, photos = held_out.head([member.layer for member in members], []), held_out.as_photographed
    together, *alone = (
        f"{np.mean(likeness.argmax(axis=1) == photos.labels):.1%}"
        for likeness in (head.likeness(photos.embeddings), *head.member_likeness(photos.embeddings))
    )
    note = (
        f"Top-1 on the held-out third, {len(photos.labels)} photos: {together}; "
        f"of the members alone: {', '.join(alone)}."
    )
    return replace(held_out.classifier(head), notes=(note,))
