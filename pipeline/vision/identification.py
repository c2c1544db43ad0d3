"""Boxes and names for one picture: a station's frame, or a photo of a single moth."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mothwatch.pipeline.captures.pictures import Picture, decode
from mothwatch.pipeline.vision.boxes import extents
from mothwatch.pipeline.vision.crops import MARGIN, crop_bounds
from mothwatch.pipeline.vision.findings import Box, DetectedFrame, Detections, Individual, Kind, Name, Track
from mothwatch.pipeline.vision.individuals import judge, view_tracks
from mothwatch.pipeline.vision.locality import Locality
from mothwatch.pipeline.vision.model import Model
from mothwatch.pipeline.vision.tracking import SURE_SCORE, link

# A portrait is searched this small, so that its moth has a size that the detector knows.
PORTRAIT_SIDE = 192
PORTRAIT_SHARE = 0.4


@dataclass(frozen=True)
class Finding:
    box: Box
    """In pixels of the upright picture, as are `parts`."""
    score: float
    kind: Kind
    name: Name | None
    parts: tuple[Box, ...]


@dataclass(frozen=True)
class Identification:
    width: int
    height: int
    findings: tuple[Finding, ...]


def identify_picture(
    data: bytes, model: Model, locality: Locality, portrait: bool | None = None
) -> Identification:
    """`portrait` says whether one animal fills the picture; None lets the detector judge."""
    picture = decode(data, model.detector.side)
    if portrait is not False and (sitter := _sitter(picture, model)):
        findings = _examined(data, picture, model, sitter, alone=True)(locality)
    elif portrait:
        findings = _examined(data, picture, model, _whole(picture), alone=True)(locality)
    else:
        findings = _examined(data, picture, model, model.detector.detect(picture), alone=False)(locality)
        if portrait is None:
            # On bark or leaves the detector misses a moth that the classifier knows at once.
            as_one_moth = _examined(data, picture, model, _whole(picture), alone=True)
            # A name that the locality bars still shows that this is a photo of one moth.
            (whole,), (anywhere,) = as_one_moth(locality), as_one_moth(Locality())
            if whole.name and (not findings or _is_recognised(whole) or _is_recognised(anywhere)):
                findings = (whole,)
    return Identification(picture.width, picture.height, findings)


def _is_recognised(finding: Finding) -> bool:
    return finding.name is not None and finding.name.rank not in ("family", "order")


def _examined(
    data: bytes, picture: Picture, model: Model, detections: Detections, alone: bool
) -> Callable[[Locality], tuple[Finding, ...]]:
    """Looks at the boxes once, and names them for any locality."""
    frame = DetectedFrame("", None, picture.width, picture.height, detections)
    tracks = [Track(np.zeros(1, np.int32), np.zeros(1, np.int32))] if alone else link([frame])
    insects = view_tracks([frame], tracks, lambda _: data, model)

    def findings(locality: Locality) -> tuple[Finding, ...]:
        allowed = model.allowed_names(locality)
        return tuple(_finding(judge([frame], insect, model, allowed), detections) for insect in insects)

    return findings


def _finding(individual: Individual, detections: Detections) -> Finding:
    view = individual.views[0]
    x0, y0, x1, _ = crop_bounds(view.box)
    parts = (np.reshape(view.parts, (-1, 4)) * (x1 - x0) + (x0, y0, x0, y0)).round().tolist()
    score = float(detections.scores[individual.track.rows[0]])
    return Finding(view.box, score, individual.kind, individual.name, tuple(map(tuple, parts)))


def _sitter(picture: Picture, model: Model) -> Detections:
    """The animal that fills the picture, if the detector sees one."""
    found = model.detector.detect(picture, PORTRAIT_SIDE)
    large = extents(found.boxes).max(axis=1) >= PORTRAIT_SHARE * max(picture.width, picture.height)
    rows = np.flatnonzero(large & (found.scores >= SURE_SCORE))[:1]
    return Detections(*(column[rows] for column in vars(found).values()))


def _whole(picture: Picture) -> Detections:
    """A box whose crop is the whole picture, with no opinion on its kind."""
    size = np.array([picture.width, picture.height], np.float32)
    inset = (size - size / MARGIN) / 2
    box = np.concatenate([inset, size - inset])[None].round().astype(np.float32)
    undecided = np.array([[0.5, 0.25, 0.25]], np.float32)
    return Detections(
        box, np.full(1, SURE_SCORE, np.float32), undecided, size[:1], np.ones((1, 1), np.float16)
    )
