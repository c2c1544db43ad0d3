"""Boxes and names for one picture: a station's frame, or a photo of a single moth."""

from dataclasses import dataclass

import numpy as np

from mothwatch.pipeline.captures.pictures import Picture, decode
from mothwatch.pipeline.vision.boxes import extents
from mothwatch.pipeline.vision.crops import MARGIN, crop_bounds
from mothwatch.pipeline.vision.findings import Box, DetectedFrame, Detections, Kind, Name, Track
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
    detections = None if portrait is False else _portrayed(picture, model, insist=bool(portrait))
    frame = DetectedFrame(
        "", None, picture.width, picture.height, detections or model.detector.detect(picture)
    )
    tracks = [Track(np.zeros(1, np.int32), np.zeros(1, np.int32))] if detections else link([frame])
    findings = []
    for insect in view_tracks([frame], tracks, lambda _: data, model):
        individual = judge([frame], insect, model, model.allowed_names(locality))
        view = individual.views[0]
        x0, y0, x1, _ = crop_bounds(view.box)
        parts = (np.reshape(view.parts, (-1, 4)) * (x1 - x0) + (x0, y0, x0, y0)).round().tolist()
        score = float(frame.detections.scores[individual.track.rows[0]])
        findings.append(Finding(view.box, score, individual.kind, individual.name, tuple(map(tuple, parts))))
    return Identification(picture.width, picture.height, tuple(findings))


def _portrayed(picture: Picture, model: Model, insist: bool) -> Detections | None:
    """The animal that fills the picture, if there is one."""
    found = model.detector.detect(picture, PORTRAIT_SIDE)
    large = extents(found.boxes).max(axis=1) >= PORTRAIT_SHARE * max(picture.width, picture.height)
    rows = np.flatnonzero(large & (found.scores >= SURE_SCORE))[:1]
    if len(rows):
        return Detections(*(column[rows] for column in vars(found).values()))
    if not insist:
        return None
    size = np.array([picture.width, picture.height], np.float32)
    inset = (size - size / MARGIN) / 2
    box, undecided = (
        np.concatenate([inset, size - inset])[None].round(),
        np.array([[0.5, 0.25, 0.25]], np.float32),
    )
    return Detections(
        box.astype(np.float32), np.ones(1, np.float32), undecided, size[:1], np.ones((1, 1), np.float16)
    )
