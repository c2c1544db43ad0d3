"""Labelled photos, and the tidying that a folder of them needs before training."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import radius_neighbors_graph

from mothwatch.pipeline.captures.pictures import Pixels, UnreadablePicture, decode, fitted, resized
from mothwatch.pipeline.simulation.cutouts import Cutout, cut_out
from mothwatch.pipeline.threads import on_every_core
from mothwatch.pipeline.vision.crops import LARGEST_CROP
from mothwatch.pipeline.vision.manifest import digest_of
from mothwatch.pipeline.vision.taxonomy import Taxon

THUMBNAIL_SIDE = 24
# In levels of 255. Saving a photo again, or at another size, changes its thumbnail by less,
# on average and at any one place.
DUPLICATE_DISTANCE, DUPLICATE_PEAK = 1.2, 7


@dataclass(frozen=True)
class Photo:
    name: str
    taxon: Taxon
    read: Callable[[], bytes]

    def pixels(self) -> Pixels:
        try:
            pixels = decode(self.read(), LARGEST_CROP).pixels
        except UnreadablePicture as cause:
            raise UnreadablePicture(f"{self.name}: {cause}") from cause
        return fitted(pixels, LARGEST_CROP) if max(pixels.shape) > LARGEST_CROP else pixels

    def cutout(self) -> Cutout | None:
        return cut_out(self.pixels(), "moth", self.taxon.name)

    def digest(self) -> str:
        return digest_of(self.read())


@dataclass(frozen=True)
class Tidied:
    photos: list[Photo]
    notes: list[str]
    """What was left out, and why."""
    least: int = 0
    """The photos that a class needed."""


def tidy(photos: Sequence[Photo], least: int, most: int, wished_least: int = 0) -> Tidied:
    """Leave out the unreadable, duplicates and classes of under `least` photos; cap the rest at `most`.

    `wished_least` applies instead where it leaves two classes and half of the photos.
    """
    thumbnails = list(on_every_core(_thumbnail, photos))
    notes = [own for own in thumbnails if isinstance(own, str)]
    readable = [index for index, own in enumerate(thumbnails) if not isinstance(own, str)]
    by_class: dict[Taxon, list[Photo]] = {photo.taxon: [] for photo in photos}
    for first, *copies in _look_alikes(
        [photos[i] for i in readable], np.array([thumbnails[i] for i in readable])
    ):
        if any(copy.taxon != first.taxon for copy in copies):
            notes.append(
                f"{', '.join(photo.name for photo in (first, *copies))}: one photo in several classes"
            )
            continue
        notes += [f"{copy.name}: a duplicate of {first.name}" for copy in copies]
        by_class[first.taxon].append(first)
    counts = np.array([len(own) for own in by_class.values()])
    ample = counts[counts >= wished_least]
    if len(ample) >= 2 and 2 * ample.sum() >= counts.sum():
        least = max(least, wished_least)
    kept = []
    for taxon, own in by_class.items():
        if len(own) < least:
            notes.append(f"{taxon.label}: too few photos, {len(own)} of the {least} that a class needs")
            continue
        if len(own) > most:
            notes.append(f"{taxon.label}: {len(own) - most} photos beyond the {most} that a class may have")
        kept += [own[index] for index in np.unique(np.linspace(0, len(own) - 1, most).round().astype(int))]
    return Tidied(kept, notes, least)


def _thumbnail(photo: Photo) -> NDArray | str:
    try:
        return resized(photo.pixels(), THUMBNAIL_SIDE, THUMBNAIL_SIDE).ravel().astype(np.float32)
    except UnreadablePicture as cause:
        return str(cause)


def _look_alikes(photos: Sequence[Photo], thumbnails: NDArray) -> list[list[Photo]]:
    if not photos:
        return []
    near = radius_neighbors_graph(thumbnails, DUPLICATE_DISTANCE * thumbnails.shape[1] ** 0.5)
    rows, columns = near.nonzero()
    near.data *= [
        np.abs(thumbnails[row] - thumbnails[column]).max() <= DUPLICATE_PEAK
        for row, column in zip(rows, columns, strict=True)
    ]
    near.eliminate_zeros()
    groups = defaultdict(list)
    for photo, group in zip(photos, connected_components(near)[1], strict=True):
        groups[group].append(photo)
    return list(groups.values())
