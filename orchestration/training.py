"""What `mothwatch train` does: reads the data, follows a recipe and writes the model's folder."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from mothwatch.orchestration.classifier_recipes import with_new_classifier
from mothwatch.orchestration.detector_recipes import boxed_frames, with_new_detector
from mothwatch.orchestration.training_request import Trained, TrainingRequest
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.training.box_scores import BoxedFrame
from mothwatch.pipeline.training.cards import model_card
from mothwatch.pipeline.training.classification import Course
from mothwatch.pipeline.training.photos import Tidied, tidy
from mothwatch.pipeline.training.progress import Progress
from mothwatch.pipeline.vision.manifest import fingerprint
from mothwatch.pipeline.vision.model import Model
from mothwatch.storage.checkpoints import Checkpoints
from mothwatch.storage.datasets import picture_digests, read_photos
from mothwatch.storage.models import CURVES, backend_for, load_model, save_model
from mothwatch.storage.new_folders import refuse_occupied
from mothwatch.storage.training_curves import curves_page

LEAST_PHOTOS, ENSEMBLE_LEAST_PHOTOS = 3, 30
MOST_PHOTOS_IN_MEMORY = 20_000


def train(request: TrainingRequest, progress: Progress, tell: Callable[[str], None] = print) -> Trained:
    refuse_occupied(request.out)
    base, backend = load_model(request.base, request.device), backend_for(request.device)
    frames = boxed_frames(request)
    tidied = Tidied([], []) if request.dataset.is_file() else _tidied_photos(request, base)
    for line in (floor := _floor_notice(request, tidied)):
        tell(line)
    journal = Checkpoints(request.out, _fingerprint(request, base, backend.device, tidied, frames))
    if journal.folder.exists():
        tell(f"Going on from {journal.folder}")
    elif others := journal.of_any_training():
        tell(f"Starting afresh: {others[0]} is of other options or data. It stays until you delete it.")
    course = Course(tidied.photos, backend, progress, seed=request.seed, journal=journal)
    if request.trains_detector:
        trained = with_new_detector(request, base, course, frames)
    else:
        trained = with_new_classifier(request, base, course)
    changes = {"name": request.out.resolve().name} | ({"region": request.region} if request.region else {})
    model = replace(trained.model, manifest=trained.model.manifest.changed(**changes))
    curves = curves_page(model.name, journal.curves) if journal.curves else None
    summary = [*trained.summary, *([f"Seed {request.seed}. The curves are in {CURVES}."] if curves else [])]
    card = model_card(model, [*summary, *floor], tidied.notes)
    save_model(model, request.out, card, trained.photo_digests, curves)
    journal.discard()
    return replace(trained, model=model, summary=summary, left_out=tidied.notes)


def _tidied_photos(request: TrainingRequest, base: Model) -> Tidied:
    photos = read_photos(request.dataset, base.taxa, request.taxonomy, request.folds)
    notes = []
    if request.recipe == "add-species":
        known = {taxon.name for taxon in base.taxa} & {photo.taxon.name for photo in photos}
        notes = [f"{name}: the model {base.name} knows it already" for name in sorted(known)]
        photos = [photo for photo in photos if photo.taxon.name not in known]
    wished = ENSEMBLE_LEAST_PHOTOS if _has_default_floor(request) else 0
    tidied = tidy(photos, request.least_photos or LEAST_PHOTOS, request.most_photos, wished)
    tidied = replace(tidied, notes=notes + tidied.notes)
    needed = 1 if request.recipe == "add-species" or request.trains_detector else 2
    if len({photo.taxon for photo in tidied.photos}) < needed:
        cause = f"{request.dataset}: too few usable classes; this recipe needs {needed}"
        raise MothwatchError("\n  ".join([cause, *tidied.notes[-20:]]))
    in_memory = request.recipe == "adapted-parts" or request.trains_detector
    if in_memory and len(tidied.photos) > MOST_PHOTOS_IN_MEMORY:
        raise MothwatchError(
            f"{request.dataset}: this recipe takes up to {MOST_PHOTOS_IN_MEMORY:,} photos; lower --max-photos"
        )
    return tidied


def _has_default_floor(request: TrainingRequest) -> bool:
    return request.recipe == "efficientnet-ensemble" and request.least_photos is None


def _floor_notice(request: TrainingRequest, tidied: Tidied) -> list[str]:
    if not _has_default_floor(request):
        return []
    floor = f"The published floor of {ENSEMBLE_LEAST_PHOTOS} photos a class"
    if tidied.least == ENSEMBLE_LEAST_PHOTOS:
        return [f"{floor} applies; --min-photos changes it."]
    return [f"{floor} would leave too little, so it is {tidied.least}; --min-photos changes it."]


def _fingerprint(
    request: TrainingRequest, base: Model, device: str, tidied: Tidied, frames: Sequence[BoxedFrame]
) -> str:
    """Of all that shapes the training, however its paths were spelt."""
    options = (request.recipe, request.backbone, request.epochs, request.last_layer, request.no_parts)
    return fingerprint(
        repr((*options, request.seed, device)),
        base.detector.fingerprint if frames else "",
        *(photo.taxon.name + photo.digest() for photo in tidied.photos),
        *(repr((Path(frame.name).stat().st_size, frame.boxes.tolist(), frame.kinds)) for frame in frames),
        repr([picture_digests(folder) for folder in (request.others, request.sheets)]),
    )
