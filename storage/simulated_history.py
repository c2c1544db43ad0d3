"""Past seasons for a simulated home, so that its trends have something to show."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from mothwatch.pipeline.errors import MothwatchError
from mothwatch.pipeline.simulation.seasons import SeasonsPlan, as_records, simulate_seasons
from mothwatch.storage.home import Home
from mothwatch.storage.imported_counts import import_counts
from mothwatch.storage.trend_updates import update_trends


def add_simulated_history(
    home: Home, stations: Sequence[str], yearly_factors: Mapping[str, float], plan: SeasonsPlan | None = None
) -> None:
    """Import simulated counts with these planted trends, and update the trends. Repeating it adds nothing.

    The taxa take their genus, family and English name from the models that the home's nights have used.
    """
    if not home.simulated:
        raise MothwatchError(f"{home.path} is not a simulated home, so it takes no simulated counts")
    records = as_records(simulate_seasons(stations, yearly_factors, plan))
    import_counts(home, pa.Table.from_pandas(records), "simulation", "replace")
    update_trends(home)
