"""Gathers the cut-outs that training pastes: those of the photos at hand, and drawn ones."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from mothwatch.pipeline.captures.pictures import Pixels
from mothwatch.pipeline.simulation.chance import one_of
from mothwatch.pipeline.simulation.cutouts import CUTOUT_SIDE, Cutout, cut_out
from mothwatch.pipeline.simulation.drawn_fixtures import draw_fixture
from mothwatch.pipeline.simulation.drawn_insects import draw_insect
from mothwatch.pipeline.simulation.drawn_moths import draw_moth
from mothwatch.pipeline.simulation.sheets import clutter, worn_sheet
from mothwatch.pipeline.simulation.variations import chimera, with_legs
from mothwatch.pipeline.threads import on_every_core
from mothwatch.pipeline.training.photos import Photo
from mothwatch.pipeline.training.scenes import Props
from mothwatch.pipeline.training.views import Subject
from mothwatch.pipeline.vision.findings import KINDS, Kind


def cut_outs(photos: Sequence[Pixels], kind: Kind) -> list[Cutout | None]:
    return list(on_every_core(lambda photo: cut_out(photo, kind, ""), photos))


def specimens_from(photos: Sequence[Photo]) -> list[Cutout]:
    """The moths that can be cut out, labelled with their names."""
    return list(filter(None, on_every_core(Photo.cutout, photos)))


def drawn(kind: Kind, count: int, seed: int = 0) -> list[Cutout]:
    painters: dict[Kind, Callable[[Generator], Cutout]] = {
        # The first species are the demo's, which no training should have seen.
        "moth": lambda rng: draw_moth(int(rng.integers(1000, 10**6)), rng),
        "other_insect": draw_insect,
        "fixture": draw_fixture,
    }
    return list(
        on_every_core(painters[kind], (np.random.default_rng([seed, number]) for number in range(count)))
    )


def chimeras(moths: Sequence[Cutout], count: int) -> list[Cutout]:
    rng = np.random.default_rng(0)
    return [chimera(one_of(moths, rng), one_of(moths, rng), rng) for _ in range(count if moths else 0)]


def scene_props(
    moths: Sequence[Pixels], others: Sequence[Pixels], sheets: Sequence[Pixels], drawings: int
) -> Props:
    real, rng = list(filter(None, cut_outs(moths, "moth"))), np.random.default_rng(0)
    pools = [
        (real, 0.32),
        ([with_legs(moth, rng) for moth in real], 0.16),
        (chimeras(real, drawings), 0.05),
        (drawn("moth", drawings), 0.07),
        (list(filter(None, cut_outs(others, "other_insect"))), 0.16),
        (drawn("other_insect", drawings), 0.12),
        (drawn("fixture", drawings), 0.12),
    ]
    return Props(pools, sheets)


def classless_subjects(moths: Sequence[Subject], others: Sequence[Pixels], drawings: int) -> list[Subject]:
    """What must not be taken for a class: invented moths, other insects, fixtures and bare ground."""
    rng = np.random.default_rng(0)
    invented = chimeras([moth.cutout for moth in moths if moth.cutout], 2 * drawings)
    invented += [cutout for kind in KINDS for cutout in drawn(kind, drawings)]
    grounds = [(worn_sheet if number % 6 else clutter)(rng, CUTOUT_SIDE) for number in range(drawings)]
    insects = zip(others, cut_outs(others, "other_insect"), strict=True)
    return [
        *map(Subject.of_cutout, invented),
        *(Subject(ground, None, "fixture") for ground in grounds),
        # Photos of real insects teach more than drawings, so each stands twice.
        *[Subject(photo, cutout, "other_insect") for photo, cutout in insects] * 2,
    ]
