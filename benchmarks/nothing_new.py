"""Time a run that finds nothing new among many processed objects, in a folder and in a bucket.

The objects are one-byte files, which are recorded as unreadable: such a run never looks inside a frame, so
it cannot tell, and the first run takes seconds instead of an hour.
"""

import argparse
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from datetime import timedelta
from io import BytesIO
from pathlib import Path

from benchmarks import rig
from benchmarks.s3_server import S3Server, s3_server
from mothwatch.orchestration.planning import Selection
from mothwatch.orchestration.runs import Run
from mothwatch.storage.bucket import Bucket
from mothwatch.storage.home import create_home
from mothwatch.storage.models import load_model

STATIONS, FRAMES_A_NIGHT = 10, 2880


def keys(objects: int) -> Iterator[str]:
    for number in range(objects):
        night, frame = divmod(number // STATIONS, FRAMES_A_NIGHT)
        time = rig.FIRST_EVENING + timedelta(days=night, seconds=10 * frame)
        yield f"simulated-{number % STATIONS}/{time:%Y-%m-%d}/{rig.frame_name(time)}"


def fill_folder(source: Path, home: Path, objects: int) -> None:
    for key in keys(objects):
        (source / key).parent.mkdir(parents=True, exist_ok=True)
        (source / key).write_bytes(b"x")
    rig.succeed(home, "run", source)


class UnreadBucket(Bucket):
    def read(self, key: str, limit: int | None = None) -> bytes:
        return b"x"


def fill_bucket(server: S3Server, home: Path, objects: int) -> None:
    """Uploading would take many minutes, so one object is cloned on the server's disk."""
    server.client.make_bucket("frames")
    server.client.put_object("frames", "seed", BytesIO(b"x"), 1)
    seed = server.folder / "frames" / "seed"
    stored = (seed / "xl.meta").read_bytes()
    shutil.rmtree(seed)
    for key in keys(objects):
        (folder := server.folder / "frames" / key).mkdir(parents=True)
        (folder / "xl.meta").write_bytes(stored)
    os.environ.update(server.environment)
    run = Run(create_home(home), UnreadBucket("s3://frames"), load_model())
    run.plan(Selection())
    list(run.execute())


def time_rerun(source: str | Path, home: Path) -> float:
    started = time.monotonic()
    output = rig.succeed(home, "run", source)
    if "Nothing new" not in output:
        raise AssertionError(output)
    return time.monotonic() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=200_000)
    objects = parser.parse_args().objects
    with tempfile.TemporaryDirectory() as scratch, s3_server(Path(scratch, "s3")) as server:
        folder = Path(scratch)
        fill_folder(folder / "source", folder / "of-folder", objects)
        print(f"{objects:,} files in a folder: {time_rerun(folder / 'source', folder / 'of-folder'):.1f} s")
        fill_bucket(server, folder / "of-bucket", objects)
        print(f"{objects:,} objects in a bucket: {time_rerun('s3://frames', folder / 'of-bucket'):.1f} s")
