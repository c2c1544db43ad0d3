"""Verdicts and taught models under the real pipeline, on simulated frames."""

from datetime import timedelta
from pathlib import Path

import pytest

from mothwatch.orchestration.adopting import adopt
from mothwatch.orchestration.planning import Selection
from mothwatch.orchestration.runs import open_run
from mothwatch.orchestration.teaching import teach_home
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.verdicts import FIXTURE, Ref, give_names
from tests.orchestration.scenes import THREE_MOTHS, Site
from tests.orchestration.test_reruns import other_model

FROM_THE_LEFT = """SELECT station, night, individual, coalesce(taxon, kind) FROM individuals
                   JOIN detections USING (station, night, individual) WHERE {}
                   GROUP BY ALL ORDER BY night, min(x0)"""
NAMES = ["Eacles imperialis", "Noctua pronuba", FIXTURE]


def name_all(site):
    refs = [Ref(*row[:3]) for row in site.rows(FROM_THE_LEFT.format("kind = 'moth'"))]
    give_names(site.home, dict(zip(refs, NAMES, strict=True)), "Recorder")
    return refs


def test_verdicts_survive_a_late_upload_a_new_detector_and_clock_corrections(tmp_path):
    site = Site(tmp_path)
    paths = site.night(THREE_MOTHS, frames=4)
    late = paths[0].rename(tmp_path / "late.jpg")
    site.run()
    refs = name_all(site)

    def assert_kept(days=0):
        night = refs[0].night + timedelta(days)
        reviewed = site.rows(FROM_THE_LEFT.format("reviewer NOT NULL"))
        assert [(row[1], row[3]) for row in reviewed] == [(night, name) for name in NAMES]
        counted = site.rows("SELECT night, taxon FROM abundance WHERE rank = 'species' ORDER BY 2")
        assert counted == [(night, name) for name in NAMES[:2]]

    late.rename(paths[0])
    site.run()
    assert not {ref.individual for ref in refs} & set(site.column("SELECT individual FROM individuals"))
    assert_kept()
    site.run(model := other_model(tmp_path / "model", new_detector=True))
    assert_kept()
    for path in paths:
        path.unlink()
    for hours in (24 * 365 * 50, 48):
        site.put("clock-corrections.csv", f"station,from,to,add_hours\na,2024-06-01,2024-06-03,{hours}")
        assert site.run(model).succeeded
    assert_kept(days=2)


def test_a_plain_run_goes_on_with_the_model_that_was_last_asked_for(tmp_path):
    site = Site(tmp_path)
    site.night(frames=1)

    def run(model=None):
        one = open_run(site.home, str(site.source), model, "cpu", None)
        one.plan(Selection())
        return sum(map(len, one.execute())), site.column("SELECT model FROM nights")

    folder = other_model(tmp_path / "model")
    assert run(folder) == (1, ["other"])
    assert run() == (0, ["other"])
    folder.rename(tmp_path / "moved")
    with pytest.raises(MothwatchError, match="is gone; give --model"):
        run()
    assert run(Path("shipped")) == (1, ["eu-moths"])
    assert run() == (0, ["eu-moths"])


def test_later_runs_use_the_adopted_model_and_redo_nothing(tmp_path):
    site = Site(tmp_path)
    site.put("stations.csv", "station,latitude,longitude\na,9.2,-79.8")
    site.night(THREE_MOTHS)
    site.run()
    name_all(site)
    adopt(site.home, teach_home(site.home, "Recorder").number, "Recorder")
    site.night([(0, 600, 300, 50)], day=1)
    run = open_run(site.home, str(site.source), None, "cpu", None)
    run.plan(Selection())
    assert [len(batch) for batch in run.execute()] == [1]
    assert site.rows(FROM_THE_LEFT.format("kind = 'moth'"))[-1][3] == NAMES[0]
