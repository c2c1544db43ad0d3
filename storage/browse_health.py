"""The stations' problems, for showing them."""

from dataclasses import dataclass

import pandas as pd

from mothwatch.storage.database import reading
from mothwatch.storage.home import Home
from mothwatch.storage.status import Problem, current_problems


@dataclass(frozen=True)
class Health:
    current: list[Problem]
    findings: pd.DataFrame
    """The table `health`, the latest night first."""
    deployments: pd.DataFrame
    """`station, deployment, since, lamp, camera, schedule`."""


def read_health(home: Home) -> Health:
    deployments = "SELECT station, deployment, since, lamp, camera, schedule FROM deployments ORDER BY ALL"
    with reading(home) as connection:
        return Health(
            current_problems(connection),
            connection.sql("FROM health ORDER BY night DESC NULLS FIRST, station, finding").df(),
            connection.sql(deployments).df(),
        )
