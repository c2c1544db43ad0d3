"""The one rule that turns a moth's scores into the most specific name that is safe."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, softmax

from mothwatch.pipeline.vision.findings import Candidate, Name
from mothwatch.pipeline.vision.manifest import Calibration
from mothwatch.pipeline.vision.taxonomy import UNNAMED, Taxon

Level = Literal["species", "genus", "family"]
LEVELS: tuple[Level, ...] = ("species", "genus", "family")
CANDIDATES = 5


@dataclass(frozen=True)
class Evidence:
    likeness: NDArray
    """To each class, pooled over the moth's views."""
    crop_side: float
    """In the camera's pixels. A small crop resembles every class less, and proves less."""


def name_moth(
    evidence: Evidence,
    taxa: Sequence[Taxon],
    calibration: Calibration,
    allowed: frozenset[str] | None = None,
    moth_confidence: float = 1.0,
) -> Name:
    """Species, else genus, else family, else Lepidoptera, whose confidence is that of being a moth at all.

    A name outside `allowed` is passed over. Its probability is not handed to the runner-up, which would
    turn a moth that does not belong into a confident record of one that does.
    """
    probabilities = softmax(calibration.sharpness * evidence.likeness)
    order = np.argsort(-probabilities, kind="stable")[:CANDIDATES]
    candidates = tuple(Candidate(taxa[index].name, float(probabilities[index])) for index in order)
    best = taxa[order[0]]
    for level in LEVELS:
        name, rule = name_at(best, level), getattr(calibration, level)
        if name is None or (allowed is not None and name not in allowed):
            continue
        kin = np.array([name_at(taxon, level) == name for taxon in taxa])
        estimate = expit(signs(evidence, kin, calibration.sharpness) @ rule.weights + rule.bias)
        # However familiar the moth looks, a name is no surer than its share among the known classes.
        confidence = float(min(estimate, probabilities[kin].sum()))
        if confidence >= rule.threshold:
            return Name(name, best.rank if level == "species" else level, confidence, candidates)
    return Name(UNNAMED, "order", moth_confidence, candidates)


def name_at(taxon: Taxon, level: Level) -> str | None:
    return taxon.name if level == "species" else getattr(taxon, level)


def signs(evidence: Evidence, kin: NDArray, sharpness: float) -> NDArray:
    """What tells a right name from a wrong one: the best likeness, its lead, and the crop's size.

    The number of classes in the group counts too: a genus of one class is hardly safer than that class.
    """
    share = softmax(sharpness * evidence.likeness.astype(float))[kin].sum()
    lead = logit(np.clip(share, 1e-9, 1 - 1e-9))
    return np.array(
        [evidence.likeness.max(), lead, np.log(np.clip(evidence.crop_side, 24, 320)), np.log(kin.sum())]
    )


def names_on_checklist(taxa: Sequence[Taxon], checklist: frozenset[str]) -> frozenset[str]:
    """The model's names that a checklist admits: its species, their complexes and genera, and any family."""
    listed = {" ".join(name.casefold().split()[:2]) for name in checklist}
    genera = {name.split()[0] for name in listed if name}
    allowed = set()
    for taxon in taxa:
        genus, _, epithets = taxon.name.casefold().partition(" ")
        members = {taxon.name.casefold(), *(f"{genus} {epithet}" for epithet in epithets.split("/"))}
        if members & listed:
            allowed.add(taxon.name)
        if taxon.genus and taxon.genus.casefold() in genera:
            allowed.add(taxon.genus)
        if taxon.family:
            allowed.add(taxon.family)
    return frozenset(allowed)
