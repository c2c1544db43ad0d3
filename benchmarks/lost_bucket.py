"""Stop or freeze the bucket in the middle of a backfill, time the error, and check the rerun's tables."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks import rig
from benchmarks.kills import saved_nights
from benchmarks.s3_server import S3Server, s3_server


def lose_bucket(
    server: S3Server, source: str, home: Path, clean: Path, lose: Callable[[], None]
) -> tuple[float, str]:
    """The seconds until the run gave up, and its last line."""
    process = rig.start(home, "run", source, environment=server.environment)
    while process.poll() is None and not saved_nights(home):
        time.sleep(0.002)
    lose()
    lost = time.monotonic()
    output = process.communicate()[0]
    seconds = time.monotonic() - lost
    server.stop()
    server.start()
    if process.returncode == 0 or "Traceback" in output:
        raise AssertionError(output)
    rig.succeed(home, "run", source, environment=server.environment)
    if rig.tables(home) != rig.tables(clean):
        raise AssertionError(f"{home} differs from a clean run")
    return seconds, output.splitlines()[-1]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, s3_server(Path(scratch, "s3")) as server:
        folder = Path(scratch)
        rig.write_network(folder / "source", stations=2, nights=2, frames=40)
        rig.succeed(folder / "clean", "run", folder / "source")
        source = server.upload(folder / "source", "frames")
        for name, lose in (("stopped", server.stop), ("frozen", server.freeze)):
            seconds, message = lose_bucket(server, source, folder / name, folder / "clean", lose)
            print(f"{name}: gave up after {seconds:.0f} s, and the rerun ended like a clean run\n  {message}")
