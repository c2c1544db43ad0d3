"""Scores a model on labelled photos, seeing them exactly as `run` sees crops."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from sklearn.metrics import precision_recall_fscore_support

from mothwatch.pipeline.threads import on_every_core
from mothwatch.pipeline.training.box_scores import Share
from mothwatch.pipeline.training.photos import Photo
from mothwatch.pipeline.training.progress import Progress
from mothwatch.pipeline.vision.classifier import describe_insects
from mothwatch.pipeline.vision.findings import Name
from mothwatch.pipeline.vision.model import Model
from mothwatch.pipeline.vision.naming import Evidence, name_moth
from mothwatch.pipeline.vision.taxonomy import UNNAMED, Taxon

WORST = 10
CONFIDENCE_EDGES = (0.8, 0.85, 0.9, 0.95, 0.98)
PROBABILITY_EDGES = (0.3, 0.5, 0.7, 0.8, 0.9, 0.97)


class SpeciesScore(BaseModel):
    taxon: str
    photos: int
    precision: float
    recall: float
    f1: float


class Confusion(BaseModel):
    true: str
    predicted: str
    photos: int


class CalibrationBin(BaseModel):
    stated: float
    right: float
    photos: int


class Evaluation(BaseModel):
    """Shares are fractions. All but the last five figures come before rejection and roll-up."""

    model: str
    photos: int
    top1: float
    top3: float
    top5: float
    balanced_top1: float
    balanced_top3: float
    balanced_top5: float
    macro_f1: float
    top1_without_parts: float
    top1_parts_alone: float | None
    top1_members: list[float]
    """Of each member of an ensemble alone."""
    errors_within_genus: Share
    species: list[SpeciesScore]
    worst_species: list[str]
    confusion: list[Confusion]
    probability_calibration: list[CalibrationBin]
    confidence_calibration: list[CalibrationBin]
    named_to_species: Share
    named_right: Share
    named_wrong: Share
    false_names: Share
    """Photos of classes that the model lacks which got a species name all the same."""
    notes: list[str] = []


@dataclass(frozen=True)
class _Seen:
    truth: Taxon
    whole: NDArray
    parts: NDArray
    members: list[int]
    name: Name


def evaluate_photos(
    photos: Sequence[Photo], model: Model, progress: Progress, one_look: bool = False
) -> Evaluation:
    """`one_look` forgoes the second, turned look at a doubtful moth, as published figures do."""
    size = model.encoder.batch
    batches = [photos[start : start + size] for start in range(0, len(photos), size)]
    jobs = on_every_core(partial(_see, model, one_look), batches)
    seen = [one for batch in progress(jobs, "Naming photos", len(batches)) for one in batch]
    labels = {taxon.name: label for label, taxon in enumerate(model.taxa)}
    known = [one for one in seen if one.truth.name in labels]
    outside = [one for one in seen if one.truth.name not in labels]
    truth = np.array([labels[one.truth.name] for one in known])
    whole, parts = np.array([one.whole for one in known]), np.array([one.parts for one in known])
    ranking = np.argsort(-(whole + parts), axis=1, kind="stable")
    best = ranking[:, 0]
    within = {depth: (ranking[:, :depth] == truth[:, None]).any(axis=1) for depth in (1, 3, 5)}
    balance = 1 / np.bincount(truth)[truth]
    species = _species_scores(truth, best, model.taxa)
    pairs = [(model.taxa[true], model.taxa[predicted]) for true, predicted in zip(truth, best, strict=True)]
    errors = [(true, predicted) for true, predicted in pairs if true != predicted]
    named = [one for one in seen if one.name.taxon != UNNAMED]
    return Evaluation(
        model=model.name,
        photos=len(known),
        **{f"top{depth}": hits.mean() for depth, hits in within.items()},
        **{f"balanced_top{depth}": np.average(hits, weights=balance) for depth, hits in within.items()},
        macro_f1=float(np.mean([score.f1 for score in species])),
        top1_without_parts=np.mean(whole.argmax(axis=1) == truth),
        top1_parts_alone=np.mean(parts.argmax(axis=1) == truth) if model.head.has_parts else None,
        top1_members=np.mean(np.array([one.members for one in known]) == truth[:, None], axis=0).tolist(),
        errors_within_genus=Share.among(bool(a.genus) and a.genus == b.genus for a, b in errors),
        species=species,
        worst_species=[one.taxon for one in sorted(species, key=lambda one: one.f1)[:WORST] if one.f1 < 1],
        confusion=[
            Confusion(true=true.name, predicted=predicted.name, photos=count)
            for (true, predicted), count in Counter(pairs).items()
        ],
        probability_calibration=_bins(
            [one.name.candidates[0].probability for one in known], within[1].tolist(), PROBABILITY_EDGES
        ),
        confidence_calibration=_bins(
            [one.name.confidence for one in named], [_is_right(one) for one in named], CONFIDENCE_EDGES
        ),
        named_to_species=Share.among(one.name.taxon == one.truth.name for one in known),
        named_right=Share.among(_is_right(one) for one in known),
        named_wrong=Share.among(one.name.taxon != UNNAMED and not _is_right(one) for one in known),
        false_names=Share.among(one.name.rank in ("species", "complex") for one in outside),
    )


def _see(model: Model, one_look: bool, photos: Sequence[Photo]) -> list[_Seen]:
    crops, seen = [photo.pixels() for photo in photos], []
    if one_look:
        descriptions = model.encoder.describe(crops)
    else:
        descriptions = [looks[0] for looks in describe_insects([[crop] for crop in crops], model)]
    for photo, crop, description in zip(photos, crops, descriptions, strict=True):
        members = [int(own.argmax()) for own in model.head.member_likeness(description.embedding[None])]
        (whole,), (parts,) = model.head.branch_likeness(description.embedding[None])
        evidence = Evidence((whole + parts) / 2, max(crop.shape))
        seen.append(
            _Seen(
                photo.taxon,
                whole,
                parts,
                members,
                name_moth(evidence, model.taxa, model.manifest.calibration),
            )
        )
    return seen


def _is_right(seen: _Seen) -> bool:
    return seen.name.taxon in (seen.truth.name, seen.truth.genus, seen.truth.family)


def _species_scores(truth: NDArray, best: NDArray, taxa: Sequence[Taxon]) -> list[SpeciesScore]:
    present = np.unique(truth)
    rows = zip(
        present, *precision_recall_fscore_support(truth, best, labels=present, zero_division=0), strict=True
    )
    return [
        SpeciesScore(taxon=taxa[label].name, photos=photos, precision=precision, recall=recall, f1=f1)
        for label, precision, recall, f1, photos in rows
    ]


def _bins(stated: Sequence[float], right: Sequence[bool], edges: Sequence[float]) -> list[CalibrationBin]:
    places = np.digitize(stated, edges)
    return [
        CalibrationBin(
            stated=float(np.mean(stated, where=places == place)),
            right=float(np.mean(right, where=places == place)),
            photos=np.sum(places == place),
        )
        for place in np.unique(places)
    ]
