"""Gathers the cut-outs that training pastes: those of the photos at hand, and drawn ones."""

from collections.abc import Callable, Sequence

import numpy as np
from joblib import Parallel, delayed
from numpy.random import Generator

from mothwatch.pipeline.captures.pictures import Pixels
from mothwatch.pipeline.simulation.cutouts import Cutout, cut_out
from mothwatch.pipeline.simulation.drawn_fixtures import draw_fixture
from mothwatch.pipeline.simulation.drawn_insects import draw_insect
from mothwatch.pipeline.simulation.drawn_moths import draw_moth
from mothwatch.pipeline.training.scenes import Props
from mothwatch.pipeline.vision.findings import Kind


def cut_outs(photos: Sequence[Pixels], kind: Kind) -> list[Cutout | None]:
    return list(Parallel(n_jobs=-1, prefer="threads")(delayed(cut_out)(photo, kind, "") for photo in photos))


def drawn(kind: Kind, count: int, seed: int = 0) -> list[Cutout]:
    painters: dict[Kind, Callable[[Generator], Cutout]] = {
        # The first species are the demo's, which no training should have seen.
        "moth": lambda rng: draw_moth(int(rng.integers(1000, 10**6)), rng),
        "other_insect": draw_insect,
        "fixture": draw_fixture,
    }
    jobs = (delayed(painters[kind])(np.random.default_rng([seed, number])) for number in range(count))
    return list(Parallel(n_jobs=-1, prefer="threads")(jobs))


def scene_props(
    moths: Sequence[Pixels], others: Sequence[Pixels], sheets: Sequence[Pixels], drawings: int
) -> Props:
    pools = [
        (list(filter(None, cut_outs(moths, "moth"))), 0.52),
        (drawn("moth", drawings), 0.08),
        (list(filter(None, cut_outs(others, "other_insect"))), 0.16),
        (drawn("other_insect", drawings), 0.13),
        (drawn("fixture", drawings), 0.11),
    ]
    return Props(pools, sheets)
