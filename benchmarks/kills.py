"""Kill a backfill at random moments, and check that a rerun ends with a clean run's tables."""

import argparse
import random
import tempfile
import time
from pathlib import Path

from benchmarks import rig


def saved_nights(home: Path) -> int:
    return len(list(home.glob("record/nights/*/*.parquet")))


def backfill_with_kills(source: Path, folder: Path, clean: Path, kills: int, seed: int = 0) -> int:
    """Each backfill is killed again and again until it is through. Returns how many backfills that took."""
    rng, expected, backfills = random.Random(seed), rig.tables(clean), 0
    while kills:
        backfills += 1
        home = folder / f"killed-{backfills}"
        while kills and (before := saved_nights(home)) < saved_nights(clean):
            process = rig.start(home, "run", source)
            # Most of a short run is its start-up, so two kills in three wait until nights are being saved.
            if kills % 3:
                while process.poll() is None and saved_nights(home) == before:
                    time.sleep(0.002)
                time.sleep(rng.expovariate(1 / 0.15))
            else:
                time.sleep(rng.uniform(0.3, 4))
            kills -= process.poll() is None
            process.kill()
            process.communicate()
        rig.succeed(home, "run", source)
        if rig.tables(home) != expected:
            raise AssertionError(f"{home} differs from a clean run")
    return backfills


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rig.write_network(folder / "source", stations=4, nights=3, frames=4)
        rig.succeed(folder / "clean", "run", folder / "source")
        count = backfill_with_kills(folder / "source", folder, folder / "clean", options.kills, options.seed)
    print(f"{options.kills} kills in {count} backfills of 12 simulated nights: each ended like a clean run")
