"""How often audit-corrected intervals cover the true counts, with a confusion planted between two species.

    python -m benchmarks.audit_coverage

Simulated: a common and a rare species among eight others, audited in the order that the queue uses.
"""

from dataclasses import dataclass

import numpy as np

from mothwatch.pipeline.population.audit import Strata, corrected, next_strata

COMMON, RARE, UNNAMED = 0, 1, 2
OTHERS = (1500, 800, 400, 200, 100, 50, 20, 10)


@dataclass(frozen=True)
class Scenario:
    title: str
    common_as_rare: float
    rare_as_common: float
    audited: int = 300
    errors_reviewed: float = 0
    """The share of the machine's errors that other queues find afterwards."""


@dataclass(frozen=True)
class Coverage:
    covered: list[float]
    """Of the common and of the rare species."""
    rare_medians: list[float]
    """True, machine, corrected, low, high."""


SCENARIOS = (
    Scenario("3% of the common named as the rare", 0.03, 0),
    Scenario("half of the rare named as the common", 0, 0.5),
    Scenario("both, and half the errors found by other queues", 0.03, 0.5, errors_reviewed=0.5),
    Scenario("both, 60 audited", 0.03, 0.5, 60),
    Scenario("both, 2,000 audited", 0.03, 0.5, 2000),
)


def coverage(scenario: Scenario, runs: int) -> Coverage:
    rng, names = np.random.default_rng(0), 3 + len(OTHERS)
    chances = np.eye(names)
    chances[COMMON, :2] = 1 - scenario.common_as_rare, scenario.common_as_rare
    chances[RARE, :2] = scenario.rare_as_common, 1 - scenario.rare_as_common
    chances = 0.9 * chances + 0.1 * np.eye(names)[UNNAMED]
    hits, rare = [], []
    for _ in range(runs):
        true = rng.poisson([5000, 100, 0, *OTHERS])
        held = rng.multinomial(true, chances).T
        sizes = held.sum(axis=1)
        samples = np.bincount(next_strata(sizes.tolist(), [0] * names, scenario.audited), minlength=names)
        audited = np.array(
            [rng.multivariate_hypergeometric(row, n) for row, n in zip(held, samples, strict=True)]
        )
        known = audited + rng.binomial(held - audited, scenario.errors_reviewed * (1 - np.eye(names)))
        strata = Strata(sizes, np.arange(names), audited, known)
        limits = [
            known[:, name].sum() + np.array(corrected(strata, np.array([name]), strata.shares()))
            for name in (COMMON, RARE)
        ]
        hits.append([low <= true[name] <= high for name, (_, low, high) in enumerate(limits)])
        rare.append([true[RARE], sizes[RARE], *limits[RARE]])
    return Coverage(np.mean(hits, axis=0).tolist(), np.median(rare, axis=0).round().tolist())


if __name__ == "__main__":
    print("covered: common, rare; the rare one's medians: true, machine, corrected, low, high")
    for one in SCENARIOS:
        found = coverage(one, runs=1000)
        print(f"{one.title:50}", *(f"{share:.1%}" for share in found.covered), *map(int, found.rare_medians))
