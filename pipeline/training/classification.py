"""Trains a part-based classifier: over an encoder as it is, over one adapted first, or by adding classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import call
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.captures.pictures import Pixels
from mothwatch.pipeline.simulation.cutouts import cut_out
from mothwatch.pipeline.threads import on_every_core
from mothwatch.pipeline.training.calibration import Trials, calibrate
from mothwatch.pipeline.training.features import Features, extract
from mothwatch.pipeline.training.heads import fit_head, fit_kinds, with_classes_added
from mothwatch.pipeline.training.journal import Journal
from mothwatch.pipeline.training.photos import Photo
from mothwatch.pipeline.training.progress import Progress
from mothwatch.pipeline.training.props import classless_subjects, drawn
from mothwatch.pipeline.training.views import NO_CLASS, Subject
from mothwatch.pipeline.vision.encoder import Encoder, EncoderBlueprint
from mothwatch.pipeline.vision.findings import KINDS
from mothwatch.pipeline.vision.head import Head
from mothwatch.pipeline.vision.manifest import Calibration
from mothwatch.pipeline.vision.model import Model
from mothwatch.pipeline.vision.runtime import Backend
from mothwatch.pipeline.vision.taxonomy import Taxon

FOLDS = 3
MOST_VIEWS = 12
# About two minutes on two cores.
CPU_VIEW_BUDGET = 4000
MOST_TRIALS = 6000
INVENTED_STRANGERS = 30
WITHHELD_CLASS_STEP = 5
DRAWINGS = 200


@dataclass(frozen=True)
class Classifier:
    taxa: tuple[Taxon, ...]
    encoder: Encoder
    head: Head
    calibration: Calibration
    held_out_top1: float | None
    """On views of held-out photos, most of them degraded as stations would."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Course:
    """What every way of training needs."""

    photos: Sequence[Photo]
    backend: Backend
    progress: Progress
    views: int | None = None
    seed: int = 0
    journal: Journal = field(default_factory=Journal)

    @property
    def taxa(self) -> tuple[Taxon, ...]:
        return tuple(dict.fromkeys(photo.taxon for photo in self.photos))

    @property
    def labels(self) -> NDArray:
        labels = {taxon: label for label, taxon in enumerate(self.taxa)}
        return np.array([labels[photo.taxon] for photo in self.photos])

    def subjects(self) -> list[Callable[[], Subject]]:
        return [partial(_subject, *own) for own in zip(self.photos, self.labels.tolist(), strict=True)]

    def describe(self, encoder: Encoder, subjects: Sequence[Callable[[], Subject]]) -> Features:
        affordable = MOST_VIEWS if self.backend.device == "cuda" else CPU_VIEW_BUDGET // len(subjects)
        views = self.views or int(np.clip(affordable, 2, MOST_VIEWS))
        return extract(encoder, subjects, views, self.progress, "Describing photos", self.seed)


def fit_classifier(course: Course, encoder: Encoder, kinds: NDArray | None) -> Classifier:
    """The encoder never sees a label, so every photo can take its turn at being held out."""
    features, taxa = course.describe(encoder, course.subjects()), course.taxa
    folds = features.subjects % FOLDS
    trials = [
        trials_of(fit_head(features[folds != fold], len(taxa)), features[folds == fold])
        for fold in range(FOLDS)
    ]
    known = Trials(
        *(np.concatenate(column) for column in zip(*(vars(own).values() for own in trials), strict=True))
    )
    return calibrated(course, encoder, replace(fit_head(features, len(taxa)), kinds=kinds), known)


def calibrated(course: Course, encoder: Encoder, head: Head, known: Trials) -> Classifier:
    """Strangers are the known moths with their own class or family hidden, and invented ones."""
    taxa = course.taxa
    invented = [partial(Subject.of_cutout, cutout) for cutout in drawn("moth", INVENTED_STRANGERS, seed=1)]
    strangers = extract(encoder, invented, 2, course.progress, "Describing invented moths")
    unknown = [known.hiding(taxa, "species"), known.hiding(taxa, "family"), trials_of(head, strangers)]
    return Classifier(taxa, encoder, head, calibrate(known, unknown, taxa), _top1(known))


def adapt_classifier(
    course: Course, start: EncoderBlueprint, others: Sequence[Pixels], epochs: int
) -> Classifier:
    """An adapted encoder knows its photos by heart, so it is calibrated on a rehearsal without some."""
    taxa, subjects = course.taxa, loaded(course.subjects())
    labels = np.array([subject.label for subject in subjects])
    withheld = labels % WITHHELD_CLASS_STEP == WITHHELD_CLASS_STEP - 1
    held_out = np.arange(len(subjects)) % (FOLDS + 1) == 0
    rehearsed = ~(withheld | held_out)
    encoder, head = adapt_and_fit(
        course, start, [subjects[i] for i in np.flatnonzero(rehearsed)], others, epochs
    )
    unseen = course.describe(encoder, [partial(subjects.__getitem__, i) for i in np.flatnonzero(~rehearsed)])
    is_stranger = np.isin(unseen.labels, labels[withheld])
    known = trials_of(head, unseen[~is_stranger])
    strangers = trials_of(head, unseen[is_stranger]) if withheld.any() else known.hiding(taxa, "species")
    calibration = calibrate(known, [strangers, strangers.hiding(taxa, "family")], taxa)
    return Classifier(
        taxa, *adapt_and_fit(course, start, subjects, others, epochs), calibration, _top1(known)
    )


def adapt_and_fit(
    course: Course, start: EncoderBlueprint, moths: Sequence[Subject], others: Sequence[Pixels], epochs: int
) -> tuple[Encoder, Head]:
    from mothwatch.pipeline.training.adaptation import adapt

    everything = [*moths, *classless_subjects(moths, others, min(DRAWINGS, len(moths)))]
    adapted = adapt(
        start, everything, epochs, course.backend.device, course.progress, course.seed, course.journal
    )
    encoder = Encoder(adapted, course.backend)
    features = course.describe(encoder, [partial(everything.__getitem__, i) for i in range(len(everything))])
    head = fit_head(features[features.labels != NO_CLASS], len(course.taxa))
    kinds = np.array([KINDS.index(subject.kind) for subject in everything])[features.subjects]
    return encoder, replace(head, kinds=fit_kinds(head.split(features.embeddings)[0], kinds))


def extend_classifier(course: Course, base: Model) -> Classifier:
    base.head.require_class_means()
    features = course.describe(base.encoder, course.subjects())
    head = with_classes_added(base.head, features, len(course.taxa))
    return Classifier(base.taxa + course.taxa, base.encoder, head, base.manifest.calibration, None)


def new_encoder(course: Course, backbone: str, folder: Path | None) -> EncoderBlueprint:
    from mothwatch.pipeline.training.parts import with_parts_found

    sample = course.subjects()[:: 1 + len(course.photos) // 64]
    return with_parts_found(backbone, folder, loaded(sample), course.backend.device)


def loaded(subjects: Sequence[Callable[[], Subject]]) -> list[Subject]:
    return list(on_every_core(call, subjects))


def _subject(photo: Photo, label: int) -> Subject:
    pixels = photo.pixels()
    return Subject(pixels, cut_out(pixels, "moth", photo.taxon.name), "moth", label)


def trials_of(head: Head, features: Features) -> Trials:
    if len(features.labels) > MOST_TRIALS:
        features = features[np.random.default_rng(0).choice(len(features.labels), MOST_TRIALS, replace=False)]
    return Trials(head.likeness(features.embeddings), features.labels, features.sides)


def _top1(trials: Trials) -> float:
    return float(np.mean(trials.likeness.argmax(axis=1) == trials.labels))
