"""The yearly change through a taxon's season indices, its interval and its class (after TRIM)."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from scipy import special

from mothwatch.pipeline.population.collation import LinkedSeasons

TrendClass = Literal[
    "strong decrease", "moderate decrease", "stable", "uncertain", "moderate increase", "strong increase"
]
TREND_CLASSES: tuple[TrendClass, ...] = get_args(TrendClass)
SEASONS_FOR_A_SLOPE = 3
WIDEST_MARGIN = 20
"""On the log scale. It keeps limits finite where next to nothing is known."""


@dataclass(frozen=True)
class Slope:
    """Of the log index, per year."""

    value: float
    trim_error: float
    regression_error: float
    """From the scatter about the line. Unlike TRIM's, it sees good and bad years that all stations share."""
    freedom: int

    @property
    def error(self) -> float:
        return max(self.trim_error, self.regression_error)

    @property
    def yearly_factors(self) -> tuple[float, float, float]:
        """The estimate, and its lower and upper 95% limit."""
        margin = min(special.stdtrit(self.freedom, 0.975) * self.error, WIDEST_MARGIN)
        return np.exp(self.value), np.exp(self.value - margin), np.exp(self.value + margin)

    @property
    def p_value(self) -> float:
        return 2 * special.stdtr(self.freedom, -abs(self.value) / self.error)


def fit_slope(linked: LinkedSeasons) -> Slope:
    years = linked.seasons - linked.seasons.mean()
    logs = np.log(linked.index)
    weights = years / (years @ years)
    slope = weights @ logs
    scatter = logs - logs.mean() - slope * years
    freedom = len(years) - 2
    return Slope(
        float(slope),
        trim_error=np.sqrt(weights @ linked.covariance @ weights),
        regression_error=np.sqrt(scatter @ scatter / freedom / (years @ years)),
        freedom=freedom,
    )


def classify(low: float, high: float, discovery: bool = True) -> TrendClass:
    """The class for these limits of the yearly factor. Only a `discovery` is called a change."""
    if discovery and low > 1:
        return "strong increase" if low > 1.05 else "moderate increase"
    if discovery and high < 1:
        return "strong decrease" if high < 0.95 else "moderate decrease"
    return "stable" if low >= 0.95 and high <= 1.05 else "uncertain"
