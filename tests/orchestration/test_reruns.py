"""Repeats, late uploads, expired frames, new models, backups."""

import json
import os
import shutil

import pytest

from benchmarks import rig
from mothwatch.orchestration.adopting import adopt
from mothwatch.orchestration.planning import Selection
from mothwatch.orchestration.runs import open_run
from mothwatch.orchestration.teaching import teach_home
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.backup import back_up
from mothwatch.storage.folder import Folder
from mothwatch.storage.home import open_home
from mothwatch.storage.lessons import current_model_folder
from mothwatch.storage.models import model_folder
from mothwatch.storage.rebuild import rebuild
from mothwatch.storage.verdicts import Ref, name_as_morphospecies
from tests.orchestration.scenes import EVENING, ONE_MOTH, THREE_MOTHS


def stamps(home):
    return {path: path.stat().st_mtime_ns for path in (home.database, *home.record.rglob("*"))}


def other_model(folder, new_detector=False):
    shutil.copytree(model_folder(), folder)
    path = next(path for path in folder.glob("*.json") if "calibration" in path.read_text())
    manifest = json.loads(path.read_text())
    manifest["name"] = "other"
    manifest["calibration"]["sharpness"] *= 1.01
    manifest["detector"]["side"] += 32 * new_detector
    path.write_text(json.dumps(manifest))
    return folder


def test_a_repeated_run_reads_and_writes_nothing(site):
    site.night(ONE_MOTH)
    site.run()
    before = stamps(site.home)
    assert site.run().up_to_date == 1
    assert site.frames_read == []
    assert stamps(site.home) == before


def test_each_frame_is_read_once_where_there_is_nothing_to_name(site):
    site.night(frames=5)
    site.run()
    assert len(site.frames_read) == len(set(site.frames_read)) == 5


def test_half_a_night_arrives_late(site, tmp_path):
    early = site.night(ONE_MOTH, frames=6)[:3]
    for path in early:
        path.rename(tmp_path / path.name)
    site.run()
    for path in early:
        (tmp_path / path.name).rename(path)
    site.run()
    assert site.rows("SELECT frames FROM individuals") == [(6,)]
    assert site.tables() == site.clean_tables()


def test_a_touched_file_changes_nothing_and_a_mended_one_counts(site):
    first, second, _ = site.night(ONE_MOTH)
    whole = second.read_bytes()
    second.write_bytes(whole[:3000])
    site.run()
    before = site.tables()
    os.utime(first, (0, 0))
    assert site.run().due
    assert site.tables() == before
    second.write_bytes(whole)
    site.run()
    assert site.tables() == site.clean_tables() != before


def test_expired_frames_keep_their_results_and_merge_with_late_ones(site):
    *old, late = site.night(ONE_MOTH, frames=4)
    data = late.read_bytes()
    late.unlink()
    site.run()
    before = site.tables()
    for path in old:
        path.unlink()
        assert not site.run().due
    assert site.tables() == before
    late.write_bytes(data)
    site.run()
    assert site.rows("SELECT kind, frames FROM individuals") == [("moth", 4)]


def test_a_new_classifier_renames_without_opening_a_frame(site, tmp_path):
    site.night(ONE_MOTH)
    site.run()
    before = site.tables()
    site.run(other := other_model(tmp_path / "model"))
    assert site.frames_read == []
    assert site.column("SELECT DISTINCT model FROM nights UNION SELECT model FROM model_taxa") == ["other"]
    assert site.tables()["detections"] == before["detections"]
    assert site.tables() == site.clean_tables(other)


def test_a_new_detector_redoes_what_it_can_and_marks_the_rest(site, tmp_path):
    site.night(ONE_MOTH)
    expired = site.night([(4, 700, 350, 0)], day=1)[0]
    site.run()
    hidden = expired.rename(tmp_path / "hidden")
    site.run(other := other_model(tmp_path / "model", new_detector=True))
    assert site.column("SELECT model FROM nights ORDER BY night") == [
        "other",
        "other, with an earlier detector",
    ]
    assert site.column("SELECT count(DISTINCT model_fingerprint) FROM nights") == [2]
    assert site.column("SELECT frames FROM individuals") == [3, 3]
    assert not site.run(other).due
    hidden.rename(expired)
    site.run(other)
    assert site.tables() == site.clean_tables(other)


def test_a_failing_night_keeps_its_old_results_and_spares_the_others(site, tmp_path, monkeypatch):
    broken = site.night(ONE_MOTH)[1]
    site.night(day=1)
    site.night(station="b")
    site.run()
    old = site.rows("FROM individuals")
    read = Folder.read

    def failing(self, key, limit=None):
        if self.root / key == broken:
            raise MothwatchError("Input/output error")
        return read(self, key, limit)

    monkeypatch.setattr(Folder, "read", failing)
    report = site.run(other_model(tmp_path / "model", new_detector=True))
    assert [(one.station, one.night) for one in report.failures] == [("a", EVENING.date())]
    assert site.column("SELECT model = 'other' FROM nights ORDER BY station, night") == [False, True, True]
    assert site.rows("FROM individuals") == old


def test_a_backup_is_a_home_that_works_anywhere(site, tmp_path, monkeypatch):
    site.night(ONE_MOTH)
    site.run()
    expected = site.tables()
    back_up(site.home, tmp_path / "backup")
    with pytest.raises(MothwatchError, match="not empty"):
        back_up(site.home, tmp_path / "backup")
    shutil.rmtree(site.home.path)
    restored = (tmp_path / "backup").rename(tmp_path / "O'Neil [2024]")
    assert rig.tables(restored) == expected
    monkeypatch.chdir(restored)
    assert rig.tables(restored.relative_to(restored)) == expected
    assert not site.run(home=open_home(restored)).due


def test_a_lost_or_damaged_database_comes_back(site):
    site.night(ONE_MOTH)
    site.run()
    expected = site.tables()
    site.home.database.write_bytes(b"damaged")
    with pytest.raises(MothwatchError, match="mothwatch rebuild"):
        site.rows("FROM nights")
    rebuild(site.home)
    assert site.tables() == expected
    site.home.database.unlink()
    site.run()
    assert site.tables() == expected


def test_a_damaged_night_names_its_file_and_spares_other_stations(site):
    site.night()
    site.run()
    (site.home.record / "nights/a/2024-06-01.parquet").write_bytes(b"damaged")
    site.night(station="b")
    (failure,) = site.run().failures
    assert "2024-06-01.parquet is damaged" in failure.error
    assert site.column("SELECT station FROM nights ORDER BY ALL") == ["a", "b"]


def test_a_run_under_way_follows_a_model_that_is_adopted_meanwhile(site):
    site.put("stations.csv", "station,latitude,longitude\na,9.2,-79.8")
    site.night(THREE_MOTHS)
    site.run()
    moths = site.rows("SELECT station, night, individual FROM individuals ORDER BY ALL")
    name_as_morphospecies(site.home, [Ref(*moths[0])], "Recorder")
    lesson = teach_home(site.home, "Recorder")
    site.night(THREE_MOTHS, day=1)
    run = open_run(site.home, str(site.source), None, "cpu", None)
    run.plan(Selection())
    adopt(site.home, lesson.number, "Recorder")
    list(run.execute())
    assert site.column("SELECT model_fingerprint FROM nights") == [lesson.fingerprint] * 2
    assert not site.run(current_model_folder(site.home)).due
