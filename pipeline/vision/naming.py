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
    sides, confidences = np.array([evidence.crop_side]), np.array([moth_confidence])
    return name_moths(evidence.likeness[None], sides, taxa, calibration, allowed, confidences)[0]


def name_moths(
    likeness: NDArray,
    crop_sides: NDArray,
    taxa: Sequence[Taxon],
    calibration: Calibration,
    allowed: frozenset[str] | None,
    moth_confidences: NDArray,
) -> list[Name]:
    """Species, else genus, else family, else Lepidoptera, whose confidence is that of being a moth at all.

    A name outside `allowed` is passed over. Its probability is not handed to the runner-up, which would
    turn a moth that does not belong into a confident record of one that does.
    """
    probabilities = softmax(calibration.sharpness * likeness.astype(float), axis=1)
    order = np.argsort(-probabilities, kind="stable")[:, :CANDIDATES]
    candidates = [
        tuple(Candidate(taxa[index].name, share) for index, share in zip(indices, shares, strict=True))
        for indices, shares in zip(
            order.tolist(), np.take_along_axis(probabilities, order, 1).tolist(), strict=True
        )
    ]
    is_added = np.isin(np.arange(len(taxa)), calibration.taught.classes if calibration.taught else ())
    by_added = is_added[order[:, 0]]
    # A trained class's lead is taken as in its calibration, when the added classes were mere strangers.
    rivals = np.where(is_added & ~by_added[:, None], 0, probabilities)
    rivals /= rivals.sum(axis=1, keepdims=True)
    names: dict[int, Name] = {}
    for level in LEVELS:
        rule, groups = getattr(calibration, level), np.array([name_at(taxon, level) or "" for taxon in taxa])
        numbers = np.unique(groups, return_inverse=True)[1]
        kin = numbers[order[:, :1]] == numbers
        seen = _signs(likeness, crop_sides, rivals, kin)
        estimates, thresholds = expit(seen @ rule.weights + rule.bias), np.full(len(seen), rule.threshold)
        if level == "species" and (taught := calibration.taught):
            estimates[by_added] = expit(seen[by_added] @ taught.weights + taught.bias)
            thresholds[by_added] = taught.threshold
        # However familiar the moth looks, a name is no surer than its share among the known classes.
        confidences = np.minimum(estimates, (probabilities * kin).sum(axis=1))
        for row in np.flatnonzero(confidences >= thresholds).tolist():
            best = taxa[order[row, 0]]
            if row not in names and (name := name_at(best, level)) and (allowed is None or name in allowed):
                rank = best.rank if level == "species" else level
                names[row] = Name(name, rank, float(confidences[row]), candidates[row])
    return [
        names.get(row) or Name(UNNAMED, "order", confidence, candidates[row])
        for row, confidence in enumerate(moth_confidences.tolist())
    ]


def name_at(taxon: Taxon, level: Level) -> str | None:
    return taxon.name if level == "species" else getattr(taxon, level)


def signs(evidence: Evidence, kin: NDArray, sharpness: float) -> NDArray:
    """What tells a right name from a wrong one: the best likeness, its lead, and the crop's size.

    The number of classes in the group counts too: a genus of one class is hardly safer than that class.
    """
    probabilities = softmax(sharpness * evidence.likeness.astype(float))
    return _signs(evidence.likeness[None], np.array([evidence.crop_side]), probabilities[None], kin[None])[0]


def _signs(likeness: NDArray, crop_sides: NDArray, probabilities: NDArray, kin: NDArray) -> NDArray:
    lead = logit((probabilities * kin).sum(axis=1).clip(1e-9, 1 - 1e-9))
    sizes = np.log(crop_sides.clip(24, 320))
    return np.column_stack([likeness.max(axis=1), lead, sizes, np.log(kin.sum(axis=1))])


def allowed_names(
    taxa: Sequence[Taxon], abroad: bool, checklist: frozenset[str] | None
) -> frozenset[str] | None:
    """None for all. Abroad there are only the classes taught there, as even the region's families mislead."""
    if abroad:
        return frozenset(taxon.name for taxon in taxa if taxon.taught in ("abroad", "both"))
    native = [taxon for taxon in taxa if taxon.taught != "abroad"]
    if checklist is not None:
        # What reviewers have seen outranks a list, on which no morphospecies could stand.
        return names_on_checklist(native, checklist) | {taxon.name for taxon in native if taxon.taught}
    if len(native) == len(taxa):
        return None
    return frozenset(name for taxon in native for level in LEVELS if (name := name_at(taxon, level)))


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
