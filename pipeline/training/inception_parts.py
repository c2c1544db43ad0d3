"""The part-based classifier of Korsch, Bodesheim and Denzler (2021).

Its loss is the mean of two cross-entropies whose networks share no weight, so the two are trained in turn,
and the first can find the parts for the second.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.svm import LinearSVC

from mothwatch.pipeline.training.classification import Classifier, Course
from mothwatch.pipeline.training.layer_heads import HeldOut
from mothwatch.pipeline.training.members import Cached, Crops, Method, Split, dealt, train_layer, train_member
from mothwatch.pipeline.vision.encoder import Encoder, EncoderBlueprint
from mothwatch.pipeline.vision.manifest import MemberSettings, Weights
from mothwatch.pipeline.vision.members import SELECTOR, EnsembleEncoder, SaliencyEncoder, members_weights

BACKBONE = "inception_v3.tv_in1k"
PARTS = 4
HELD_OUT_STEP = 6
SPARSITY = 0.1
SELECTOR_PHOTOS_PER_CLASS = 10
CACHED_VIEW_BUDGET, MOST_CACHED_VIEWS = 3000, 4
PHOTOS_PER_NOTE = 16


def _tenth_after_each_third(step: int, steps: int) -> float:
    return 0.1 ** (3 * step // steps)


METHOD = Method(
    epochs=60,
    batch=16,
    rate=1e-4,
    optimiser=partial(torch.optim.RMSprop, alpha=0.9, weight_decay=5e-4),
    pace=_tenth_after_each_third,
    label_smoothing=0.1,
)


def train_whole_networks(course: Course, start: EncoderBlueprint, method: Method, parts: int) -> Classifier:
    split, crops = _split(course), Crops(course.photos, start.settings.side)
    whole = train_member(course, start, crops, split, method, "Training on whole moths")
    encoder, part_layers = _encoder(course, start, members_weights([whole.weights]), split, parts), []
    if isinstance(encoder, SaliencyEncoder):
        locate = partial(_boxes, encoder, crops)
        boxes = _by_photo(course, "Finding parts", locate, np.arange(len(course.photos)), encoder.batch)
        second = train_member(course, start, replace(crops, boxes=boxes), split, method, "Training on parts")
        weights = encoder.blueprint.weights | members_weights([whole.weights, second.weights])
        encoder = SaliencyEncoder(replace(encoder.blueprint, weights=weights), course.backend)
        part_layers = [second.layer]
    held_out = HeldOut.described(course, encoder, split.held_out)
    return held_out.classifier(held_out.head([whole.layer], part_layers))


def train_last_layers(course: Course, start: EncoderBlueprint, method: Method, parts: int) -> Classifier:
    """On cached features a second training is cheap, so the photos held out for calibration are used too."""
    split, everything = _split(course), np.arange(len(course.photos))
    encoder = _encoder(course, start, {}, split, parts)
    affordable = method.epochs if course.backend.device == "cuda" else CACHED_VIEW_BUDGET // len(everything)
    views = range(int(np.clip(min(affordable, method.epochs), 2, MOST_CACHED_VIEWS)))
    features = np.stack([_embeddings(course, encoder, everything, view) for view in views], axis=1)
    held_out = HeldOut.described(course, encoder, split.held_out)
    branches = np.split(features, [held_out.features.whole_length], axis=2)

    def layers(split: Split, verb: str) -> list[list[NDArray]]:
        return [
            [train_layer(course, Cached(own), split, method, f"{verb} the layer for {name}")]
            if own.size
            else []
            for own, name in zip(branches, ("whole moths", "parts"), strict=True)
        ]

    rehearsal = held_out.head(*layers(split, "Rehearsing"))
    final = held_out.head(*layers(Split(everything, everything[:0]), "Training"))
    assert rehearsal.layers and final.layers
    # Having seen the held-out photos, the final layers would find too large a scale in them.
    head = replace(final, layers=replace(final.layers, scale=rehearsal.layers.scale))
    return replace(held_out.classifier(rehearsal), head=head)


def sparse_selector(features: NDArray, labels: NDArray) -> NDArray:
    """An L1-regularised linear classifier, as a map from features and a one to the classes' scores."""
    features = features.astype(np.float64)
    origin = features.mean(axis=0)
    spread = (features - origin).std()
    fitted = LinearSVC(penalty="l1", C=SPARSITY, tol=0.01, intercept_scaling=10, random_state=0)
    weights = fitted.fit((features - origin) / spread, labels).coef_.T / spread
    selector = np.vstack([weights, fitted.intercept_ - origin @ weights])
    return np.ascontiguousarray(np.hstack([-selector, selector]) if weights.shape[1] == 1 else selector, "f4")


def _split(course: Course) -> Split:
    held_out = dealt(course.labels, HELD_OUT_STEP, course.seed) == 0
    return Split(np.flatnonzero(~held_out), np.flatnonzero(held_out))


def _encoder(course: Course, start: EncoderBlueprint, weights: Weights, split: Split, parts: int) -> Encoder:
    def blueprint(parts: int, weights: Weights) -> EncoderBlueprint:
        return replace(start, settings=MemberSettings.over(start.settings, parts), weights=weights)

    plain = EnsembleEncoder(blueprint(0, weights), course.backend)
    if not parts:
        return plain
    labels = course.labels
    places = dealt(labels[split.fitted], len(labels), course.seed)
    photos = split.fitted[places < SELECTOR_PHOTOS_PER_CLASS]
    features = _embeddings(course, plain, photos, 0)
    selector = course.journal.once("Selecting features", partial(sparse_selector, features, labels[photos]))
    return SaliencyEncoder(blueprint(parts, weights | {SELECTOR: selector}), course.backend)


def _embeddings(course: Course, encoder: Encoder, photos: NDArray, view: int) -> NDArray:
    crops = Crops(course.photos, encoder.side)

    def describe(batch: NDArray) -> NDArray:
        rngs = (np.random.default_rng([course.seed, photo, view]) if view else None for photo in batch)
        squares = [crops(photo, rng)[0] for photo, rng in zip(batch, rngs, strict=True)]
        return np.array([description.embedding for description in encoder.describe(squares)])

    title = f"Describing {'parts' if encoder.blueprint.settings.parts else 'photos'}, view {view + 1}"
    return _by_photo(course, title, describe, photos, encoder.batch)


def _boxes(encoder: SaliencyEncoder, crops: Crops, photos: NDArray) -> NDArray:
    """A moth with fewer parts repeats some, since a batch needs the same number of each."""
    found = encoder.locate(np.concatenate([crops(photo, None) for photo in photos]))[1]
    return np.array([np.resize(boxes, (encoder.blueprint.settings.parts, 4)) for boxes in found])


def _by_photo(
    course: Course, title: str, compute: Callable[[NDArray], NDArray], photos: NDArray, batch: int
) -> NDArray:
    """One row for each photo, noted in the journal as the work goes."""

    def rows(chunk: NDArray) -> NDArray:
        return np.concatenate([compute(chunk[at : at + batch]) for at in range(0, len(chunk), batch)])

    chunks = np.array_split(photos, -(-len(photos) // PHOTOS_PER_NOTE))
    done = (course.journal.once(title, partial(rows, chunk)) for chunk in chunks)
    return np.concatenate(list(course.progress(done, title, len(chunks))))
