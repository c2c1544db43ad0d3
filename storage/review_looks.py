"""Individuals' stored embeddings, ready for grouping and teaching."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.captures.pictures import decode
from mothwatch.pipeline.review.looks import class_vectors, looks_of
from mothwatch.pipeline.vision.classifier import describe_insects, in_batches
from mothwatch.pipeline.vision.crops import crop_bounds
from mothwatch.pipeline.vision.model import Model
from mothwatch.storage.database import Connection
from mothwatch.storage.home import Home
from mothwatch.storage.night_format import CORNERS, HALF
from mothwatch.storage.review_cards import Scope, kept_views
from mothwatch.storage.review_queues import newest_first, waiting_in
from mothwatch.storage.verdicts import Ref

INSECTS_AT_ONCE = 1000


@dataclass(frozen=True)
class Described:
    refs: list[Ref]
    looks: NDArray
    sides: NDArray
    """Of each one's best crop, in the camera's pixels."""


def describe(
    connection: Connection, home: Home, refs: Sequence[Ref], model: Model, from_crops: bool = False
) -> Described:
    """Keep a night's refs together.

    Those that this model's encoder has not described are left out, or with `from_crops` described now.
    """
    found: list[Ref] = []
    sides = []
    looks = [np.empty((0, class_vectors(model.head).shape[1]), np.float32)]
    for start in range(0, len(refs), INSECTS_AT_ONCE):
        kept = kept_views(
            connection, home, refs[start : start + INSECTS_AT_ONCE], ["encoder", "embedding", *CORNERS]
        )
        embeddings = {ref: _embeddings(views, model) for ref, views in kept.items() if views}
        if from_crops and (missing := [ref for ref, own in embeddings.items() if not own]):
            crops = list(kept_views(connection, home, missing, ["jpeg"]).values())
            described = in_batches(partial(_embeddings_of_crops, model), crops, model.encoder.batch)
            embeddings |= zip(missing, described, strict=True)
        if embeddings := {ref: own for ref, own in embeddings.items() if own}:
            bounds = [crop_bounds(tuple(kept[ref][0][corner] for corner in CORNERS)) for ref in embeddings]
            found += embeddings
            sides += [x1 - x0 for x0, _, x1, _ in bounds]
            each = embeddings.values()
            looks.append(looks_of(model.head, np.concatenate([*each]), np.array([*map(len, each)])))
    return Described(found, np.vstack(looks), np.array(sides))


def _embeddings(views: Sequence[dict], model: Model) -> list[NDArray]:
    current = (view["embedding"] for view in views if view["encoder"] == model.encoder.fingerprint)
    return [np.frombuffer(embedding, HALF) for embedding in current if embedding]


def _embeddings_of_crops(model: Model, insects: Sequence[Sequence[dict]]) -> list[list[NDArray]]:
    crops = [[decode(view["jpeg"]).pixels for view in views] for views in insects]
    return [[look.embedding for look in looks] for looks in describe_insects(crops, model)]


def unreviewed_moths(
    connection: Connection, home: Home, scope: Scope, condition: str, most: int
) -> list[Ref]:
    """The newest nights' first. `condition` is SQL on `rank`."""
    query = f"""SELECT station, night, individual FROM individuals
                WHERE kind = 'moth' AND reviewer IS NULL AND {condition}
                ORDER BY night DESC, station, individual"""
    nights = newest_first(connection, f"FROM abundance WHERE {condition}", scope)
    return [Ref(*row) for row in islice(waiting_in(connection, home, nights, query), most)]
