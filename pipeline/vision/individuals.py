"""From a night's boxes to its insects: each followed, told apart from what is no moth, and named once."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit
from threadpoolctl import threadpool_limits

from mothwatch.pipeline.captures.pictures import decode
from mothwatch.pipeline.vision.best_views import best_views
from mothwatch.pipeline.vision.classifier import describe_insects, in_batches
from mothwatch.pipeline.vision.crops import crop_bounds
from mothwatch.pipeline.vision.findings import KINDS, DetectedFrame, Individual, Kind, Name, Track, View
from mothwatch.pipeline.vision.locality import Locality
from mothwatch.pipeline.vision.model import Model
from mothwatch.pipeline.vision.naming import Evidence, name_moth
from mothwatch.pipeline.vision.replacements import pieces
from mothwatch.pipeline.vision.taxonomy import UNNAMED
from mothwatch.pipeline.vision.tracking import link

# Below this probability the classifier is spared the crop.
PLAINLY_NO_MOTH = 0.02
# The classifier sees the crop at full size, so its word on the kind weighs more than the detector's.
DETECTOR_WEIGHT = 0.5
NEVER_CERTAIN = (0.005, 0.995)
SAME_INSECT = 0.4


@dataclass(frozen=True)
class Viewed:
    track: Track
    views: tuple[View, ...]

    def embeddings(self, model: Model) -> NDArray:
        current = (view.embedding for view in self.views if view.encoder == model.encoder.fingerprint)
        return np.array([embedding for embedding in current if embedding is not None])


def find_individuals(
    frames: Sequence[DetectedFrame],
    read: Callable[[str], bytes | None],
    model: Model,
    locality: Locality = Locality(),  # noqa: B008
    stored_views: Iterable[View] = (),
) -> list[Individual]:
    """`frames` are in time order. `read` gives a frame's file, or None where it has vanished."""
    tracks = [pieces(frames, track) for track in link(frames)]
    viewed = iter(
        view_tracks(frames, [piece for track in tracks for piece in track], read, model, stored_views)
    )
    insects = [insect for track in tracks for insect in _rejoined(list(islice(viewed, len(track))), model)]
    insects.sort(key=lambda insect: (insect.track.frames[0], insect.track.rows[0]))
    allowed = model.allowed_names(locality)
    # The last bits of a product depend on the number of threads, which differs on a cluster's workers.
    with threadpool_limits(1, "blas"):
        return [judge(frames, insect, model, allowed) for insect in insects]


def view_tracks(
    frames: Sequence[DetectedFrame],
    tracks: Sequence[Track],
    read: Callable[[str], bytes | None],
    model: Model,
    stored_views: Iterable[View] = (),
) -> list[Viewed]:
    """Each track with its best views, described wherever it may be a moth."""
    views = best_views(frames, tracks, read, stored_views)
    undescribed = [
        index
        for index, own in enumerate(views)
        if own
        and _detected_kinds(frames, tracks[index])[0] >= PLAINLY_NO_MOTH
        and not _is_described(own, model)
    ]
    described = in_batches(partial(_described, model), [views[i] for i in undescribed], model.encoder.batch)
    for index, own in zip(undescribed, described, strict=True):
        views[index] = own
    return [Viewed(track, tuple(own)) for track, own in zip(tracks, views, strict=True)]


def judge(
    frames: Sequence[DetectedFrame], insect: Viewed, model: Model, allowed: frozenset[str] | None
) -> Individual:
    """Its kind and, for a moth, its name."""
    embeddings = insect.embeddings(model)
    kind, moth_probability = judge_kind(_detected_kinds(frames, insect.track), embeddings, model)
    name = Name(UNNAMED, "order", moth_probability) if kind == "moth" else None
    if name and len(embeddings):
        x0, _, x1, _ = crop_bounds(insect.views[0].box)
        evidence = Evidence(model.head.likeness(embeddings).mean(axis=0), x1 - x0)
        name = name_moth(evidence, model.taxa, model.manifest.calibration, allowed, name.confidence)
    return Individual(_identifier(frames, insect.track), insect.track, kind, name, insect.views)


def judge_kind(detected: NDArray, embeddings: NDArray, model: Model) -> tuple[Kind, float]:
    """Detector and classifier settle the kind together. The number is the probability of a moth."""
    kinds, odds = detected, logit(detected[0].clip(*NEVER_CERTAIN))
    if len(embeddings) and (second_opinion := model.head.kind_probabilities(embeddings)) is not None:
        odds = DETECTOR_WEIGHT * odds + logit(second_opinion[0].clip(*NEVER_CERTAIN))
        kinds = detected + second_opinion
    return "moth" if odds > 0 else KINDS[1 + kinds[1:].argmax()], float(expit(odds))


def _rejoined(parts: Sequence[Viewed], model: Model) -> list[Viewed]:
    """One track's pieces, put together again unless the classifier too sees different insects in them."""
    insects = [parts[0]]
    for part in parts[1:]:
        earlier = insects[-1]
        first, second = earlier.embeddings(model), part.embeddings(model)
        if len(first) and len(second) and model.head.resemblance(first, second) < SAME_INSECT:
            insects.append(part)
            continue
        in_order = (earlier, part) if len(earlier.track.frames) >= len(part.track.frames) else (part, earlier)
        insects[-1] = Viewed(earlier.track.followed_by(part.track), in_order[0].views + in_order[1].views)
    return insects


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


def _described(model: Model, insects: Sequence[Sequence[View]]) -> list[list[View]]:
    crops = [[decode(view.jpeg).pixels for view in views] for views in insects]
    described = []
    for views, descriptions in zip(insects, describe_insects(crops, model), strict=True):
        marked = [
            replace(view, encoder=model.encoder.fingerprint, embedding=None, parts=()) for view in views
        ]
        for index, description in enumerate(descriptions):
            marked[index] = replace(marked[index], embedding=description.embedding, parts=description.parts)
        described.append(marked)
    return described
