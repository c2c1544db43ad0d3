"""A backfill from a bucket on one single-core Dask worker and on two. It pins them, which takes Linux."""

import argparse
import os
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import psutil

from benchmarks import rig
from benchmarks.dask_cluster import DaskCluster, dask_cluster
from benchmarks.s3_server import s3_server
from mothwatch.orchestration.planning import Selection
from mothwatch.orchestration.runs import open_run
from mothwatch.pipeline.captures.pictures import encode_jpeg
from mothwatch.pipeline.simulation.night import NightPlan, SimulatedNight
from mothwatch.storage.home import create_home

NIGHTS = 4


def write_nights(folder: Path, frames: int) -> None:
    """The same night on each date, since rendering takes longer than processing."""
    folder.mkdir(parents=True)
    night = SimulatedNight(NightPlan(frames=frames, in_view=6, width=1280, height=720), rig.specimens())
    for frame in range(frames):
        data = encode_jpeg(night.render(frame))
        for day in range(NIGHTS):
            taken = rig.FIRST_EVENING + timedelta(days=day, seconds=10 * frame)
            (folder / rig.frame_name(taken)).write_bytes(data)


def seconds(home: Path, source: str, scheduler: str, selection: Selection) -> tuple[float, float]:
    """On the clock, and of the coordinator's CPU."""
    run = open_run(create_home(home), source, None, "cpu", scheduler)
    started, spent = time.monotonic(), time.process_time()
    run.plan(selection)
    list(run.execute())
    if not run.report.succeeded:
        raise RuntimeError(run.report.stopped_by or run.report.failures)
    return time.monotonic() - started, time.process_time() - spent


def workers_cpu(cluster: DaskCluster) -> float:
    workers = (process for name, process in cluster.processes.items() if name != "scheduler")
    return sum(sum(psutil.Process(worker.pid).cpu_times()[:2]) for worker in workers)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=120, help="a night")
    frames = parser.parse_args().frames
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with s3_server(folder / "s3") as s3, dask_cluster(folder / "cluster") as cluster:
            write_nights(folder / "source" / "simulated", frames)
            write_nights(folder / "source" / "warming-up", 3)
            source = s3.upload(folder / "source", "frames")
            os.environ.update(s3.environment)
            taken = []
            for count, core in enumerate(sorted(os.sched_getaffinity(0))[:2], 1):
                os.sched_setaffinity(cluster.add_worker(f"worker-{count}", {}).pid, {core})
                with cluster.client() as client:
                    client.wait_for_workers(count, 120)
                seconds(folder / f"warm-{count}", source, cluster.address, Selection(("warming-up",)))
                before = workers_cpu(cluster)
                wall, cpu = seconds(folder / f"{count}", source, cluster.address, Selection(("simulated",)))
                taken.append(wall)
                total = NIGHTS * frames
                print(f"{count}: {wall:.1f} s, {total / wall:.1f} frames/s")
                print(f"   CPU: workers {workers_cpu(cluster) - before:.1f} s, coordinator {cpu:.2f} s")
        if rig.tables(folder / "1") != rig.tables(folder / "2"):
            raise AssertionError("the results differ")
        stored = sum(path.stat().st_size for path in (folder / "2" / "record").rglob("*.parquet"))
        print(f"{NIGHTS} nights of {frames} frames: {taken[0] / taken[1]:.2f} times; {stored / 1e6:.1f} MB")
