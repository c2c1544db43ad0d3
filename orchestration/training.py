"""What `mothwatch train` does: reads the data, follows a recipe and writes the model's folder."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mothwatch.pipeline.captures.pictures import UnreadablePicture, decode, fitted
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.training.box_scores import BoxedFrame
from mothwatch.pipeline.training.cards import model_card
from mothwatch.pipeline.training.classification import (
    Classifier,
    Course,
    adapt_classifier,
    extend_classifier,
    fit_classifier,
    new_encoder,
)
from mothwatch.pipeline.training.photos import Tidied, tidy
from mothwatch.pipeline.training.progress import Progress
from mothwatch.pipeline.training.props import scene_props
from mothwatch.pipeline.training.scenes import Scene
from mothwatch.pipeline.vision.crops import LARGEST_CROP
from mothwatch.pipeline.vision.detector import Detector, DetectorBlueprint
from mothwatch.pipeline.vision.encoder import Encoder, EncoderBlueprint
from mothwatch.pipeline.vision.findings import KINDS
from mothwatch.pipeline.vision.locality import Region
from mothwatch.pipeline.vision.manifest import DetectorSettings, EncoderSettings
from mothwatch.pipeline.vision.model import Model
from mothwatch.storage.datasets import read_photos, read_pictures
from mothwatch.storage.labelled_boxes import read_boxed_frames
from mothwatch.storage.models import backend_for, load_model, save_model, trained_on
from mothwatch.storage.new_folders import refuse_occupied

ADAPTING_EPOCHS = 35
NEW_DETECTOR_EPOCHS, TUNED_DETECTOR_EPOCHS = 120, 2
SCENES_PER_EPOCH = 1000
MOST_PHOTOS_IN_MEMORY = 20_000
MOST_BOXED_FRAMES = 2000


@dataclass(frozen=True)
class TrainingRequest:
    dataset: Path
    out: Path
    recipe: str = "parts"
    base: Path | None = None
    backbone: str | None = None
    epochs: int | None = None
    taxonomy: Path | None = None
    folds: tuple[int, ...] = ()
    least_photos: int = 3
    most_photos: int = 400
    region: Region | None = None
    others: Path | None = None
    sheets: Path | None = None
    images: Path | None = None
    device: str = "auto"


@dataclass(frozen=True)
class Trained:
    model: Model
    summary: list[str]
    left_out: list[str]
    photo_digests: frozenset[str]


def train(request: TrainingRequest, progress: Progress) -> Trained:
    refuse_occupied(request.out)
    base = load_model(request.base, request.device)
    trains_detector = request.recipe == "detector" or request.dataset.is_file()
    trained = (_with_new_detector if trains_detector else _with_new_classifier)(request, base, progress)
    changes = {"name": request.out.resolve().name} | ({"region": request.region} if request.region else {})
    model = replace(trained.model, manifest=trained.model.manifest.model_copy(update=changes))
    save_model(
        model, request.out, model_card(model, trained.summary, trained.left_out), trained.photo_digests
    )
    return replace(trained, model=model)


def _tidied_photos(request: TrainingRequest, base: Model) -> Tidied:
    photos = read_photos(request.dataset, base.taxa, request.taxonomy, request.folds)
    notes = []
    if request.recipe == "add-species":
        known = {taxon.name for taxon in base.taxa} & {photo.taxon.name for photo in photos}
        notes = [f"{name}: the model {base.name} knows it already" for name in sorted(known)]
        photos = [photo for photo in photos if photo.taxon.name not in known]
    tidied = tidy(photos, request.least_photos, request.most_photos)
    tidied = Tidied(tidied.photos, notes + tidied.notes)
    needed = 1 if request.recipe in ("add-species", "detector") else 2
    if len({photo.taxon for photo in tidied.photos}) < needed:
        cause = f"{request.dataset}: too few usable classes; this recipe needs {needed}"
        raise MothwatchError("\n  ".join([cause, *tidied.notes[-20:]]))
    if request.recipe in ("adapted-parts", "detector") and len(tidied.photos) > MOST_PHOTOS_IN_MEMORY:
        raise MothwatchError(
            f"{request.dataset}: this recipe takes up to {MOST_PHOTOS_IN_MEMORY:,} photos; lower --max-photos"
        )
    return tidied


def _with_new_classifier(request: TrainingRequest, base: Model, progress: Progress) -> Trained:
    if request.backbone and request.recipe == "add-species":
        raise MothwatchError("--backbone does not go with add-species, which keeps the model's backbone")
    tidied = _tidied_photos(request, base)
    course = Course(tidied.photos, backend_for(request.device), progress)
    classifier = _classifier(request, base, course)
    extended = request.recipe == "add-species"
    changes = {
        "taxa": classifier.taxa,
        "encoder": classifier.encoder.blueprint.settings,
        "calibration": classifier.calibration,
        "region": base.region if extended else None,
    }
    model = Model(
        base.manifest.model_copy(update=changes), base.detector, classifier.encoder, classifier.head
    )
    summary = [f"Recipe {request.recipe}, on {len(tidied.photos)} photos of {len(course.taxa)} classes."]
    if classifier.held_out_top1 is not None:
        summary.append(
            f"Top-1 on held-out photos, most degraded as by a station: {classifier.held_out_top1:.1%}."
        )
    digests = frozenset(photo.digest() for photo in tidied.photos)
    if classifier.encoder is base.encoder:
        summary.append(f"Built on the model {base.name}.")
        digests |= trained_on(request.base)
    return Trained(model, summary, tidied.notes, digests)


def _classifier(request: TrainingRequest, base: Model, course: Course) -> Classifier:
    if request.recipe == "adapted-parts":
        start = _untouched_encoder(course, request.backbone or EncoderSettings().backbone)
        others = read_pictures(request.others, LARGEST_CROP)
        return adapt_classifier(course, start, others, request.epochs or ADAPTING_EPOCHS)
    course = replace(course, views=request.epochs and max(2, request.epochs))
    if request.recipe == "add-species":
        return extend_classifier(course, base)
    if request.backbone:
        return fit_classifier(
            course, Encoder(_untouched_encoder(course, request.backbone), course.backend), None
        )
    return fit_classifier(course, base.encoder, base.head.kinds)


def _untouched_encoder(course: Course, backbone: str) -> EncoderBlueprint:
    from mothwatch.pipeline.vision.backbones import backbone_name

    if (folder := Path(backbone).resolve()).is_dir():
        return new_encoder(course, backbone_name(folder), folder)
    return new_encoder(course, backbone.removeprefix("timm/"), None)


def _with_new_detector(request: TrainingRequest, base: Model, progress: Progress) -> Trained:
    from mothwatch.pipeline.training.detection import train_detector
    from mothwatch.pipeline.training.loop import Schedule

    if request.dataset.is_file():
        frames = read_boxed_frames(request.dataset, request.images)
        if len(frames) > MOST_BOXED_FRAMES:
            raise MothwatchError(f"{request.dataset}: it lists over {MOST_BOXED_FRAMES:,} frames, the limit")
        tidied, boxed = Tidied([], []), [_scene(frame, base.detector.side) for frame in frames]
        start, epochs, rate = base.detector.blueprint, request.epochs or TUNED_DETECTOR_EPOCHS, 3e-4
        source = f"fine-tuned from that of {base.name} on {len(frames)} boxed frames"
    else:
        tidied, boxed = _tidied_photos(request, base), []
        settings = DetectorSettings(backbone=request.backbone) if request.backbone else DetectorSettings()
        start, epochs, rate = DetectorBlueprint(settings, {}), request.epochs or NEW_DETECTOR_EPOCHS, 2e-3
        source = f"trained on scenes composed from {len(tidied.photos)} photos"
    backend = backend_for(request.device)
    others, sheets = (
        read_pictures(request.others, LARGEST_CROP),
        read_pictures(request.sheets, start.settings.side),
    )
    props = scene_props([photo.pixels() for photo in tidied.photos], others, sheets, min(500, 40 * epochs))
    pairs = 16 if backend.device == "cuda" else 4
    schedule = Schedule(epochs * SCENES_PER_EPOCH // (2 * pairs), pairs, rate, backend.device)
    detector = Detector(train_detector(start, props, boxed, schedule, progress), backend)
    model = replace(
        base, detector=detector, manifest=base.manifest.model_copy(update={"detector": start.settings})
    )
    summary = [
        f"Detector {source}, for {epochs} epochs.",
        f"The classifier is that of the model {base.name}.",
    ]
    return Trained(model, summary, tidied.notes, trained_on(request.base))


def _scene(frame: BoxedFrame, side: int) -> Scene:
    try:
        picture = decode(Path(frame.name).read_bytes(), side)
    except UnreadablePicture as cause:
        raise MothwatchError(f"{frame.name}: {cause}") from cause
    boxes = frame.boxes * side / max(picture.width, picture.height)
    kinds = np.array([KINDS.index(kind) if kind in KINDS else -1 for kind in frame.kinds], int)
    return Scene(fitted(picture.pixels, side), boxes, kinds, np.full(len(boxes), np.nan))
