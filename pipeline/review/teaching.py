"""A model that has learnt from reviewers' examples. Only the head's class vectors change."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.population.survey import lineage
from mothwatch.pipeline.review.comparison import Comparison, Outcome, Score, TaxonScores
from mothwatch.pipeline.review.grouping import Crowds
from mothwatch.pipeline.review.looks import class_vectors, with_class_vectors
from mothwatch.pipeline.vision.head import unit
from mothwatch.pipeline.vision.locality import Locality
from mothwatch.pipeline.vision.manifest import TaughtCalibration
from mothwatch.pipeline.vision.model import Model
from mothwatch.pipeline.vision.naming import name_moths
from mothwatch.pipeline.vision.taxonomy import Taxon

FOLDS = 5
MOST_TURNS = 20
NEW_CLASS_LENGTH = 1.05
"""A few examples' mean is noisy, so its own kind resembles it less than a trained class's does."""
RIVAL_LIKENESS, RIVAL_SHARE = 0.12, 0.45
"""Another kind of moth at the station may resemble a taught class by the first, plus the second times its
likeness to its best trained class. `NEW_CLASS_RULE` then gives it a confidence of about 0.2."""
NEW_CLASS_RULE = TaughtCalibration(weights=(9.2, 0.22, 0, 0), bias=-3.57, threshold=0.6, classes=())
"""Fitted on simulated nights where half of the moths were of no class. See docs/review.md."""
TRAINED_WEIGHT = 5.0
"""A trained class's vector against the sum of its examples, in which each weighs about a half."""


@dataclass(frozen=True)
class Example:
    taxon: Taxon
    look: NDArray
    backdrop: NDArray | float
    """The look that its station lends to every moth, which says nothing of its species."""
    crop_side: float
    locality: Locality
    night: tuple[str, str] | None
    """None for an observation, which is learnt from and never scored."""
    is_new: bool
    """Whether it has come since the model in use was taught."""


def taught_model(base: Model, examples: Sequence[Example], crowds: Sequence[Crowds], name: str) -> Model:
    """A known class moves towards its examples, and any other name becomes a class."""
    trained = class_vectors(base.head)
    taxa, vectors = list(base.taxa), list(trained)
    places = {taxon.name: at for at, taxon in enumerate(taxa)}
    for taxon, own in _by_class(base, examples).items():
        looks = np.array([one.look - one.backdrop for one in own])
        total, direction = looks.sum(axis=0), unit(looks).mean(axis=0)
        rivals = np.vstack([np.empty((0, len(total))), *(one.unlike(direction) for one in crowds)])
        most = RIVAL_LIKENESS + RIVAL_SHARE * (rivals @ trained.T).max(axis=1)
        if (at := places.get(taxon.name)) is None:
            taxa.append(taxon.model_copy(update={"label": taxon.name, "taught": _where(base, own, False)}))
            vectors.append(_turned_from(rivals, NEW_CLASS_LENGTH * unit(total), most))
        else:
            taxa[at] = taxa[at].model_copy(update={"taught": _where(base, own, True)})
            most = np.maximum(rivals @ vectors[at], most)
            vectors[at] = _turned_from(rivals, unit(TRAINED_WEIGHT * vectors[at] + total), most)
    calibration = base.manifest.calibration
    added = (*(calibration.taught.classes if calibration.taught else ()), *range(len(base.taxa), len(taxa)))
    calibration = calibration.model_copy(
        update={"taught": NEW_CLASS_RULE.model_copy(update={"classes": added})}
    )
    manifest = base.manifest.changed(name=name, taxa=tuple(taxa), calibration=calibration)
    return replace(base, manifest=manifest, head=with_class_vectors(base.head, np.array(vectors)))


def learnable(base: Model, examples: Sequence[Example]) -> list[Example]:
    return [one for own in _by_class(base, examples).values() for one in own]


def compare(base: Model, examples: Sequence[Example], crowds: Sequence[Crowds]) -> Comparison:
    """The model in use and the new one are both taught again, without the nights that they are scored on."""
    nights = sorted({one.night for one in examples if one.night})
    if len(nights) < 2:
        return Comparison()
    fold_of = {night: at % FOLDS for at, night in enumerate(nights)}
    outcomes: dict[str, tuple[list[Outcome], list[Outcome]]] = {}
    for fold in set(fold_of.values()):
        held_out = [one for one in examples if one.night and fold_of[one.night] == fold]
        rest = [one for one in examples if not one.night or fold_of[one.night] != fold]
        for side, known in enumerate(([one for one in rest if not one.is_new], rest)):
            for one, outcome in _scored(taught_model(base, known, crowds, base.name), held_out):
                outcomes.setdefault(one.taxon.name, ([], []))[side].append(outcome)
    current, taught = (Score.of([one for own in outcomes.values() for one in own[side]]) for side in (0, 1))
    taxa = tuple(
        TaxonScores(taxon=name, current=Score.of(before), taught=Score.of(after))
        for name, (before, after) in sorted(outcomes.items())
    )
    return Comparison(nights=len(nights), current=current, taught=taught, taxa=taxa)


def _by_class(base: Model, examples: Sequence[Example]) -> dict[Taxon, list[Example]]:
    """A genus is a class only while none of its species is. A family is too mixed to be one."""
    taxa = {one.taxon.name: one.taxon for one in examples}
    species = [taxon for taxon in (*base.taxa, *taxa.values()) if taxon.rank in ("species", "complex")]
    divided = {taxon.genus or taxon.name.split()[0] for taxon in species}
    classes: dict[Taxon, list[Example]] = {}
    for one in sorted(examples, key=lambda one: one.taxon.name):
        taxon = taxa[one.taxon.name]
        if taxon.rank in ("species", "complex") or (taxon.rank == "genus" and taxon.name not in divided):
            classes.setdefault(taxon, []).append(one)
    return classes


def _turned_from(rivals: NDArray, vector: NDArray, most: NDArray) -> NDArray:
    """Without this, a first species taught at a station draws in every moth that is as foreign as it is."""
    for _ in range(MOST_TURNS if len(rivals) else 0):
        excess = rivals @ vector - most
        if excess.max() < 0.005:
            break
        rival = rivals[excess.argmax()]
        vector = vector - excess.max() * rival / (rival @ rival)
    return vector


def _where(
    base: Model, examples: Sequence[Example], is_native: bool
) -> Literal["in_region", "abroad", "both"]:
    """A species from Panama is barred in Europe as Europe's are in Panama, until it is taught there."""
    places = {one.locality for one in examples}
    abroad = {
        bool(base.region and base.region.excludes(place)) for place in places if place.latitude is not None
    }
    # Examples from nowhere known must not leave their class barred anywhere.
    if any(place.latitude is None for place in places) and not is_native:
        return "both"
    if True not in abroad:
        return "in_region"
    return "both" if is_native or False in abroad else "abroad"


def _scored(model: Model, examples: Sequence[Example]) -> list[tuple[Example, Outcome]]:
    vectors, scored = class_vectors(model.head), list[tuple[Example, Outcome]]()
    above = {one.name: {t.name for t in lineage(one)} for taxon in model.taxa for one in lineage(taxon)}
    for locality in {one.locality for one in examples}:
        own = [one for one in examples if one.locality == locality]
        likeness, sides = (
            np.array([one.look for one in own]) @ vectors.T,
            np.array([o.crop_side for o in own]),
        )
        allowed, calibration = model.allowed_names(locality), model.manifest.calibration
        names = name_moths(likeness, sides, model.taxa, calibration, allowed, np.ones(len(own)))
        for one, name in zip(own, names, strict=True):
            is_true = name.taxon in {taxon.name for taxon in lineage(one.taxon)}
            is_right = one.taxon.name in above[name.taxon]
            scored.append((one, "right" if is_right else "unnamed" if is_true else "wrong"))
    return scored
