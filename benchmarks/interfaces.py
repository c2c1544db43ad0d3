"""What a backfill costs besides its frames, and the same work through the command line, daemon and Dask.

    python -m benchmarks.interfaces [--large-night FOLDER]

The backfills are one station's simulated nights of five empty frames. A night's overhead is all that is left
of the time after computing it: start-up, planning, saving, publishing and Dagster's events.
"""

import os
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Annotated

import dagster as dg
import typer
from joblib import cpu_count

from benchmarks import rig
from benchmarks.browser import free_port
from benchmarks.dask_cluster import dask_cluster
from mothwatch.orchestration.computing import NightTask, compute_night
from mothwatch.orchestration.planning import Selection
from mothwatch.orchestration.runs import open_run
from mothwatch.pipeline.captures.pictures import encode_jpeg
from mothwatch.pipeline.simulation.night import NightPlan, SimulatedNight
from mothwatch.storage.database import reading
from mothwatch.storage.home import open_home

FRAMES = 5
NIGHTS_SAMPLED = 30
PATIENCE_SECONDS = 900

Interface = Callable[[Path, Path], float]
"""From a source and a new home to the seconds that it took."""


def write_backfill(source: Path, nights: int) -> Path:
    """The same frames on each date, since rendering takes longer than processing."""
    (folder := source / "simulated").mkdir(parents=True)
    night = SimulatedNight(NightPlan(frames=FRAMES, in_view=0, width=960, height=540), rig.specimens())
    for frame in range(FRAMES):
        data = encode_jpeg(night.render(frame))
        for day in range(nights):
            taken = rig.FIRST_EVENING + timedelta(days=-day, seconds=10 * frame)
            (folder / rig.frame_name(taken)).write_bytes(data)
    return source


def computing_alone(source: Path, home: Path) -> float:
    """The seconds a night, with the networks loaded."""
    run = open_run(open_home(home), str(source), None, "cpu", None)
    run.plan(Selection())
    (plan,) = run.report.plans
    tasks = [NightTask(plan.station, job.night, job.new, (), ()) for job in plan.jobs[:NIGHTS_SAMPLED]]
    compute_night(tasks[0], run.source, run.model)
    started = time.monotonic()
    for task in tasks:
        compute_night(task, run.source, run.model)
    return (time.monotonic() - started) / len(tasks)


def by_command(source: Path, home: Path, options: tuple[str, ...] = ()) -> float:
    started = time.monotonic()
    rig.succeed(home, "run", source, *options)
    return time.monotonic() - started


def by_daemon(source: Path, home: Path) -> float:
    """From the sensor's first request to the end of the last run. The trends follow in a run of their own."""
    run = open_run(open_home(home), str(source), None, "cpu", None)
    run.plan(Selection())
    files, deadline = sum(job.files_to_read for _, job in run.report.due), time.monotonic() + PATIENCE_SECONDS
    serve = rig.start(home, "serve", source, "--no-dashboard", f"--dagster-port={free_port()}")

    def wait() -> None:
        if serve.poll() is not None or time.monotonic() > deadline:
            serve.terminate()
            raise RuntimeError(serve.communicate()[0])
        time.sleep(2)

    try:
        while _files_stored(home) < files:
            wait()
        with dg.DagsterInstance.from_config(str(home / "dagster")) as instance:
            of_nights = dg.RunsFilter(job_name="process_nights")
            while not all(one.end_time for one in instance.get_run_records(of_nights)):
                wait()
            runs = instance.get_run_records(of_nights)
    finally:
        serve.terminate()
        serve.wait()
    return max(one.end_time or 0 for one in runs) - min(one.create_timestamp.timestamp() for one in runs)


def _files_stored(home: Path) -> int:
    if not open_home(home).database.exists():
        return 0
    with reading(open_home(home)) as connection:
        return connection.sql("SELECT coalesce(sum(files), 0) FROM nights").fetchall()[0][0]


def compare(
    source: Path, folder: Path, interfaces: dict[str, Interface], say: Callable[[float], str]
) -> None:
    for name, interface in interfaces.items():
        print(f"  {name:13}{say(interface(source, folder / name))}", flush=True)
    first, *others = (rig.tables(folder / name) for name in interfaces)
    if any(tables != first for tables in others):
        raise AssertionError("the results differ")


def main(
    nights: Annotated[int, typer.Option(help="Of the backfill on the command line.")] = 500,
    fewer: Annotated[int, typer.Option(help="Nights of the backfill through all three.")] = 100,
    large_night: Annotated[Path | None, typer.Option(help="A source to time through all three.")] = None,
) -> None:
    # Without bytecode, each process would compile its libraries first.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as scratch, dask_cluster(Path(scratch, "cluster")) as cluster:
        folder = Path(scratch)
        one, few, many = (write_backfill(folder / f"{at}", n) for at, n in enumerate((1, fewer, nights)))
        cluster.add_worker("worker", {"LOKY_MAX_CPU_COUNT": str(cpu_count())})
        by_dask = partial(by_command, options=("--scheduler", cluster.address))
        by_command(one, folder / "warm")
        by_dask(one, folder / "warm-worker")
        print(f"one night, command line: {by_command(one, folder / 'one'):.1f} s")
        alone = computing_alone(few, folder / "unused")
        print(f"computing alone: {alone:.3f} s a night")

        def with_overhead(count: int, seconds: float) -> str:
            return f"{seconds:.1f} s, overhead {seconds / count - alone:.3f} s a night"

        print(f"{nights} nights, command line: {with_overhead(nights, by_command(many, folder / 'many'))}")
        interfaces: dict[str, Interface] = {"command line": by_command, "daemon": by_daemon, "Dask": by_dask}
        print(f"{fewer} nights:")
        compare(few, folder / "few", interfaces, partial(with_overhead, fewer))
        if large_night:
            print(f"{large_night}:")
            compare(large_night.resolve(), folder / "large", interfaces, "{:.1f} s".format)


if __name__ == "__main__":
    typer.run(main)
