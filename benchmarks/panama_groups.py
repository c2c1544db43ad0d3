"""Whether the large orange moths with dark wing tips at the station `panama` fall into one group.

python -m benchmarks.panama_groups STATIONS
"""

import tempfile
from pathlib import Path

import typer

from benchmarks import rig
from mothwatch.storage.database import reading
from mothwatch.storage.home import Home, open_home
from mothwatch.storage.review_groups import read_groups

# A point on each such moth's body, model-labelled from the frames.
ORANGE = [
    *(("214539", x, y) for x, y in ((240, 340), (3320, 850), (3500, 1100), (830, 1460), (1900, 2040))),
    *(("224529", x, y) for x, y in ((1020, 500), (1840, 1610), (2110, 2000), (4020, 1470))),
]


def groups_of_the_orange_moths(home: Home) -> tuple[list[int | None], list[int]]:
    """The group that each is in, and all groups' sizes."""
    query = """SELECT arg_min(individual, abs(x0 + x1 - 2 * $x) + abs(y0 + y1 - 2 * $y)) FROM detections
               WHERE contains(key, $time) AND $x BETWEEN x0 AND x1 AND $y BETWEEN y0 AND y1"""
    with reading(home) as connection:
        ids = [connection.execute(query, {"time": t, "x": x, "y": y}).fetchall()[0][0] for t, x, y in ORANGE]
    groups = read_groups(home).groups
    numbers = {ref.individual: number for number, group in enumerate(groups) for ref in group.members}
    return [numbers.get(one) for one in ids], [len(group.members) for group in groups]


def main(stations: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        rig.succeed(Path(folder), "run", stations, "--station", "panama")
        found, sizes = groups_of_the_orange_moths(open_home(Path(folder)))
    print(f"the orange moths are in the groups {found}; the groups' sizes are {sizes}")


if __name__ == "__main__":
    typer.run(main)
