import pytest

from benchmarks import rig
from benchmarks.s3_server import s3_server
from tests.orchestration.scenes import Site
from tests.requirements import program


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in ("DAGSTER_HOME", "MOTHWATCH_WEBHOOK_URL", "MOTHWATCH_MODEL", "AWS_SESSION_TOKEN"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def server(tmp_path, monkeypatch):
    with s3_server(tmp_path / "s3", program("minio")) as running:
        for name, value in running.environment.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture(scope="session")
def backfill(tmp_path_factory):
    """A small simulated source, and the home that one clean run of the command makes of it."""
    folder = tmp_path_factory.mktemp("backfill")
    rig.write_network(folder / "source", stations=2, nights=2, frames=3)
    rig.succeed(folder / "clean", "run", folder / "source")
    return folder / "source", folder / "clean"
