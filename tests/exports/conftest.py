import shutil
from datetime import datetime

import pytest
from typer.testing import CliRunner

from mothwatch.orchestration.cli import app
from mothwatch.storage.counts_file import read_counts
from mothwatch.storage.home import Marker
from mothwatch.storage.imported_counts import import_counts
from tests.orchestration.scenes import ONE_MOTH, THREE_MOTHS, Site, encoded, scene

STATIONS = """station,latitude,longitude,timezone
=1+1,52.51637,13.37772,Europe/Berlin
O'Neil..b,9.15432,-79.84613,
"""
COUNTS = """station,night,taxon,count,latitude,longitude
=1+1,2024-06-01,Silver Y,4,,
../x,2001-07-01,Noctua pronuba,3,51.47781,-0.00148
../x,2001-07-01,Marbled Minor agg.,2,,
../x,2001-07-01,@SUM(A1),1,,
../x,2001-07-02,,0,,
../x,2001-07-03,"<b>""x"", y</b>",5,,
"""


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Simulated frames through the real pipeline, and a few manual counts."""
    site = Site(tmp_path_factory.mktemp("exports"))
    site.put("stations.csv", STATIONS)
    site.night(THREE_MOTHS, station="=1+1")
    site.night(station="=1+1", day=1)
    site.put("=1+1/20240603220000.jpg", encoded(scene([]) // 12))
    site.night(ONE_MOTH, station="=1+1", start=datetime(2024, 10, 27, 1, 30), seconds=3600)
    site.put("O'Neil..b/2024-06-01_garden_0007.jpg", moths=ONE_MOTH)
    site.night(ONE_MOTH, station="nowhere")
    assert site.run().succeeded
    (path := site.source.with_name("counts.csv")).write_text(COUNTS)
    import_counts(site.home, read_counts(path), path.name)
    return site


@pytest.fixture
def home(site, tmp_path):
    """A copy that the test may change."""
    return shutil.copytree(site.home.path, tmp_path / "home")


@pytest.fixture
def simulated(home):
    (home / "mothwatch.json").write_text(Marker(format=1, simulated=True).model_dump_json())


@pytest.fixture
def export(home, tmp_path):
    def run(kind, *options, out=tmp_path / "out" / "export"):
        arguments = ["export", kind, "--out", str(out), *options]
        result = CliRunner().invoke(app, arguments, env={"MOTHWATCH_HOME": str(home)}, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        run.said = result.output
        return out

    return run
