import json
import signal
import sys
from datetime import datetime, timedelta
from urllib.error import HTTPError

import dagster as dg
import pytest

from benchmarks import rig
from benchmarks.browser import free_port
from mothwatch.orchestration.partitions import register_stations
from mothwatch.pipeline.captures.clock import night_of
from mothwatch.pipeline.errors import MothwatchError
from mothwatch.storage.database import reading
from mothwatch.storage.jobs import recent_jobs, request_teaching
from mothwatch.storage.record import StationRecord
from mothwatch.storage.trend_file import current_basis, opened
from tests.commands import invoke
from tests.orchestration.scenes import ONE_MOTH
from tests.unattended.services import Service, files_holding, frames_by_night, graphql

RUNS = "{runsOrError {... on Runs {results {runId jobName status tags {key value}}}}}"
EVENTS = """query($id: ID!) {logsForRun(runId: $id) {... on EventConnection {events {
    ... on MessageEvent {message} ... on ErrorEvent {error {message stack causes {message stack}}}}}}}"""
BACKFILL = """mutation($keys: [String!]) {launchPartitionBackfill(backfillParams: {partitionNames: $keys,
    assetSelection: [{path: ["frames"]}, {path: ["detections"]}, {path: ["individuals"]},
                     {path: ["fixtures"]}, {path: ["abundance"]}]}) {
    ... on LaunchBackfillSuccess {backfillId} ... on PythonError {message}}}"""
CALENDAR = """{assetNodeOrError(assetKey: {path: ["frames"]}) {
    ... on AssetNode {partitionKeysByDimension {partitionKeys}}}}"""
BACKFILL_STATUS = """query($id: String!) {partitionBackfillOrError(backfillId: $id) {
    ... on PartitionBackfill {status}}}"""


class Serve(Service):
    def __init__(self, site, source, environment, *options):
        self.home, self.port = site.home, free_port()
        command = [sys.executable, "-m", "mothwatch.orchestration.cli", "serve", source, *options]
        settings = {"MOTHWATCH_HOME": str(site.home.path), "MOTHWATCH_POLL_SECONDS": "2", **environment}
        super().__init__([*command, f"--dagster-port={self.port}"], site.home.path / "log", settings)

    def runs(self, status=None, tag=None):
        runs = graphql(self.port, RUNS)["runsOrError"]["results"]
        tagged = (run for run in runs if tag is None or tag in (one["key"] for one in run["tags"]))
        return [run for run in tagged if status in (None, run["status"])]

    def backfill_status(self, backfill):
        return graphql(self.port, BACKFILL_STATUS, id=backfill)["partitionBackfillOrError"]["status"]

    def wait_for_line(self, text):
        self.wait_for(lambda: text in self.log.read_text())

    def wait_for_frames(self, station, night, count):
        self.wait_for(lambda: frames_by_night(self.home).get((station, night)) == count)


def assert_closed_to_others(serve):
    assert serve.hosts_listened_on() == {"127.0.0.1"}
    for header in ({"Origin": "http://elsewhere.example"}, {"Host": "elsewhere.example"}):
        with pytest.raises(HTTPError):
            graphql(serve.port, RUNS, header)


def trends_are_current(home):
    with reading(home) as counts, opened(home) as (_, basis):
        return basis == current_basis(counts, home)


def test_a_bucket_is_followed_through_a_failure_late_uploads_a_backfill_and_downtime(site, s3, monkeypatch):
    first, _ = site.night(frames=2)
    soon = datetime.now() + timedelta(hours=1)
    site.put(f"busy/{rig.frame_name(soon)}")
    source, under_way = s3.upload(site.source, "frames"), night_of(soon)
    secrets = [s3.key, s3.secret, webhook_token := s3.secret[::-1]]
    environment = s3.environment | {
        "MOTHWATCH_WEBHOOK_URL": f"http://127.0.0.1:{free_port()}/{webhook_token}",
        "MOTHWATCH_SCHEDULE": "* * * * *",
        "DAGSTER_EVENT_LOG_CONSUMER_DAEMON_INTERVAL_SECONDS": "1",
    }
    # A file in the place of the station's folder makes its runs fail until it is removed.
    (obstacle := site.home.record / "nights" / "a").parent.mkdir(parents=True)
    obstacle.touch()
    stuck_night = StationRecord(site.home, "busy").lock(under_way)
    with Serve(site, source, environment, f"--port={free_port()}") as serve, stuck_night:
        serve.wait_for_line("Dagster's UI is at")
        with dg.DagsterInstance.from_config(str(site.home.path / "dagster")) as instance:
            assert not instance.telemetry_enabled
            register_stations(instance, ["busy"])
        launched = graphql(serve.port, BACKFILL, keys=[f"{under_way - timedelta(n)}|busy" for n in (1, 0)])
        backfill = launched["launchPartitionBackfill"]["backfillId"]
        serve.wait_for(lambda: serve.runs("FAILURE"))
        obstacle.unlink()
        serve.wait_for(lambda: serve.runs("STARTED", "dagster/backfill"))
        serve.wait_for_frames("a", "2024-06-01", 2)
        serve.wait_for_line("The dashboard is at")
        assert_closed_to_others(serve)
        monkeypatch.setenv("MOTHWATCH_HOME", str(site.home.path))
        with pytest.raises(MothwatchError, match="another `mothwatch serve`"):
            invoke("serve", site.source)
        site.put(first.relative_to(site.source), moths=ONE_MOTH)
        site.put("a/20240601220020.jpg", moths=ONE_MOTH)
        s3.upload(site.source, "frames")
        serve.wait_for_frames("a", "2024-06-01", 3)
        serve.wait_for(lambda: "2024-06-01" in json.dumps(graphql(serve.port, CALENDAR)))
        assert serve.backfill_status(backfill) == "REQUESTED"
        assert serve.stop(signal.SIGINT) == (0, [])

    site.night(frames=1, station="new")
    s3.upload(site.source, "frames")
    with Serve(site, source, environment, "--no-dashboard") as serve:
        serve.wait_for_line(f"UI is at http://127.0.0.1:{serve.port}")
        request_teaching(site.home, "Recorder")
        serve.wait_for_frames("new", "2024-06-01", 1)
        serve.wait_for(lambda: "nothing to teach from" in recent_jobs(site.home)[0].message)
        serve.wait_for(lambda: serve.backfill_status(backfill) != "REQUESTED")
        assert serve.backfill_status(backfill) == "COMPLETED_SUCCESS"
        serve.wait_for(lambda: serve.runs(tag="dagster/schedule_name"))
        serve.wait_for(lambda: trends_are_current(site.home))
        s3.stop()
        serve.wait_for_line("does not answer properly")
        shown = json.dumps([graphql(serve.port, EVENTS, id=run["runId"]) for run in serve.runs()])
        assert serve.stop(signal.SIGTERM) == (0, [])

    assert "The webhook was not told" in shown
    assert not [secret for secret in secrets if secret in shown]
    assert files_holding(secrets, site.home.path) == []
    assert site.tables()["individuals"]
    assert site.tables() == site.clean_tables()


def test_a_source_or_setting_that_cannot_work_is_refused_before_anything_starts(site, monkeypatch):
    monkeypatch.setenv("MOTHWATCH_HOME", str(site.home.path))
    with pytest.raises(MothwatchError, match="does not exist"):
        invoke("serve", site.source)
    site.night(frames=1)
    for name, value in {"MOTHWATCH_SCHEDULE": "at noon", "MOTHWATCH_POLL_SECONDS": "often"}.items():
        monkeypatch.setenv(name, value)
        with pytest.raises(MothwatchError, match=name):
            invoke("serve", site.source)
