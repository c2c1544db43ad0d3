import os

import pytest

from benchmarks.s3_server import s3_server
from tests.orchestration.scenes import Site
from tests.requirements import program


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("AWS_", "DAGSTER_", "MOTHWATCH_")) and name != "MOTHWATCH_CACHE":
            monkeypatch.delenv(name)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def s3(tmp_path):
    """Its keys are in no environment until a test puts them there."""
    with s3_server(tmp_path / "s3", program("minio")) as running:
        yield running
