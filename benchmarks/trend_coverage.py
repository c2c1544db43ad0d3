"""How often the 95% intervals hold the planted trend, and how often a decline is found. All simulated."""

import argparse
from dataclasses import dataclass, replace

import pandas as pd

from mothwatch.pipeline.population.analysis import analyse
from mothwatch.pipeline.simulation.seasons import SeasonsPlan, simulate_seasons

DECLINE = 0.88
FACTORS = (DECLINE, 0.96, 1.0, 1.0, 1.06)
TAXA_PER_NETWORK = 50


@dataclass(frozen=True)
class Score:
    taxa: int
    coverage: float
    declines_found: float
    """Of the taxa that fall by 12% a year, the share whose interval lies below 1."""
    declines_classed: float
    """The share of them classed as a decrease, which also takes passing the control of false discoveries."""
    false_trends: float
    """Of the taxa without a trend, the share classed as an increase or a decrease."""


def score(networks: int, stations: int, plan: SeasonsPlan) -> Score:
    planted = {f"Taxon {i}": FACTORS[i % len(FACTORS)] for i in range(TAXA_PER_NETWORK)}
    names = [f"station {i}" for i in range(stations)]
    surveys = (simulate_seasons(names, planted, replace(plan, seed=plan.seed + i)) for i in range(networks))
    table = pd.concat(analyse(survey).trends.table for survey in surveys).query("rank == 'species'")
    truth = table["taxon"].map(planted)
    return Score(
        taxa=len(table),
        coverage=((table["low"] <= truth) & (truth <= table["high"])).mean(),
        declines_found=(table["high"][truth == DECLINE] < 1).mean(),
        declines_classed=table["class"][truth == DECLINE].str.contains("decrease").mean(),
        false_trends=table["class"][truth == 1].str.contains("crease").mean(),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=20, help=f"each has {TAXA_PER_NETWORK} taxa")
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    usual = SeasonsPlan(seed=options.seed)
    print("| set-up | taxa | coverage | declines found | declines classed | false trends |")
    print("|---" * 6 + "|")
    for name, stations, plan in (
        ("8 stations", 8, usual),
        ("1 station", 1, usual),
        ("8 stations, scarce taxa", 8, replace(usual, moths=(1, 5))),
        ("8 stations, winter flights", 8, replace(usual, peak_days=(330, 400))),
        ("8 stations, wilder years", 8, replace(usual, year_spread=0.5)),
    ):
        found = score(options.networks, stations, plan)
        shares = (found.coverage, found.declines_found, found.declines_classed, found.false_trends)
        print(
            f"| {name} | {found.taxa} | " + " | ".join(f"{share:.1%}" for share in shares) + " |", flush=True
        )


if __name__ == "__main__":
    main()
