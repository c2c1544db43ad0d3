"""From a night's boxes to its insects: each followed, told apart from what is no moth, and named once."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.captures.pictures import decode
from mothwatch.pipeline.vision.best_views import best_views
from mothwatch.pipeline.vision.classifier import describe_insects, evidence_from, in_batches
from mothwatch.pipeline.vision.crops import crop_bounds
from mothwatch.pipeline.vision.findings import KINDS, DetectedFrame, Individual, Kind, Name, Track, View
from mothwatch.pipeline.vision.locality import Locality
from mothwatch.pipeline.vision.model import Model
from mothwatch.pipeline.vision.naming import name_moth
from mothwatch.pipeline.vision.taxonomy import UNNAMED
from mothwatch.pipeline.vision.tracking import link

# Below this probability the classifier is spared the crop.
PLAINLY_NO_MOTH = 0.04
KIND_DOUBT = 0.01


def find_individuals(
    frames: Sequence[DetectedFrame],
    read: Callable[[str], bytes | None],
    model: Model,
    locality: Locality = Locality(),  # noqa: B008
    stored_views: Iterable[View] = (),
) -> list[Individual]:
    """`frames` are in time order. `read` gives a frame's file, or None where it has vanished."""
    return identify_tracks(frames, link(frames), read, model, locality, stored_views)


def identify_tracks(
    frames: Sequence[DetectedFrame],
    tracks: Sequence[Track],
    read: Callable[[str], bytes | None],
    model: Model,
    locality: Locality,
    stored_views: Iterable[View] = (),
) -> list[Individual]:
    kinds = [_detected_kinds(frames, track) for track in tracks]
    views = best_views(frames, tracks, read, stored_views)
    undescribed = [
        index
        for index, own in enumerate(views)
        if own and kinds[index][0] >= PLAINLY_NO_MOTH and not _is_described(own, model)
    ]
    described = in_batches(
        partial(_described, model), [views[index] for index in undescribed], model.encoder.batch
    )
    for index, own in zip(undescribed, described, strict=True):
        views[index] = own
    allowed = model.allowed_names(locality)
    individuals = []
    for track, detected, own in zip(tracks, kinds, views, strict=True):
        kind, name = _judged(detected, own, model, allowed)
        individuals.append(Individual(_identifier(frames, track), track, kind, name, tuple(own)))
    return individuals


def _identifier(frames: Sequence[DetectedFrame], track: Track) -> str:
    frame = frames[track.frames[0]]
    anchor = f"{frame.key} {frame.detections.boxes[track.rows[0]].astype(int).tolist()}"
    # The letter keeps spreadsheets from reading an id as a number.
    return "m" + hashlib.sha256(anchor.encode()).hexdigest()[:15]


def _detected_kinds(frames: Sequence[DetectedFrame], track: Track) -> NDArray:
    boxes = [(frames[frame].detections, row) for frame, row in zip(track.frames, track.rows, strict=True)]
    return np.average([own.kinds[row] for own, row in boxes], 0, [own.scores[row] for own, row in boxes])


def _is_described(views: Sequence[View], model: Model) -> bool:
    return views[0].embedding is not None and all(view.encoder == model.encoder.fingerprint for view in views)


def _described(model: Model, insects: Sequence[Sequence[View]]) -> Iterable[list[View]]:
    crops = [[decode(view.jpeg).pixels for view in views] for views in insects]
    for views, descriptions in zip(insects, describe_insects(crops, model), strict=True):
        marked = [
            replace(view, encoder=model.encoder.fingerprint, embedding=None, parts=()) for view in views
        ]
        for index, description in enumerate(descriptions):
            marked[index] = replace(marked[index], embedding=description.embedding, parts=description.parts)
        yield marked


def _judged(
    kinds: NDArray, views: Sequence[View], model: Model, allowed: frozenset[str] | None
) -> tuple[Kind, Name | None]:
    current = [view for view in views if view.encoder == model.encoder.fingerprint]
    embeddings = np.array([view.embedding for view in current if view.embedding is not None])
    if len(embeddings) and (second_opinion := model.head.kind_probabilities(embeddings)) is not None:
        kinds = (kinds + KIND_DOUBT) * (second_opinion + KIND_DOUBT)
        kinds /= kinds.sum()
    if (kind := KINDS[kinds.argmax()]) != "moth":
        return kind, None
    if not len(embeddings):
        return kind, Name(UNNAMED, "order", float(kinds[0]))
    x0, _, x1, _ = crop_bounds(views[0].box)
    evidence = evidence_from(embeddings, x1 - x0, model)
    return kind, name_moth(evidence, model.taxa, model.manifest.calibration, allowed, float(kinds[0]))
