"""The command line, in processes of its own."""

import subprocess
import sys
import time

import dagster as dg
import pytest

from benchmarks import long_night, rig
from benchmarks.full_disk import run_out_of_space
from benchmarks.kills import backfill_with_kills, saved_nights
from mothwatch.storage.database import reading


def test_dry_run_filters_failure_and_status(site):
    for day in range(3):
        site.night(day=day, station="[b]O'Neil")
    site.night(station="b")
    site.put("b/20240601220030.jpg", b"")
    home, narrowed = (
        site.home.path / "new",
        ("--station", "[B]o'neil", "--from", "2024-06-02", "--to", "2024-06-02"),
    )
    assert "To do: 4 nights with 13 frames" in rig.succeed(home, "run", site.source, "--dry-run")
    assert "To do: 1 night with 3 frames" in rig.succeed(home, "run", site.source, "--dry-run", *narrowed)
    assert not home.exists()

    # A folder named like a leftover draft makes one night impossible to save.
    (home / "record/nights/%5Bb%5DO%27Neil/.2024-06-02.parquet.x.unfinished").mkdir(parents=True)
    status, output = rig.command(home, "run", site.source)
    assert status == 1
    assert "Processed 3 nights" in output
    assert "[b]O'Neil 2024-06-02 failed" in output
    assert "b/20240601220030.jpg: unreadable: the file is empty" in output
    assert "Traceback" not in output
    overview = rig.succeed(home, "status")
    assert all(
        text in overview for text in ("[b]O'Neil  2024-06-03  complete  silent", "b 2024-06-01: unreadable")
    )
    assert "the file is empty" in rig.succeed(home, "status", "b")


def test_two_runs_in_other_zones_beside_a_reader(site, backfill):
    source, clean = backfill
    settings = ({"TZ": "Pacific/Kiritimati", "LC_ALL": "C"}, {"TZ": "America/Panama"})
    runs = [rig.start(site.home.path, "run", source, environment=one) for one in settings]
    while runs[0].poll() is None:
        with reading(site.home) as connection:
            connection.execute("SELECT count(*) FROM nights JOIN frames USING (station, night)").fetchall()
            time.sleep(0.1)
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs
    assert site.tables() == rig.tables(clean)


def test_kills(backfill, tmp_path):
    source, clean = backfill
    backfill_with_kills(source, tmp_path, clean, kills=3)


def test_a_killed_run_shows_as_failed_in_dagster(backfill, tmp_path):
    source, _ = backfill
    with rig.start(tmp_path, "run", source) as process:
        while process.poll() is None and not saved_nights(tmp_path):
            time.sleep(0.001)
        process.kill()
    rig.succeed(tmp_path, "run", source)
    with dg.DagsterInstance.from_config(str(tmp_path / "dagster")) as instance:
        assert [run.status.value for run in instance.get_runs()] == ["SUCCESS", "FAILURE"]


def test_a_full_disk(backfill, tmp_path):
    source, clean = backfill
    try:
        message = run_out_of_space(source, tmp_path / "disk", clean, 2000)
    except (subprocess.CalledProcessError, FileNotFoundError):
        pytest.skip("this user cannot mount a small disk")
    assert "could not write" in message


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read the Linux way")
def test_a_long_night_stays_within_its_memory(tmp_path):
    long_night.write_night(tmp_path / "source" / "a", frames=200, width=1920, in_view=2)
    assert long_night.peak_megabytes(tmp_path / "source", tmp_path / "home") < 2000
    assert len(rig.tables(tmp_path / "home")["frames"]) == 200
