"""How two models did on the same verdicts."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

Outcome = Literal["right", "wrong", "unnamed"]
UNTESTED = (
    "The lesson cannot be judged yet: neither model named a moth of the nights that were held out. "
    "Name more moths of each species, on a second night too."
)


class Score(BaseModel, frozen=True):
    right: int = 0
    wrong: int = 0
    unnamed: int = 0
    """Left at a higher rank, which is true but says less."""

    @property
    def total(self) -> int:
        return self.right + self.wrong + self.unnamed

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> "Score":
        return cls(**{outcome: outcomes.count(outcome) for outcome in set(outcomes)})


class TaxonScores(BaseModel, frozen=True):
    taxon: str
    current: Score
    taught: Score


class Comparison(BaseModel, frozen=True):
    nights: int = 0
    """Those that were held out in turn. With none, there is no comparison."""
    current: Score = Score()
    taught: Score = Score()
    taxa: tuple[TaxonScores, ...] = ()

    @property
    def tells_anything(self) -> bool:
        """It does not where neither model named a held-out moth, as when each species has one night."""
        return any(score.right or score.wrong for score in (self.current, self.taught))
