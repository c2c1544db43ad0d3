"""The Poisson model behind both flight curves and season effects.

    count[row, column] ~ Poisson(exposure[row, column] × row effect × exp(basis @ coefficients)[column])

The row effects have a closed form and are profiled out, so a fit needs only the table's margins and a
handful of coefficients. That is what lets thousands of fits take seconds, where a general GLM routine
builds a column for every series.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MOST_STEPS = 100
LONGEST_STEP = 4.0
TOLERANCE = 1e-10


@dataclass(frozen=True)
class PoissonFit:
    columns: Floats
    """Each column's effect. They sum to 1."""
    rows: Floats
    information: Floats
    """Fisher's information on the coefficients. It is singular, as their common level is not defined."""


def fit_poisson(
    row_totals: Floats, column_totals: Floats, exposure: Floats, basis: Floats, penalty: Floats | None = None
) -> PoissonFit:
    """Newton's method on the concave likelihood. Every row needs a total and an exposure above zero."""
    size = basis.shape[1]
    # Holding the coefficients' sum at zero fixes their level and changes nothing else.
    restraint = np.ones((size, size)) + (0 if penalty is None else penalty)
    observed = column_totals @ basis

    def evaluate(coefficients: Floats) -> tuple[float, Floats, Floats]:
        logs = basis @ coefficients
        logs = np.maximum(logs - logs.max(), -300)
        columns = np.exp(logs)
        reach = exposure @ columns
        value = (
            column_totals @ logs - row_totals @ np.log(reach) - coefficients @ restraint @ coefficients / 2
        )
        return float(value), columns, reach

    coefficients = np.zeros(size)
    value, columns, reach = evaluate(coefficients)
    for _ in range(MOST_STEPS):
        expected = (row_totals / reach) @ exposure * columns
        row_means = exposure @ (basis * columns[:, None]) / reach[:, None]
        information = (basis.T * expected) @ basis - (row_means.T * row_totals) @ row_means
        gradient = observed - expected @ basis - restraint @ coefficients
        step = np.linalg.solve(information + restraint, gradient)
        if gradient @ step < TOLERANCE:
            _, columns, reach = evaluate(coefficients + step)
            break
        step *= min(1.0, LONGEST_STEP / np.abs(basis @ step)[expected > 1e-3].max(initial=1e-9))
        while (trial := evaluate(coefficients + step))[0] < value - 1e-9 * abs(value):
            step /= 2
        coefficients = coefficients + step
        value, columns, reach = trial
    return PoissonFit(columns / columns.sum(), row_totals / reach * columns.sum(), information)
