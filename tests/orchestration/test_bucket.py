from io import BytesIO

import pytest
import urllib3

from benchmarks import nothing_new
from benchmarks.lost_bucket import lose_bucket
from mothwatch.orchestration.running import run_source
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage import bucket
from mothwatch.storage.home import open_home
from mothwatch.storage.sources import open_source
from tests.orchestration.scenes import ONE_MOTH


def test_a_bucket_gives_what_a_folder_gives_and_keeps_its_secrets(site, server):
    site.night(ONE_MOTH, station="río #1 100%+")
    site.put("b/x y/DSC_1.JPG", time="2024:06:01 22:00:00")
    site.put("b/patches/20240601220000.jpg")
    site.put("b/IMG_2.jpg", b"")
    site.put("stations.csv", "station,timezone\nb,Europe/Berlin")
    source = server.upload(site.source, "frames", "net work/")
    server.client.put_object("frames", "net work 2/c/20240601220000.jpg", BytesIO(b"x"), 1)
    assert run_source(source, site.home).succeeded
    assert site.tables() == site.clean_tables()
    stored = b"".join(path.read_bytes() for path in site.home.path.rglob("*") if path.is_file())
    assert server.secret.encode() not in stored
    assert server.key.encode() not in stored
    assert site.column("SELECT DISTINCT source FROM frames") == ["s3://frames/net work"]


def test_nothing_new_downloads_nothing(server, tmp_path, monkeypatch):
    nothing_new.fill_bucket(server, tmp_path / "home", 1500)
    monkeypatch.delattr(bucket.Bucket, "read")
    report = run_source("s3://frames", open_home(tmp_path / "home"))
    assert (report.succeeded, report.due, report.up_to_date) == (True, [], 10)
    assert len(set(open_source("s3://frames").frames())) == 1500


def test_refusals_name_the_cause_and_no_key(site, server, monkeypatch):
    server.client.make_bucket("frames")
    for source, variable, cause in (
        ("s3://frames", "", "holds no frames"),
        ("s3://missing", "", "no such bucket"),
        ("s3://me:hunter2@frames", "", "keys only in"),
        ("s3://frames", "AWS_SECRET_ACCESS_KEY", "AWS_SECRET_ACCESS_KEY is wrong"),
        ("s3://frames", "AWS_ACCESS_KEY_ID", "does not know the key"),
    ):
        if variable:
            monkeypatch.setenv(variable, "hunter2hunter2")
        with pytest.raises(MothwatchError, match=cause) as error:
            run_source(source, site.home)
        assert "hunter2" not in str(error.value)


def test_a_bucket_that_stops_midway(server, backfill, tmp_path):
    source, clean = backfill
    _, message = lose_bucket(server, server.upload(source, "frames"), tmp_path / "home", clean, server.stop)
    assert "does not answer" in message


def test_a_frozen_bucket_is_given_up(server, backfill, monkeypatch):
    tries = bucket.RETRIES.total + 1
    assert tries * (bucket.TIMEOUT.connect_timeout + bucket.TIMEOUT.read_timeout) < 60
    monkeypatch.setattr(bucket, "TIMEOUT", urllib3.Timeout(connect=1, read=1))
    source = open_source(server.upload(backfill[0], "frames"))
    key = next(source.frames()).key
    assert source.read("gone.jpg") is None
    server.freeze()
    with pytest.raises(MothwatchError, match=r"does not answer properly \(ReadTimeoutError\)"):
        source.read(key)
