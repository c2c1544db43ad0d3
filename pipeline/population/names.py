"""Matching the names that people write to a taxonomy."""

import re
from collections import defaultdict
from collections.abc import Iterable

from mothwatch.pipeline.population.survey import lineage
from mothwatch.pipeline.vision.findings import Rank
from mothwatch.pipeline.vision.taxonomy import UNNAMED, Taxon

UNIDENTIFIED = ("unidentified", "unidentified moth", "unknown", "unknown moth", "indet.", "moth")
UNSPECIFIED = re.compile(r"([a-z]+) (?:spp?|spec|indet)\.?", re.IGNORECASE)
WITH_AUTHOR = re.compile(r"([A-Z][a-z]+ [a-z-]+) [(\[]*[A-Z](?:.*\d{4}.*|.*\)|[a-z]*\.|[a-z]*)")


def spelling(name: str) -> str:
    """What is left of a name without case, spacing, hyphens and "The"."""
    plain = name.casefold().removeprefix("the ").replace("&", "and")
    return re.sub(r"[\s_.'’–-]", "", plain) or name


class NameIndex:
    """Finds taxa, and the genera and families above them, by scientific or English name."""

    def __init__(self, taxa: Iterable[Taxon]) -> None:
        """Where two of `taxa` have one scientific name, the first counts."""
        taxa = [*taxa, Taxon(label="", name=UNNAMED, rank="order")]
        self.by_name: dict[str, Taxon] = {}
        for taxon in [*taxa, *(higher for one in taxa for higher in lineage(one))]:
            self.by_name.setdefault(taxon.name, taxon)
        english = defaultdict(set)
        for taxon in taxa:
            if taxon.english_name:
                english[spelling(taxon.english_name)].add(taxon.name)
        self._spelled = dict.fromkeys(map(spelling, UNIDENTIFIED), self.by_name[UNNAMED])
        self._spelled |= {key: self.by_name[min(names)] for key, names in english.items() if len(names) == 1}
        self._spelled |= {spelling(name): taxon for name, taxon in self.by_name.items()}

    def match(self, name: str) -> Taxon:
        """An unknown name is kept as first spelled, with the rank that its form suggests. Nothing is guessed
        from similar names, since Grey Pug and Green Pug are different moths."""
        key = spelling(name)
        if key not in self._spelled:
            shortened = UNSPECIFIED.fullmatch(name) or WITH_AUTHOR.fullmatch(name)
            known = self.by_name.get(shortened[1].capitalize()) if shortened else None
            self._spelled[key] = known or self._unknown(name)
        return self._spelled[key]

    def _unknown(self, name: str) -> Taxon:
        first = self.by_name.get(name.split()[0].capitalize())
        if first and first.rank == "genus":
            return Taxon(label="", name=name, rank=_rank_of(name), genus=first.name, family=first.family)
        return Taxon(label="", name=name, rank=_rank_of(name))


def _rank_of(name: str) -> Rank:
    if re.fullmatch(r"[a-z]+idae(?: \w+\.?)?", name, re.IGNORECASE):
        return "family"
    if re.search(r" spp?\.?$", name):
        return "genus"
    return "complex" if re.search(r"/| agg\.?$", name) else "species"
