"""What each night of a backfill costs besides its frames and moths, and how long `status` takes."""

import tempfile
import time
from pathlib import Path

from benchmarks import rig

STATIONS, NIGHTS, FRAMES = 5, 100, 5


def seconds(home: Path, *arguments: object) -> float:
    started = time.monotonic()
    rig.succeed(home, *arguments)
    return time.monotonic() - started


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        source, home = Path(scratch, "source"), Path(scratch, "home")
        rig.write_network(source, STATIONS, NIGHTS, FRAMES, in_view=0)
        each = seconds(home, "run", source) / (STATIONS * NIGHTS)
        print(
            f"{STATIONS * NIGHTS} simulated nights of {FRAMES} empty frames: {each:.2f} s each, all included"
        )
        for verb in (("run", source), ("status",), ("rebuild",)):
            print(f"then {verb[0]}: {seconds(home, *verb):.1f} s")
