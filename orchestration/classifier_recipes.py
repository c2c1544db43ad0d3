"""The recipes of `mothwatch train` that give a model a new classifier."""

from dataclasses import replace

from mothwatch.orchestration.training_request import Trained, TrainingRequest
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.training.classification import (
    Classifier,
    Course,
    adapt_classifier,
    extend_classifier,
    fit_classifier,
    new_encoder,
)
from mothwatch.pipeline.vision.crops import LARGEST_CROP
from mothwatch.pipeline.vision.encoder import Encoder
from mothwatch.pipeline.vision.manifest import EncoderSettings
from mothwatch.pipeline.vision.model import Model
from mothwatch.storage.datasets import read_pictures
from mothwatch.storage.models import trained_on

ADAPTING_EPOCHS = 35


def with_new_classifier(request: TrainingRequest, base: Model, course: Course) -> Trained:
    classifier = _RECIPES[request.recipe](request, base, course)
    manifest = base.manifest.changed(
        taxa=classifier.taxa,
        encoder=classifier.encoder.blueprint.settings,
        calibration=classifier.calibration,
        region=base.region if request.recipe == "add-species" else None,
    )
    recipe = request.recipe + " --last-layer" * request.last_layer + " --no-parts" * request.no_parts
    summary = [f"Recipe {recipe}, on {len(course.photos)} photos of {len(course.taxa)} classes."]
    summary += classifier.notes
    if classifier.held_out_top1 is not None:
        summary.append(
            f"Top-1 on held-out photos, most degraded as by a station: {classifier.held_out_top1:.1%}."
        )
    digests = frozenset(photo.digest() for photo in course.photos)
    if classifier.encoder is base.encoder:
        summary.append(f"Built on the model {base.name}.")
        digests |= trained_on(request.base)
    return Trained(Model(manifest, base.detector, classifier.encoder, classifier.head), summary, digests)


def _parts(request: TrainingRequest, base: Model, course: Course) -> Classifier:
    course = _with_views(request, course)
    if not request.backbone:
        return fit_classifier(course, base.encoder, base.head.kinds)
    start = new_encoder(course, *request.backbone_or(EncoderSettings().backbone))
    return fit_classifier(course, Encoder(start, course.backend), None)


def _add_species(request: TrainingRequest, base: Model, course: Course) -> Classifier:
    return extend_classifier(_with_views(request, course), base)


def _with_views(request: TrainingRequest, course: Course) -> Course:
    return replace(course, views=request.epochs and max(2, request.epochs))


def _adapted_parts(request: TrainingRequest, base: Model, course: Course) -> Classifier:
    start = new_encoder(course, *request.backbone_or(EncoderSettings().backbone))
    others = read_pictures(request.others, LARGEST_CROP)
    return adapt_classifier(course, start, others, request.epochs or ADAPTING_EPOCHS)


def _inception_parts(request: TrainingRequest, base: Model, course: Course) -> Classifier:
    from mothwatch.pipeline.training import inception_parts as published
    from mothwatch.pipeline.training.parts import untouched

    start = untouched(*request.backbone_or(published.BACKBONE))
    method = replace(published.METHOD, epochs=request.epochs or published.METHOD.epochs)
    train = published.train_last_layers if request.last_layer else published.train_whole_networks
    return train(course, start, method, 0 if request.no_parts else published.PARTS)


def _efficientnet_ensemble(request: TrainingRequest, base: Model, course: Course) -> Classifier:
    from mothwatch.pipeline.training import ensemble
    from mothwatch.pipeline.training.parts import untouched
    from mothwatch.pipeline.vision.backbones import BackboneUnavailable

    try:
        start = untouched(*request.backbone_or(ensemble.BACKBONE))
    except BackboneUnavailable as error:
        if request.backbone == ensemble.SMALL_BACKBONE:
            raise
        raise MothwatchError(
            f"{error}\nOr train the ensemble on the small EfficientNet: --backbone {ensemble.SMALL_BACKBONE}"
        ) from error
    return ensemble.train_ensemble(course, start, request.epochs or ensemble.EPOCHS)


_RECIPES = {
    "parts": _parts,
    "add-species": _add_species,
    "adapted-parts": _adapted_parts,
    "inception-parts": _inception_parts,
    "efficientnet-ensemble": _efficientnet_ensemble,
}
