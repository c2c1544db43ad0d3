"""The recipes of `mothwatch train` that give a model a new detector."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mothwatch.orchestration.training_request import Trained, TrainingRequest
from mothwatch.pipeline.captures.pictures import UnreadablePicture, decode, fitted
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.training.box_scores import BoxedFrame
from mothwatch.pipeline.training.classification import Course
from mothwatch.pipeline.training.props import scene_props
from mothwatch.pipeline.training.scenes import Props, Scene
from mothwatch.pipeline.vision.crops import LARGEST_CROP
from mothwatch.pipeline.vision.detector import DetectorBlueprint
from mothwatch.pipeline.vision.findings import KINDS
from mothwatch.pipeline.vision.manifest import DetectorSettings, SsdSettings
from mothwatch.pipeline.vision.model import Model, detector_for
from mothwatch.storage.datasets import read_pictures
from mothwatch.storage.labelled_boxes import read_boxed_frames
from mothwatch.storage.models import trained_on

NEW_DETECTOR_EPOCHS, TUNED_DETECTOR_EPOCHS, SSD_EPOCHS = 120, 2, 60
SCENES_PER_EPOCH = 1000
LEAST_SSD_SCENES_PER_EPOCH = 100
MOST_BOXED_FRAMES = 2000
SCENES_PER_DRAWING, MOST_DRAWINGS = 25, 500


def boxed_frames(request: TrainingRequest) -> list[BoxedFrame]:
    frames = read_boxed_frames(request.dataset, request.images) if request.dataset.is_file() else []
    if len(frames) > MOST_BOXED_FRAMES:
        raise MothwatchError(f"{request.dataset}: it lists over {MOST_BOXED_FRAMES:,} frames, the limit")
    return frames


def with_new_detector(
    request: TrainingRequest, base: Model, course: Course, frames: Sequence[BoxedFrame]
) -> Trained:
    boxed = [_scene(frame, DetectorSettings().side) for frame in frames]
    blueprint, how = (_ssd if request.recipe == "ssd300" else _detector)(request, base, course, boxed)
    manifest = base.manifest.changed(detector=blueprint.settings)
    model = replace(base, detector=detector_for(blueprint, course.backend), manifest=manifest)
    source = f"{len(frames)} boxed frames" if frames else f"scenes composed from {len(course.photos)} photos"
    summary = [f"{how}, on {source}.", f"The classifier is that of the model {base.name}."]
    return Trained(model, summary, trained_on(request.base))


def _detector(
    request: TrainingRequest, base: Model, course: Course, boxed: Sequence[Scene]
) -> tuple[DetectorBlueprint, str]:
    from mothwatch.pipeline.training.detection import train_detector
    from mothwatch.pipeline.training.loop import Schedule

    if boxed and isinstance(base.manifest.detector, SsdSettings):
        raise MothwatchError(f"the detector of the model {base.name} is an SSD300; add --recipe ssd300")
    if boxed:
        start, epochs, rate = base.detector.blueprint, request.epochs or TUNED_DETECTOR_EPOCHS, 3e-4
    else:
        settings = DetectorSettings(backbone=request.backbone) if request.backbone else DetectorSettings()
        start, epochs, rate = DetectorBlueprint(settings, {}), request.epochs or NEW_DETECTOR_EPOCHS, 2e-3
    scenes, device = epochs * SCENES_PER_EPOCH, course.backend.device
    pairs = 16 if device == "cuda" else 4
    schedule = Schedule(scenes // (2 * pairs), pairs, rate, device, course.seed, course.journal)
    blueprint = train_detector(start, _props(request, course, scenes), boxed, schedule, course.progress)
    verb = f"fine-tuned from that of {base.name}" if boxed else "trained"
    return blueprint, f"Detector {verb} for {epochs} epochs"


def _ssd(
    request: TrainingRequest, base: Model, course: Course, boxed: Sequence[Scene]
) -> tuple[DetectorBlueprint, str]:
    from mothwatch.pipeline.training.loop import Schedule
    from mothwatch.pipeline.training.ssd import RATE, RATE_BATCH, train_ssd

    backbone, folder = request.backbone_or(SsdSettings(design="ssd300").backbone)
    epochs, device = request.epochs or SSD_EPOCHS, course.backend.device
    # A window shows about a quarter of a frame.
    scenes = epochs * max(LEAST_SSD_SCENES_PER_EPOCH, len(course.photos), 4 * len(boxed))
    batch = 16 if device == "cuda" else RATE_BATCH
    rate = RATE * (batch / RATE_BATCH) ** 0.5
    schedule = Schedule(scenes // batch, batch, rate, device, course.seed, course.journal)
    settings, props = SsdSettings(design="ssd300", backbone=backbone), _props(request, course, scenes)
    blueprint = train_ssd(settings, folder, props, boxed, schedule, course.progress)
    return blueprint, f"SSD300 trained for {epochs} epochs, {scenes:,} scenes in all"


def _props(request: TrainingRequest, course: Course, scenes: int) -> Props:
    return scene_props(
        [photo.pixels() for photo in course.photos],
        read_pictures(request.others, LARGEST_CROP),
        read_pictures(request.sheets, DetectorSettings().side),
        min(MOST_DRAWINGS, scenes // SCENES_PER_DRAWING),
    )


def _scene(frame: BoxedFrame, side: int) -> Scene:
    try:
        picture = decode(Path(frame.name).read_bytes(), side)
    except UnreadablePicture as cause:
        raise MothwatchError(f"{frame.name}: {cause}") from cause
    boxes = frame.boxes * side / max(picture.width, picture.height)
    kinds = np.array([KINDS.index(kind) if kind in KINDS else -1 for kind in frame.kinds], int)
    return Scene(fitted(picture.pixels, side), boxes, kinds, np.full(len(boxes), np.nan))
