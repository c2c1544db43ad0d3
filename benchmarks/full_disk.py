"""Let the disk fill at different points of a run, and check that a rerun ends with a clean run's tables.

It mounts a small memory disk, so it needs Linux and root.
"""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks import rig


@contextmanager
def small_disk(path: Path, kilobytes: int) -> Iterator[Path]:
    path.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={kilobytes}k", "tmpfs", path], check=True)
    try:
        yield path
    finally:
        subprocess.run(["umount", path], check=True)


def run_out_of_space(source: Path, disk: Path, clean: Path, kilobytes: int) -> str:
    """Returns the last line of the run that found only so much room."""
    with small_disk(disk, kilobytes):
        status, output = rig.command(disk / "home", "run", source)
        subprocess.run(["mount", "-o", "remount,size=100m", disk], check=True)
        rig.succeed(disk / "home", "run", source)
        if "Traceback" in output or rig.tables(disk / "home") != rig.tables(clean):
            raise AssertionError(f"with {kilobytes} kB:\n{output}")
    return output.splitlines()[-1] if status else "(there was room enough)"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rig.write_network(folder / "source", stations=2, nights=3, frames=4)
        rig.succeed(folder / "clean", "run", folder / "source")
        for room in (4, 300, 1200, 2500, 4000):
            print(
                f"{room:5} kB:",
                run_out_of_space(folder / "source", folder / str(room), folder / "clean", room),
            )
    print("each rerun ended like a clean run")
