import shutil
import time

import pytest

from benchmarks import rig
from benchmarks.browser import free_port
from benchmarks.dask_cluster import dask_cluster
from mothwatch.orchestration import cluster as cluster_module
from mothwatch.orchestration.planning import Selection
from mothwatch.orchestration.runs import open_run
from mothwatch.storage.models import model_folder
from tests.orchestration.scenes import THREE_MOTHS
from tests.unattended.services import PATIENCE_SECONDS, files_holding


def test_with_a_worker_killed_midway_the_results_equal_a_local_runs(site, s3, tmp_path):
    for station in "ab":
        for day in range(3):
            site.night(THREE_MOTHS, frames=2, day=day, station=station)
    source = s3.upload(site.source, "frames")
    model = shutil.copytree(model_folder(), tmp_path / "own-model")
    with dask_cluster(tmp_path / "cluster") as cluster:
        doomed = cluster.add_worker("doomed", s3.environment)
        cluster.add_worker("survivor", s3.environment)
        with cluster.client() as client:
            client.wait_for_workers(2, PATIENCE_SECONDS)
            (address,) = (
                at for at, one in client.scheduler_info()["workers"].items() if one["name"] == "doomed"
            )
            options = ("--scheduler", cluster.address, "--model", model)
            run = rig.start(site.home.path, "run", source, *options, environment=s3.environment)
            try:
                deadline = time.monotonic() + PATIENCE_SECONDS
                while not client.processing()[address]:
                    assert run.poll() is None, run.stdout.read()
                    assert time.monotonic() < deadline
                    time.sleep(0.05)
                doomed.kill()
                # From here on, no worker could be reading the coordinator's copy.
                shutil.rmtree(model)
                output = run.communicate(timeout=PATIENCE_SECONDS)[0]
            finally:
                run.kill()
    assert run.returncode == 0, output
    assert site.tables()["individuals"]
    assert site.tables() == site.clean_tables()
    assert files_holding([s3.key, s3.secret], tmp_path / "cluster", site.home.path) == []


@pytest.fixture
def attempt(site, s3, monkeypatch):
    site.night(frames=1)
    source = s3.upload(site.source, "frames")
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)

    def run_on(scheduler):
        run = open_run(site.home, source, None, "cpu", scheduler)
        run.plan(Selection())
        list(run.execute())
        assert site.rows("SELECT * FROM nights") == []
        return run.report.stopped_by

    return run_on


def test_a_cluster_that_cannot_work_is_named_and_nothing_is_stored(attempt, s3, tmp_path, monkeypatch):
    with monkeypatch.context() as impatient:
        impatient.setattr(cluster_module, "SECONDS_TO_CONNECT", 1)
        assert "no Dask scheduler answers" in attempt(f"tcp://127.0.0.1:{free_port()}")
    with dask_cluster(tmp_path / "cluster") as cluster, cluster.client():
        with monkeypatch.context() as impatient:
            impatient.setattr(cluster_module, "SECONDS_WITHOUT_WORKERS", 1)
            assert "has no workers" in attempt(cluster.address)
        cluster.add_worker("stranger", {"AWS_SECRET_ACCESS_KEY": "not-the-secret"})
        assert "the worker stranger: s3://frames: AWS_SECRET_ACCESS_KEY is wrong" in attempt(cluster.address)
