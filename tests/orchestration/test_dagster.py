import importlib
import json
import queue
import threading
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import dagster as dg
import pytest

from mothwatch.orchestration.instance import instance_reference
from mothwatch.orchestration.partitions import partition_key, register_stations, station_night
from mothwatch.orchestration.running import run_source
from tests.orchestration.scenes import EVENING, encoded, scene

ASSETS = ["frames", "detections", "individuals", "fixtures", "abundance"]


def materialized(instance, asset):
    return {station_night(key) for key in instance.get_materialized_partitions(dg.AssetKey(asset))}


def test_run_materialises_each_night_and_checks_it_whatever_the_station_is_called(site):
    names = ["=1+1", "<b>x<", "![](x)", "O'Neil", "a|b", "a..b, c", "NULL"]
    for name in names:
        site.night(frames=2, station=name)
    site.put("a|b/20240609220000.jpg", encoded(scene([]) // 12))
    assert run_source(site.source, site.home).succeeded
    assert set(site.column("SELECT station FROM frames INTERSECT SELECT station FROM nights")) == set(names)
    with dg.DagsterInstance.from_config(str(site.home.path / "dagster")) as instance:
        assert not instance.telemetry_enabled
        expected = {("a|b", date(2024, 6, 9)), *((name, EVENING.date()) for name in names)}
        assert all(materialized(instance, asset) == expected for asset in ASSETS)
        events = instance.all_logs(instance.get_runs()[0].run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    checks = [event.dagster_event.event_specific_data for event in events]
    failed = [(one.check_name, *station_night(one.partition)) for one in checks if not one.passed]
    assert [one for one in failed if one[0] != "silent"] == [("lamp_off", "a|b", date(2024, 6, 9))]
    assert sum(one[0] == "silent" for one in failed) == len(names)


def test_the_definitions_load_and_process_a_range_of_partitions(site, monkeypatch):
    for day in (0, 2, 3):
        site.night(day=day)
    site.night(station="b")
    for name, value in {"HOME": site.home.path, "SOURCE": site.source, "FIRST_NIGHT": "2024-01-01"}.items():
        monkeypatch.setenv(f"MOTHWATCH_{name}", str(value))
    defs = importlib.reload(importlib.import_module("mothwatch.orchestration.definitions")).defs
    dg.Definitions.validate_loadable(defs)
    assert {spec.key.path[-1] for spec in defs.resolve_all_asset_specs()} >= set(ASSETS)
    nights = [EVENING.date() + timedelta(day) for day in range(3)]
    with dg.instance_for_test() as instance:
        register_stations(instance, ["a", "b"])
        ends = {"start": partition_key("a", nights[0]), "end": partition_key("a", nights[-1])}
        tags = {f"dagster/asset_partition_range_{end}": key for end, key in ends.items()}
        dg.materialize([defs.resolve_assets_def("frames")], instance=instance, tags=tags)
        assert materialized(instance, "abundance") == {("a", night) for night in nights}
    assert site.rows("SELECT station, night FROM nights ORDER BY ALL") == [("a", nights[0]), ("a", nights[2])]


def test_another_instance_follows_a_run_while_its_file_stays_open(tmp_path):
    seen = queue.SimpleQueue()
    with (
        dg.DagsterInstance.from_ref(instance_reference(tmp_path, {})) as writer,
        dg.DagsterInstance.from_config(str(tmp_path)) as watcher,
    ):
        run = writer.add_run(dg.DagsterRun("job"))
        writer.report_engine_event("first", run)
        watcher.watch_event_logs(run.run_id, None, lambda event, _: seen.put(event.dagster_event.message))
        writer.report_engine_event("second", run)
        assert [seen.get(timeout=30), seen.get(timeout=30)] == ["first", "second"]


@pytest.fixture
def webhook(monkeypatch):
    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.received.append(sorted(problem["problem"] for problem in body["problems"]))
            self.send_response(server.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.received, server.status = [], 200
        threading.Thread(target=server.serve_forever).start()
        monkeypatch.setenv("MOTHWATCH_WEBHOOK_URL", f"http://127.0.0.1:{server.server_port}/token123")
        yield server
        server.shutdown()


def test_the_webhook_hears_of_a_problem_once(site, webhook):
    site.night(frames=2)
    webhook.status = 500
    notice = site.run().notices[-1]
    assert "status 500" in notice
    assert "token123" not in notice
    webhook.status = 200
    site.run()
    for day in (2, 3):
        site.put(f"a/2024060{day}220000.jpg", encoded(scene([], day) // 12))
        site.run()
    assert webhook.received == [["silent"], ["silent"], ["lamp_off"]]
