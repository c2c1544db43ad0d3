"""Naming a stored night's individuals again, from their embeddings."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mothwatch.pipeline.review.looks import class_vectors, looks_of
from mothwatch.pipeline.vision.crops import crop_bounds
from mothwatch.pipeline.vision.findings import KINDS
from mothwatch.pipeline.vision.individuals import judge_kind
from mothwatch.pipeline.vision.locality import Locality
from mothwatch.pipeline.vision.model import Model
from mothwatch.pipeline.vision.naming import name_moths
from mothwatch.pipeline.vision.taxonomy import UNNAMED
from mothwatch.storage.night_format import CORNERS, HALF, PARTS

NAMED = ("kind", "taxon", "rank", "confidence", "candidates")
INSECTS_AT_ONCE = 2000


def renamed_individuals(
    parts: dict[str, pa.Table], model: Model, locality: Locality, same_kinds: bool
) -> pa.Table | None:
    """The part `individuals` as this model would have made it; None if another encoder described them.

    `same_kinds` promises that the night's model told moths from other things as this one does.
    """
    individuals, views = parts["individuals"], parts["views"]
    ids = individuals["individual"].combine_chunks()
    owners = pc.index_in(views["individual"], ids).fill_null(-1).to_numpy()
    described = np.flatnonzero(views["embedding"].is_valid().to_numpy() & (owners >= 0))
    if set(views["encoder"].take(described).to_pylist()) - {model.encoder.fingerprint}:
        return None
    best = np.flatnonzero((views["position"].to_numpy() == 0) & (owners >= 0))
    boxes = np.column_stack([views[corner].to_numpy()[best] for corner in CORNERS]).tolist()
    sides = np.zeros(len(ids))
    sides[owners[best]] = [x1 - x0 for x0, _, x1, _ in map(crop_bounds, boxes)]
    # An individual's views lie together.
    starts = np.append(np.flatnonzero(np.diff(owners[described], prepend=-1)), len(described))
    columns: dict[str, list] = {name: individuals[name].to_pylist() for name in NAMED[:-1]}
    columns["candidates"] = [[] if kind == "moth" else None for kind in columns["kind"]]
    detected, allowed = _detected_kinds(parts["detections"], ids), model.allowed_names(locality)
    for first in range(0, len(starts) - 1, INSECTS_AT_ONCE):
        edges = starts[first : first + INSECTS_AT_ONCE + 1]
        rows, views_each = owners[described[edges[:-1]]], np.diff(edges)
        embeddings = _stacked(views["embedding"], described[edges[0] : edges[-1]])
        likeness = looks_of(model.head, embeddings, views_each) @ class_vectors(model.head).T
        calibration, unknown = model.manifest.calibration, np.full(len(rows), np.nan)
        names = name_moths(likeness, sides[rows], model.taxa, calibration, allowed, unknown)
        for row, name, start, count in zip(rows, names, edges - edges[0], views_each, strict=False):
            kind, confidence = columns["kind"][row], columns["confidence"][row]
            # An unnamed moth's confidence is that of being a moth, which a named one has not kept.
            if not same_kinds or (name.taxon == UNNAMED and columns["taxon"][row] != UNNAMED):
                kind, confidence = judge_kind(detected[row], embeddings[start : start + count], model)
            confidence = confidence if name.taxon == UNNAMED else name.confidence
            values = (name.taxon, name.rank, confidence, [vars(one) for one in name.candidates])
            for column, value in zip(NAMED, (kind, *(values if kind == "moth" else [None] * 4)), strict=True):
                columns[column][row] = value
    for column, cells in columns.items():
        array = pa.array(cells, PARTS["individuals"][column])
        individuals = individuals.set_column(individuals.schema.get_field_index(column), column, array)
    return individuals


def _stacked(embeddings: pa.ChunkedArray, rows: NDArray) -> NDArray:
    chosen = embeddings.take(rows).combine_chunks()
    length = len(chosen[0].as_buffer()) // HALF.itemsize
    return np.frombuffer(chosen.buffers()[2], HALF, len(rows) * length).reshape(len(rows), length)


def _detected_kinds(detections: pa.Table, ids: pa.Array) -> NDArray:
    owners = pc.index_in(detections["individual"], ids).fill_null(len(ids)).to_numpy()
    scores = detections["score"].to_numpy()
    sums = np.column_stack(
        [np.bincount(owners, scores * detections[kind].to_numpy(), len(ids) + 1) for kind in KINDS]
    )
    return sums / np.bincount(owners, scores, len(ids) + 1).clip(1e-9)[:, None]
