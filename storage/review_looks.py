"""Individuals' stored embeddings, ready for grouping and teaching."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from mothwatch.pipeline.review.looks import class_vectors, looks_of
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


def describe(connection: Connection, home: Home, refs: Sequence[Ref], model: Model) -> Described:
    """Leaves out those that this model's encoder has not described. Keep a night's refs together."""
    found, sides = [], []
    looks = [np.empty((0, class_vectors(model.head).shape[1]), np.float32)]
    for start in range(0, len(refs), INSECTS_AT_ONCE):
        kept = kept_views(
            connection, home, refs[start : start + INSECTS_AT_ONCE], ["encoder", "embedding", *CORNERS]
        )
        embeddings, views_each = [], []
        for ref, views in kept.items():
            own = [
                v["embedding"] for v in views if v["embedding"] and v["encoder"] == model.encoder.fingerprint
            ]
            if own:
                x0, _, x1, _ = crop_bounds(tuple(views[0][corner] for corner in CORNERS))
                found.append(ref)
                sides.append(x1 - x0)
                embeddings += own
                views_each.append(len(own))
        if embeddings:
            stacked = np.frombuffer(b"".join(embeddings), HALF).reshape(len(embeddings), -1)
            looks.append(looks_of(model.head, stacked, np.array(views_each)))
    return Described(found, np.vstack(looks), np.array(sides))


def unreviewed_moths(
    connection: Connection, home: Home, scope: Scope, condition: str, most: int
) -> list[Ref]:
    """The newest nights' first. `condition` is SQL on `rank`."""
    query = f"""SELECT station, night, individual FROM individuals
                WHERE kind = 'moth' AND reviewer IS NULL AND {condition}
                ORDER BY night DESC, station, individual"""
    nights = newest_first(connection, f"FROM abundance WHERE {condition}", scope)
    return [Ref(*row) for row in islice(waiting_in(connection, home, nights, query), most)]
